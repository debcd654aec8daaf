WORKERS := bench/workers
WORKERS_BUILT := .cache/workers
PEERS := test/interop/peers

LINT_TARGETS += lint-workers-java lint-workers-python lint-workers-node

.PHONY: bench bench-all bench-driver worker-java worker-python worker-node \
	lint-workers-java lint-workers-python lint-workers-node

# Build lockbroker and etcd as their releases are built.
bench bench-all: export CGO_ENABLED := 0

bench: bench-driver ## Measure the Go SDK beside its peers; BENCH_FLAGS=-help lists the options
	@exec .cache/bench $(BENCH_FLAGS)

bench-all: bench-driver ## Measure every workload and every SDK
	@exec .cache/bench -all $(BENCH_FLAGS)

bench-driver:
	@go build -C bench -o ../.cache/bench .

# The driver makes these, through $(WORKERS)/run.sh, when it needs a worker.
worker-java: $(WORKERS_BUILT)/java/classpath
worker-python: $(WORKERS_BUILT)/python/ready
worker-node: $(WORKERS_BUILT)/node/worker.mjs

# Recipes and second expansion see the variables of the files that are included after this one.
.SECONDEXPANSION:

# Compiling is the type check, of the Curator peer too. Curator's jars name annotations that they lack.
$(WORKERS_BUILT)/java/classpath: $$(JAVA_PACKAGED) $(wildcard $(WORKERS)/java/*.java $(PEERS)/*.java) $(PEERS)/pom.xml
	curator=$$(bash -c '. scripts/lib.sh && maven_jars curator $(PEERS)/pom.xml') && \
	gson=$$(tr : '\n' <$(JAVA)/target/classpath | grep /gson-) && \
	path="$$(echo $(CURDIR)/$(JAVA)/target/lockbroker-*.jar):$$gson:$$curator/*" && \
	"$$(scripts/need.sh javac)" -Xlint:all,-classfile -Werror -proc:none -cp "$$path" -d $(@D) $(filter %.java,$^) && \
	echo "$(CURDIR)/$(@D):$$path" >$@

$(WORKERS_BUILT)/python/ready: $(PEERS)/requirements.txt .cache/python-dev/ready
	rm -rf $(@D)
	'$(PYTHON_BIN)/pip' install --quiet --disable-pip-version-check --target $(@D) --requirement $<
	touch $@

$(WORKERS_BUILT)/node/worker.mjs: $$(TS_LIB) $(WORKERS)/node/worker.mts $(WORKERS)/node/tsconfig.json
	$(TS)/node_modules/.bin/tsc --project $(WORKERS)/node

# lint-java checks their style.
lint-workers-java: worker-java

# kazoo has no types.
lint-workers-python: worker-python
	'$(PYTHON_BIN)/ruff' check --no-cache --config $(PYTHON_SDK)/pyproject.toml $(WORKERS)/python $(PEERS)
	'$(PYTHON_BIN)/ruff' format --check --no-cache --config $(PYTHON_SDK)/pyproject.toml $(WORKERS)/python $(PEERS)
	cd $(PYTHON_SDK) && PYTHONPATH='$(CURDIR)/$(WORKERS_BUILT)/python' '$(PYTHON_BIN)/mypy' \
		--disable-error-code import-untyped ../../$(WORKERS)/python ../../$(PEERS)

lint-workers-node: worker-node
	cd $(WORKERS)/node && '$(CURDIR)/$(TS)/node_modules/.bin/eslint' --max-warnings 0
	$(TS)/node_modules/.bin/prettier --config $(TS)/.prettierrc.json --check $(WORKERS)/node
