STATUS_PAGE := $(CURDIR)/server/admin/page
# The page borrows the TypeScript SDK's tools and their settings.
PAGE_TOOLS := clientsdk/typescript

LINT_TARGETS += lint-page

.PHONY: lint-page screenshot test-admin-setup

test-setup: test-admin-setup

test-admin-setup:
	@scripts/need.sh chromium >/dev/null
	@scripts/need.sh promtool >/dev/null

lint-page: $(PAGE_TOOLS)/node_modules/.package-lock.json
	cd $(PAGE_TOOLS) && node_modules/.bin/eslint --max-warnings 0 --stdin --stdin-filename status.mjs <$(STATUS_PAGE)/status.js
	cd $(PAGE_TOOLS) && node_modules/.bin/prettier --check --config .prettierrc* $(STATUS_PAGE)
	$(PAGE_TOOLS)/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2022 --moduleDetection force $(STATUS_PAGE)/status.js

screenshot: ## Retake the pictures of the status page in docs/
	go test ./test/admin -count=1 -run TestPageShowsLocksLive -screenshots $(CURDIR)/docs
