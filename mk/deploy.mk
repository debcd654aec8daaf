CHART := deploy/helm/lockbroker
DEPLOY_CACHE := .cache/deploy
KUBERNETES_VALIDATE := $(DEPLOY_CACHE)/kubernetes-validate-1.37.0/bin/kubernetes-validate
UNIT := deploy/systemd/lockbroker.service

LINT_TARGETS += lint-deploy
PACKAGE_TEST_TARGETS += test-deploy
DIST_TARGETS += release

.PHONY: release test-deploy lint-deploy lint-deploy-go lint-image lint-compose lint-kubernetes lint-systemd lint-release

release: ## Build archives and checksums for Linux and macOS into dist/binaries; VERSION=x names them
	VERSION='$(or $(VERSION),$(shell git describe --tags --always --dirty))' "$$(scripts/need.sh goreleaser)" release --clean --snapshot

test-deploy: ## Run what the files in deploy/ contain, with the tests that are too slow for make test
	@scripts/need.sh helm >/dev/null
	@scripts/need.sh goreleaser >/dev/null
	@scripts/need.sh kadmin.local >/dev/null
	go test -tags packages -count=1 -parallel 4 ./test/deploy

lint-deploy: lint-deploy-go lint-image lint-compose lint-kubernetes lint-systemd lint-release ## Validate each file in deploy/ with its own tool

lint-deploy-go:
	$(GOLANGCI_LINT) run --build-tags packages ./test/deploy

lint-image:
	"$$(scripts/need.sh npm)" exec --yes dockerfile-utils@0.16.3 -- lint deploy/Dockerfile

lint-compose:
	"$$(scripts/need.sh docker-compose)" --file deploy/compose.yaml config --quiet

# It carries Kubernetes' schemas, and so needs no cluster.
$(KUBERNETES_VALIDATE):
	"$$(scripts/need.sh python3)" -m venv --clear $(@D:/bin=)
	$(@D)/pip install --quiet --disable-pip-version-check kubernetes-validate==1.37.0

lint-kubernetes: $(KUBERNETES_VALIDATE)
	rm -f $(DEPLOY_CACHE)/*.yaml
	helm=$$(scripts/need.sh helm) && for values in $(CHART)/examples/*.yaml; do \
		"$$helm" lint --quiet --strict $(CHART) --values $$values && \
		"$$helm" template lockbroker $(CHART) --values $$values >$(DEPLOY_CACHE)/$${values##*/} || exit; \
	done
	$(KUBERNETES_VALIDATE) --strict --quiet deploy/kubernetes/*.yaml $(DEPLOY_CACHE)/*.yaml

# verify wants the program to exist. Without --recursive-errors it passes a misspelt setting.
lint-systemd:
ifeq ($(shell uname),Linux)
	mkdir -p $(DEPLOY_CACHE)
	sed 's|/usr/local/bin/lockbroker|/bin/true|' $(UNIT) >$(DEPLOY_CACHE)/lockbroker.service
	analyze=$$(scripts/need.sh systemd-analyze) && \
		"$$analyze" verify --recursive-errors=no $(DEPLOY_CACHE)/lockbroker.service && \
		"$$analyze" security --offline=true --threshold=15 $(UNIT) >/dev/null
else
	@echo "systemd-analyze runs only on Linux, so $(UNIT) is not checked"
endif

lint-release:
	"$$(scripts/need.sh goreleaser)" check --quiet
