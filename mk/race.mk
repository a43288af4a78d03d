# Each package that starts a goroutine runs its own tests under the race detector. A test that is there only for that has the tag "long || race".
RACE_STARTS := ^[[:space:]]*go [[:alpha:](]|\.(Go|TryGo|AfterFunc|InParallel)\(
RACE_FOUND = $(sort $(patsubst %/,%,$(dir $(shell grep -rlE --include='*.go' --exclude='*_test.go' --exclude-dir=bin '$(RACE_STARTS)' .))))
# The exceptions run inside the two programs, so the tests of the commands below are given programs that have the detector.
RACE_IN_PROGRAMS := cli cli/clustercli serve/dra serve/kubeletserver serve/operate serve/wire scale scale/disturb scale/testbed
RACE_IN_PROGRAMS += cluster/dump cluster/intercept cluster/metricsapi cluster/standin cluster/store
# The tests of tools/differ play through liveplay, and clustertest is a module of its own.
RACE_PACKAGES = $(filter-out $(RACE_IN_PROGRAMS:%=./internal/%) ./internal/testing/liveplay ./kubeletsim/clustertest,$(RACE_FOUND))
# This test is slow under the detector, and starts no goroutine.
RACE_SKIPPED := TestADisagreementIsPrinted
RACE_COMMAND_TESTS := Logs|Exec|ClientsThatHang|FaultsReach|UsageThrough|WireAsks|AShardIsKilled|StopAndStart|DeleteGroup|NewerProcess
RACE_COMMAND_TESTS := $(RACE_COMMAND_TESTS)|LifeOfACluster|TheMetricsAPI|Preload$$|Snapshots|RecordAndScrape|ScaleStatefulSets|ScaleInAnExisting
RACE_COMMAND_TESTS := $(RACE_COMMAND_TESTS)|TestOperators|CommandEndsWithTheCluster|SlicesComeAndGo

RACE_BIN := $(CURDIR)/bin/race

.PHONY: test-race
test-race: build ## Run all that starts a goroutine under the race detector; needs a C compiler
	@untested=$$($(GO) list -tags race -f '{{if not (or .TestGoFiles .XTestGoFiles)}}{{.ImportPath}}{{end}}' $(RACE_PACKAGES)) || exit; \
	test -z "$$untested" || { echo "No test reaches the goroutines of $$untested; add one, or see RACE_IN_PROGRAMS in mk/race.mk."; exit 1; }
	@# With several threads, timers in a synctest bubble can crash the detector itself (golang/go#78156). It finds races with one too.
	CGO_ENABLED=1 $(TEST) -race -cpu 1 -timeout 20m -skip $(RACE_SKIPPED) $(RACE_PACKAGES)
	cd kubeletsim/clustertest && CGO_ENABLED=1 KUBELETSIM_CLUSTER='$(CURDIR)/bin/kubeletsim-cluster' $(TEST) -race -run TestStartSaysWhyItFails .
	rm -rf '$(RACE_BIN)'
	CGO_ENABLED=1 $(GO) build -race -o '$(RACE_BIN)/kubeletsim' ./cmd/kubeletsim
	CGO_ENABLED=1 $(GO) build -race -o '$(RACE_BIN)/kubeletsim-cluster' ./internal/testing/racecluster
	KUBELETSIM_BIN='$(RACE_BIN)' GORACE='log_path=$(RACE_BIN)/found' $(TEST) -timeout 20m -run '$(RACE_COMMAND_TESTS)' ./cmd/kubeletsim ./internal/cli/clustercli
	@for report in '$(RACE_BIN)'/found.*; do test ! -e "$$report" || { cat "$$report"; exit 1; }; done
