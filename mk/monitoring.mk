STATUS_PAGE := $(CURDIR)/server/admin/page
# The page borrows the TypeScript SDK's tools and their settings.
PAGE_TOOLS := clientsdk/typescript
PAGE_TEST := go test -tags packages -count=1 ./test/admin

LINT_TARGETS += lint-page
PACKAGE_TEST_TARGETS += test-page

.PHONY: lint-page page-scale screenshot test-admin-setup test-page

test-setup: test-admin-setup

test-admin-setup:
	@scripts/need.sh chromium >/dev/null
	@scripts/need.sh promtool >/dev/null

lint-page: $(PAGE_TOOLS)/node_modules/.package-lock.json
	cd $(STATUS_PAGE) && $(CURDIR)/$(PAGE_TOOLS)/node_modules/.bin/eslint --max-warnings 0 --config $(CURDIR)/$(PAGE_TOOLS)/eslint.config.mjs \
		--rule 'no-undef: off' . # the type checker knows a browser's names
	cd $(PAGE_TOOLS) && node_modules/.bin/prettier --check --config .prettierrc* $(STATUS_PAGE)
	$(PAGE_TOOLS)/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2024 --module preserve $(STATUS_PAGE)/status.js
	$(GOLANGCI_LINT) run --build-tags packages ./test/admin

# The tests mostly wait for the page's next refresh.
test-page: ## Try the status page in a browser
	$(PAGE_TEST) -parallel 12 -run '^TestPage'

page-scale: ## Try the status page in a browser with 50,000 locks over three brokers
	@$(MAKE) --no-print-directory stress FLOODS=TestStatusPage SIZE=$(or $(SIZE),50000)

screenshot: ## Retake the pictures of the status page in docs/
	$(PAGE_TEST) -run TestPageShowsLocksLive -screenshots $(CURDIR)/docs
