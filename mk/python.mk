PYTHON_SDK := clientsdk/python
PYTHON_BIN := $(CURDIR)/.cache/python-dev/bin
# The interpreter that the virtual environments are made from.
PYTHON ?= $$(scripts/need.sh python3)
PYTEST = cd $(PYTHON_SDK) && PATH='$(CURDIR)/bin':"$$PATH" PYTHONPATH='$(CURDIR)/$(PYTHON_SDK)/src' '$(PYTHON_BIN)/pytest' -q

TEST_TARGETS += test-python
LINT_TARGETS += lint-python
GENERATE_TARGETS += generate-python
DIST_TARGETS += dist-python
PACKAGE_TEST_TARGETS += test-python-package

.PHONY: python-pins python-adapter test-python lint-python generate-python dist-python test-python-package

# `ready` is a copy of the pins. Dates would not do, as a .cache that is copied or restored looks new.
.cache/python-%/ready: $(PYTHON_SDK)/requirements-%.txt python-pins
	@cmp -s $< $@ || { echo "Installing $< into $(@D)" && "$(PYTHON)" -m venv --clear $(@D) && \
		$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $< && cp $< $@; }

python-adapter: .cache/python-dev/ready

# The tests mostly wait.
test-python: build .cache/python-dev/ready ## Run the Python SDK's tests and examples
	$(PYTEST) --numprocesses 3 --dist worksteal

lint-python: .cache/python-dev/ready
	cd $(PYTHON_SDK) && '$(PYTHON_BIN)/ruff' check && '$(PYTHON_BIN)/ruff' format --check && '$(PYTHON_BIN)/mypy'

generate-python: .cache/python-generate/ready
	$(BUF) generate --template $(PYTHON_SDK)/buf.gen.yaml

dist-python: .cache/python-dev/ready
	rm -f dist/lockbroker-*.whl
	'$(PYTHON_BIN)/pip' wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist ./$(PYTHON_SDK)

test-python-package: build dist-python .cache/python-apps/ready
	$(PYTEST) tests/installing.py
