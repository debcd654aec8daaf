TS := clientsdk/typescript

TEST_TARGETS += test-typescript
LINT_TARGETS += lint-typescript
GENERATE_TARGETS += generate-typescript
DIST_TARGETS += dist-typescript
PACKAGE_TEST_TARGETS += test-typescript-package

# npm writes this file last.
TS_MODULES := $(TS)/node_modules/.package-lock.json
TS_APP_MODULES := $(TS)/test/apps/node_modules/.package-lock.json
TS_LIB := $(TS)/lib/index.js
TS_PROGRAMS := $(TS)/build/adapter/main.mjs

.PHONY: test-typescript lint-typescript generate-typescript dist-typescript test-typescript-package typescript-adapter

$(TS_MODULES) $(TS_APP_MODULES): %/node_modules/.package-lock.json: %/package.json %/package-lock.json
	@scripts/need.sh npm >/dev/null
	cd $* && npm ci --engine-strict --ignore-scripts --no-audit --no-fund

# Directories are among the sources, so that deleting a file counts as a change.
$(TS_LIB): $(TS_MODULES) $(TS)/tsconfig.json $(TS)/build.mjs $(shell find $(TS)/src)
	cd $(TS) && node build.mjs

$(TS_PROGRAMS): $(TS_LIB) $(TS)/tsconfig.users.json $(wildcard $(TS)/adapter/*.mts $(TS)/examples/*.mts)
	cd $(TS) && rm -rf build/adapter build/examples && node_modules/.bin/tsc --project tsconfig.users.json

# OpenTelemetry, which the adapter uses, cannot be bundled as ESM.
$(TS)/build/adapter/bundled.mjs: $(TS_PROGRAMS)
	$(TS)/node_modules/.bin/esbuild $< --bundle --minify --format=esm --platform=node \
		'--external:@opentelemetry/*' --log-level=warning --outfile=$@

typescript-adapter: $(TS_PROGRAMS) $(TS)/build/adapter/bundled.mjs

# These tests mostly wait, and on two cores Node would run one file at a time.
test-typescript: build $(TS_PROGRAMS) ## Run the TypeScript SDK's own tests and examples
	cd $(TS) && PATH="$(CURDIR)/bin:$$PATH" node --test --test-concurrency=3 --test-reporter=spec test/*.test.mjs examples/*.test.mjs

# Building is the type check.
lint-typescript: $(TS_PROGRAMS)
	cd $(TS) && node_modules/.bin/eslint --max-warnings 0 && node_modules/.bin/prettier --check .

generate-typescript: $(TS_MODULES)
	cd $(TS) && $(BUF) generate

dist-typescript: $(TS_LIB)
	mkdir -p dist && rm -f dist/lockbroker-*.tgz
	cd $(TS) && npm pack --silent --ignore-scripts --pack-destination "$(CURDIR)/dist"

test-typescript-package: build dist-typescript $(TS_APP_MODULES)
	PATH="$(CURDIR)/bin:$$PATH" node --test --test-reporter=spec $(TS)/test/package.check.mjs
