# CONTENDERS narrows the table, to any of: kubeletsim kwok-fast kwok-general kubemark.
CONTENDERS ?=

.PHONY: compare
compare: build ## Judge kubeletsim, KWOK and kubemark, and rewrite the table in docs/fidelity.md
	$(GO) run ./internal/tools/compare $(CONTENDERS)
