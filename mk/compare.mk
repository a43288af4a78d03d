# CONTENDERS narrows the table, to any of: kubeletsim kwok-fast kwok-general kubemark.
CONTENDERS ?=

.PHONY: compare
compare: ## Judge kubeletsim, KWOK and kubemark, and rewrite the table in docs/fidelity.md
	CGO_ENABLED=0 go run ./internal/compare $(CONTENDERS)
