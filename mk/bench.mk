# BENCH goes to the benchmark; "go run ./internal/bench -help" lists its flags.
BENCH ?=

.PHONY: bench bench-core
bench: build ## Measure kubeletsim, KWOK and kubemark, each on a fresh control plane; takes hours
	$(GO) run ./internal/bench $(BENCH)

bench-core: ## Run the Go benchmarks of the core and the driver, on the simulated clock
	$(TEST) -run '^$$' -bench . -benchtime 1x -timeout 1h ./internal/driver
