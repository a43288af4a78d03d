# "make help" lists the targets.

GO ?= go
# ARGS goes to "kubeletsim-cluster up" in "make run". A cluster that has had its nodes is resumed as it is.
ARGS ?= $(shell grep -qs simulatorFlags "$$HOME/.kubeletsim/cluster/kubeletsim.json" || echo --nodes 100)

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# Every build has the same settings, so the control plane is compiled once.
# internal/testing/testcluster repeats them.
export CGO_ENABLED := 0
BUILD := $(GO) build -ldflags='-s -w'

# go test would vet every dependency; "make vet" does that once. Its cache
# cannot see into the programs that tests start.
TEST := $(GO) test -vet=off -count=1
export KUBELETSIM_BIN := $(CURDIR)/bin

# The conformance suite judges timing, so it has the machine to itself. It plays
# its scenarios side by side.
NOT_CONFORMANCE = $$($(GO) list ./... | grep -v '/conformance$$')
# A package needs a control plane if its tests import the harness that starts one. Those without tests
# are left out too, since go test would compile them, and the control plane is among them.
NO_CONTROL_PLANE = $$($(GO) list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.TestImports}} {{.XTestImports}}{{end}}' ./... | grep -v testing/testcluster | cut -d' ' -f1)

.PHONY: build run test-core test test-long test-tools docs vet lint build-darwin clean help
.NOTPARALLEL:

build: ## Build bin/kubeletsim and bin/kubeletsim-cluster
	@test -x bin/kubeletsim-cluster || echo "A first build compiles Kubernetes, which takes about 8 minutes on 2 cores."
	$(BUILD) -o bin/ ./cmd/kubeletsim ./cmd/kubeletsim-cluster

run: build ## Run a local cluster of 100 nodes, or resume it, until Ctrl-C
	bin/kubeletsim-cluster up $(ARGS)

# Linking the tests costs more than running them, so they stay in bin/tests, and Go links only what has changed.
# With -short the seeded tests try a part of their seeds.
test-core: ## Run all tests that need no control plane; the inner loop
	GOGC=400 $(TEST) -short -ldflags='-s -w' -o bin/tests/ $(NO_CONTROL_PLANE)

test: build ## Run the tests that need only Go
	$(TEST) $(NOT_CONFORMANCE)
	$(TEST) -timeout 20m ./conformance

test-long: build test-tools ## Run those, and the tests that are slow or need root or other programs
	$(TEST) -tags long -p 1 -timeout 2h ./...

test-tools: ## Install busybox and ip for test-long, as root on Debian; without them their tests are skipped
	@if command -v busybox >/dev/null && command -v ip >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then apt-get update -qq && apt-get install -y -qq busybox-static iproute2; \
	else echo "Install busybox and iproute2, or the tests that need them are skipped."; fi

docs: ## Rewrite docs/cli.md from the commands' help, and docs/config.schema.json from the configuration's type
	$(TEST) -run TestTheSchemaIsFresh ./internal/config/configfile -update
	$(TEST) -run TestTheCommandReferenceIsFresh ./internal/cli/clustercli -update

vet: ## Run go vet
	$(GO) vet -tags long ./...

lint: $(GOLANGCI_LINT) ## Run golangci-lint, which also holds the import direction and the core's purity
	$(GOLANGCI_LINT) run

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/$(@D)' $(GO) install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

build-darwin: ## Check that everything compiles for macOS; as slow as a first build
	GOOS=darwin GOARCH=arm64 $(GO) build ./...

clean: ## Remove bin/
	rm -rf bin

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1: \2/p' $(MAKEFILE_LIST)

# Targets of other areas. They add what their long tests need as prerequisites of test-long.
-include mk/*.mk
