# SDKS selects SDKs, with commas between, and SCENARIOS is a pattern for go test -run.
SDKS ?= go,python,python-asyncio,java,typescript
SCENARIOS ?= .
SOAK ?= 1m

comma := ,
ADAPTERS = $(addsuffix -adapter,$(sort $(subst python-asyncio,python,$(subst $(comma), ,$(SDKS)))))
# Go cannot see that an adapter has changed, so it must not cache. Scenarios mostly wait.
RUN_SCENARIOS = SDKS='$(SDKS)' go test -tags scenarios -race -count=1 -parallel 24 ./clientsdk/scenarios

TEST_TARGETS += test-scenarios
LINT_TARGETS += lint-scenarios
PACKAGE_TEST_TARGETS += test-go-package

.PHONY: go-adapter test-scenarios lint-scenarios soak test-packages test-go-package

go-adapter:
	go build -o .cache/go-adapter ./clientsdk/scenarios/goadapter

test-scenarios: build $(ADAPTERS) ## Run the conformance scenarios with every SDK, or with SDKS=a,b
	$(RUN_SCENARIOS) -run '$(SCENARIOS)' $(SCENARIO_FLAGS)

lint-scenarios:
	$(GOLANGCI_LINT) run --build-tags scenarios,packages ./clientsdk/scenarios/...

soak: build $(ADAPTERS) ## Hold 5,000 locks for a minute with each SDK
	SOAK=$(SOAK) $(RUN_SCENARIOS) -run TestManyLocks -v -timeout 0

# A sub-make, so that the list is complete whichever file is included last.
test-packages: ## Install each SDK into an empty project, and take a lock with it
	@$(MAKE) --no-print-directory --keep-going $(PACKAGE_TEST_TARGETS)

test-go-package:
	go test -tags packages -count=1 ./clientsdk/scenarios/install
