# The SDK and the API are modules of their own, so that users inherit nothing of the broker's.
GO_SDK := clientsdk/go
# So is the fencing example, so that its database driver stays out of the product.
FENCING_EXAMPLE := $(GO_SDK)/examples/fencing

TEST_TARGETS += test-gosdk test-fencing
LINT_TARGETS += lint-gosdk

.PHONY: test-gosdk test-fencing lint-gosdk pin-api

# The SDK's other tests need the harness, and are in test/gosdk. Go cannot see that clientsdk/testdata has changed.
test-gosdk: ## Test the Go SDK's module, with the oldest gRPC that it allows
	go test -C $(GO_SDK) -race -count=1 ./...

test-fencing: ## Run the fencing example against SQLite
	go test -C $(FENCING_EXAMPLE) -race ./...

lint-gosdk:
	for module in proto $(GO_SDK); do go mod tidy -C $$module -diff || exit; done
	for module in $(GO_SDK) $(FENCING_EXAMPLE); do (cd $$module && $(GOLANGCI_LINT) run ./...) || exit; done

# The commit must be one that is published, and is never rewritten.
pin-api: ## Have the Go SDK's users get the API as it was last committed
	go mod edit -C $(GO_SDK) -require=github.com/lockbroker/lockbroker/proto@v0.0.0-$$(TZ=UTC \
		git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h -- proto)
