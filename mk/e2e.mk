# E2E goes to the harness; "go run ./internal/tools/e2e -help" lists its flags.
E2E ?=

.PHONY: e2e
e2e: build ## Run Kubernetes' own conformance suite on the local cluster, in a network namespace; needs Linux
	$(GO) build -o bin/e2e ./internal/tools/e2e
	bin/e2e $(E2E)
