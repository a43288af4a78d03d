# HELM may name a binary of your own.
HELM ?= bin/helm/bin/helm
# "make test-long" runs these tests too, once Helm is there.
export KUBELETSIM_HELM := $(abspath $(HELM))

.PHONY: test-operators
test-operators: build $(HELM) ## Install the example chart and run the tutorial, with a Helm that micromamba fetches from conda-forge
	$(TEST) -tags long -run 'TestAChartInstallsAndUninstalls|TestTheTutorial' ./internal/cli/clustercli

bin/helm/bin/helm:
	micromamba create -y -p '$(CURDIR)/bin/helm' -c conda-forge kubernetes-helm
