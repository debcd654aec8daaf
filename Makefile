# Each mk/*.mk adds its own targets to these lists.
TEST_TARGETS :=
LINT_TARGETS := lint-go lint-proto lint-shell
GENERATE_TARGETS := generate-go
DIST_TARGETS :=

# Where scripts/need.sh puts programs when it cannot use the system's packages.
export PATH := $(PATH):$(CURDIR)/.cache/tools/bin

BUF := go tool -modfile=$(CURDIR)/tools/buf/go.mod buf
GOLANGCI_LINT = $(shell go tool -n -modfile=tools/golangci-lint/go.mod golangci-lint)

LISTEN ?= 127.0.0.1:5625
# Most tests wait on timers and servers, so run more at once than there are cores.
GO_TEST_FLAGS ?= -p 3 -parallel 4
TEST_JOBS ?= 2

.DEFAULT_GOAL := help
include $(wildcard mk/*.mk)

.PHONY: help build run test test-setup test-go lint lint-go lint-proto lint-shell generate generate-go dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/lockbroker
	CGO_ENABLED=0 go build -o bin/lockbroker ./cmd/lockbroker

run: build ## Start ZooKeeper and a broker on loopback, until Ctrl-C
	@CGO_ENABLED=0 go build -o .cache/localrun ./scripts/localrun
	@exec .cache/localrun bin/lockbroker '$(LISTEN)'

test: test-setup ## Run the tests of every language, against real ZooKeeper
	@$(MAKE) --no-print-directory --keep-going --jobs=$(TEST_JOBS) test-go $(TEST_TARGETS); others=$$?; \
		$(MAKE) --no-print-directory test-faults && exit $$others

# Do once, and before any test's clock runs, what many packages would each do.
test-setup:
	@scripts/need.sh gcc >/dev/null # for the race detector
	@scripts/need.sh nginx >/dev/null
	@scripts/zookeeper.sh >/dev/null
	@scripts/released.sh >/dev/null
	@go tool -n -modfile=tools/grpcurl/go.mod grpcurl >/dev/null
	go build -race -o /dev/null ./cmd/lockbroker

test-go: ## Run the Go tests with the race detector
	go test -race $(GO_TEST_FLAGS) $$(go list ./... | grep -v '/test/faults$$')
	go test -C bench -race ./...

lint: $(LINT_TARGETS) ## Run every linter and type checker

lint-go:
	$(GOLANGCI_LINT) run ./...
	cd bench && $(GOLANGCI_LINT) run ./...

# Compatibility is checked against the API as it was before its last committed change.
lint-proto:
	$(BUF) lint
	$(BUF) format --diff --exit-code
	$(BUF) breaking --against ".git#ref=$$(git log -2 --format=%H -- 'proto/*.proto' | tail -n 1)"

lint-shell:
	"$$(scripts/need.sh shellcheck)" --external-sources --severity=warning .ci/run $$(git ls-files '*.sh')

generate: $(GENERATE_TARGETS) ## Regenerate all code from the .proto

generate-go:
	$(BUF) generate

dist: $(DIST_TARGETS) ## Build binaries and SDK packages into dist/

clean: ## Remove what was built and fetched
	rm -rf bin dist .cache
