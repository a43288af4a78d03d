# The race detector has two ways into the code that starts goroutines. These packages run it in their own tests.
RACE_PACKAGES := ./internal/serve/... ./internal/cluster/child/... ./internal/cluster/loadbalancer ./internal/cluster/localcluster ./internal/scale/cost ./kubeletsim
# The rest runs only inside the two programs, so these tests of the commands are given programs that have the detector.
RACE_COMMAND_TESTS := Logs|Exec|ClientsThatHang|FaultsReach|UsageThrough|WireAsks|AShardIsKilled|StopAndStart|DeleteGroup|NewerProcess
RACE_COMMAND_TESTS := $(RACE_COMMAND_TESTS)|LifeOfACluster|TheMetricsAPI|Preload$$|Snapshots|RecordAndScrape|ScaleStatefulSets|ScaleInAnExisting
RACE_COMMAND_TESTS := $(RACE_COMMAND_TESTS)|TestOperators|CommandEndsWithTheCluster|SlicesComeAndGo

RACE_BIN := $(CURDIR)/bin/race

.PHONY: test-race
test-race: build ## Run all that starts a goroutine under the race detector; needs a C compiler
	@# With several threads, timers in a synctest bubble can crash the detector itself (golang/go#78156). It finds races with one too.
	CGO_ENABLED=1 $(TEST) -race -cpu 1 -timeout 20m $(RACE_PACKAGES)
	rm -rf '$(RACE_BIN)'
	CGO_ENABLED=1 $(GO) build -race -o '$(RACE_BIN)/kubeletsim' ./cmd/kubeletsim
	CGO_ENABLED=1 $(GO) build -race -o '$(RACE_BIN)/kubeletsim-cluster' ./internal/testing/racecluster
	KUBELETSIM_BIN='$(RACE_BIN)' GORACE='log_path=$(RACE_BIN)/found' $(TEST) -timeout 20m -run '$(RACE_COMMAND_TESTS)' ./cmd/kubeletsim ./internal/cli/clustercli
	@for report in '$(RACE_BIN)'/found.*; do test ! -e "$$report" || { cat "$$report"; exit 1; }; done
