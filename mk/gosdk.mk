# The fencing example is a module of its own, so that its database driver stays out of the product.
FENCING_EXAMPLE := clientsdk/go/examples/fencing

TEST_TARGETS += test-fencing
LINT_TARGETS += lint-fencing

.PHONY: test-fencing lint-fencing

test-fencing: ## Run the fencing example against SQLite
	go test -C $(FENCING_EXAMPLE) -race ./...

lint-fencing:
	cd $(FENCING_EXAMPLE) && $(GOLANGCI_LINT) run ./...
