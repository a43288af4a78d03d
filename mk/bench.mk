# BENCH goes to the benchmark; "go run ./internal/tools/bench -help" lists its flags.
BENCH ?=

.PHONY: bench bench-scale bench-core
bench: build ## Measure kubeletsim, KWOK and kubemark, each on a fresh control plane; takes hours
	$(GO) run ./internal/tools/bench $(BENCH)

bench-scale: build ## Measure the start, probes, shards, recovery at 1,000 nodes, 20 minutes of churn, devices, preloading, and 150,000 pods; takes an hour
	$(GO) run ./internal/tools/bench -check start
	$(GO) run ./internal/tools/bench -check probes
	$(GO) run ./internal/tools/bench -check shards
	$(GO) run ./internal/tools/bench -check recovery
	$(GO) run ./internal/tools/bench -check churn
	$(GO) run ./internal/tools/bench -check devices
	$(GO) run ./internal/tools/bench -check preload
	$(GO) run ./internal/tools/bench -check envelope

bench-core: ## Run the Go benchmarks of the core and the driver, on the simulated clock
	$(TEST) -run '^$$' -bench . -benchtime 1x -timeout 1h ./internal/core/engine
