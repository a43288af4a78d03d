# kubeletsim/clustertest is a module of its own, which ./... does not reach.
.PHONY: test-clustertest vet-clustertest lint-clustertest
test-clustertest: build ## Run the tests of the module kubeletsim/clustertest; part of test
	cd kubeletsim/clustertest && KUBELETSIM_CLUSTER='$(CURDIR)/bin/kubeletsim-cluster' $(TEST) ./...

vet-clustertest:
	cd kubeletsim/clustertest && $(GO) vet ./...

lint-clustertest: $(GOLANGCI_LINT)
	cd kubeletsim/clustertest && '$(CURDIR)/$(GOLANGCI_LINT)' run

test test-long: test-clustertest
vet: vet-clustertest
lint: lint-clustertest
