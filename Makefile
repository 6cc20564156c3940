# `make help` lists the targets. Tools are installed on first use: see test/tools/get.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

tool = "$$(test/tools/get $(1))/$(1)"
example := docs/examples/plugin
page := internal/dashboard/web
# The integration tests mostly wait, so they start first, longest first, and more packages run at once than there are cores.
packages_at_once = $$(($$(getconf _NPROCESSORS_ONLN) + 2))
# An API server spends a quarter of its time on garbage, and the race detector sleeps a second at each exit.
test_env := GOGC=300 GORACE=atexit_sleep_ms=0
# These start no goroutine, and read inputs of many megabytes, which the race detector makes ten times slower.
sequential := internal/delivery/manifest internal/delivery/helm internal/fleet/sheet

.PHONY: help
help:
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/tender and bin/tenderctl
	go build -o bin/ ./cmd/...

.PHONY: run
run: ## Run a hub on this machine; FLEET=300 adds simulated shops and the dashboard, EDGE=1 two clusters with real Flux
	@test/localhub/run $(if $(filter-out 0 no false,$(EDGE)),--edge) $(if $(FLEET),--fleet=$(FLEET))

.PHONY: test
test: ## Run the unit tests, and those against a real API server, with the race detector
	@test/tools/get kubernetes >/dev/null
	go test -count=1 $(TESTFLAGS) $(addprefix ./,$(sequential))
	$(test_env) go test -race -count=1 -timeout=30m -p=$(packages_at_once) $(TESTFLAGS) \
		./test/integration/install ./test/integration/delivery ./test/integration/... \
		$$(go list ./... | grep -v -e /test/e2e $(foreach package,$(sequential),-e '/$(package)$$'))

.PHONY: e2e
e2e: ## Run the slow tests, with real Flux, a registry, a kubelet, a browser, promtool and the baseline release
	@test/tools/get flux >/dev/null
	go test -count=1 -timeout=30m $(TESTFLAGS) ./test/e2e/...

.PHONY: compat
compat: ## Compare the Go API, commands, CRDs and configuration with the baseline release's; part of e2e
	go test -count=1 $(TESTFLAGS) ./test/e2e/compat

.PHONY: lint
# golangci-lint caches findings with their paths, so a cache that checkouts share reports those of another one.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint and go vet, and ESLint and the type check on the dashboard
	$(call tool,golangci-lint) run
	go vet ./...
	lint=$(call tool,golangci-lint); cd $(example) && "$$lint" run && go vet ./...
	web=$$(test/tools/get web); "$$web/eslint" --config "$$web/../eslint.config.js" $(page) && "$$web/tsc" --project $(page)

.PHONY: tidy
tidy: ## Tidy go.mod, and that of the example plugin
	go mod tidy
	go mod tidy -C $(example)

.PHONY: generate
generate: ## Renew the generated code, RBAC, CRDs, manifests and references
	$(call tool,controller-gen) object paths=./apis/...
	$(call tool,controller-gen) crd paths=./apis/fleet/... output:crd:dir=config/crd
	$(call tool,controller-gen) rbac:roleName=tender-manager paths=./internal/... output:rbac:dir=config/rbac
	go generate ./...
	inventory=$$($(call tool,kustomize) build --load-restrictor=LoadRestrictionsNone config/release/manager | awk -f config/release/inventory.awk); \
		echo "$$inventory" >config/release/manager/inventory.txt
	for part in crds config manager; do \
		$(call tool,kustomize) build --load-restrictor=LoadRestrictionsNone config/release/$$part >manifests/$$part.yaml; \
	done
	{ echo ---; for part in crds config manager; do cat manifests/$$part.yaml; echo ---; done; } >manifests/components.yaml

.PHONY: screenshot
screenshot: ## Renew the README's picture of the dashboard; PAGES=FOLDER also saves every page there
	go run ./test/screenshot -pages="$(PAGES)" docs/dashboard.png

.PHONY: bench
bench: ## Measure the figures in docs/sizing.md; BENCHFLAGS=-h lists the sizes
	go run ./test/bench $(BENCHFLAGS)

.PHONY: soak
soak: ## Run the seeded fault run; SOAKFLAGS=-h lists its flags
	go run ./test/soak $(SOAKFLAGS)

include release.mk
