# SDKS selects SDKs or suites of $(SDK_TABLE), with commas between, and SCENARIOS is a pattern for go test -run.
SDKS ?= test
SCENARIOS ?= .
SOAK ?= 1m

SDK_TABLE := clientsdk/scenarios/sdks.txt
comma := ,
adapters_of = $(sort $(foreach name,$(subst $(comma), ,$(1)),\
	$(shell awk '$$1 == "$(name)" || $$2 == "$(name)" { print $$3 }' $(SDK_TABLE))))
ADAPTERS = $(call adapters_of,$(SDKS))
# Go cannot see that an adapter has changed, so it must not cache. Scenarios mostly wait.
RUN_SCENARIOS = SDKS='$(SDKS)' go test -tags scenarios -race -count=1 -parallel 24 ./clientsdk/scenarios

LINT_TARGETS += lint-scenarios
PACKAGE_TEST_TARGETS += test-go-package $(if $(call adapters_of,packages),test-modes)

.PHONY: go-adapter test-scenarios test-modes lint-scenarios soak test-packages test-go-package

go-adapter:
	go build -o .cache/go-adapter ./clientsdk/scenarios/goadapter

test-scenarios: build $(ADAPTERS) ## Run the conformance scenarios with every SDK, or with SDKS=a,b
	$(RUN_SCENARIOS) -run '$(SCENARIOS)' $(SCENARIO_FLAGS)

test-modes:
	@$(MAKE) --no-print-directory test-scenarios SDKS=packages

lint-scenarios:
	$(GOLANGCI_LINT) run --build-tags scenarios,packages ./clientsdk/scenarios/...

soak: build $(ADAPTERS) ## Hold 5,000 locks for a minute with each SDK
	SOAK=$(SOAK) $(RUN_SCENARIOS) -run TestManyLocks -v -timeout 0

# A sub-make, so that the list is complete whichever file is included last.
test-packages: ## Install each SDK into an empty project, and take a lock with it
	@$(MAKE) --no-print-directory --keep-going $(PACKAGE_TEST_TARGETS)

test-go-package:
	go test -tags packages -count=1 ./clientsdk/scenarios/install
