# The oldest API server that is supported. OLD_APISERVER may name a binary of your own.
OLD_KUBERNETES := 1.34
OLD_APISERVER ?= bin/kubernetes-$(OLD_KUBERNETES)/bin/kube-apiserver

.PHONY: test-skew
test-skew: build $(OLD_APISERVER) ## Run against the oldest supported API server, which micromamba fetches from conda-forge
	KUBELETSIM_OLD_APISERVER='$(abspath $(OLD_APISERVER))' $(TEST) -tags long -run TestAgainstAnOlderServer ./cmd/kubeletsim

bin/kubernetes-$(OLD_KUBERNETES)/bin/kube-apiserver:
	micromamba create -y -p '$(CURDIR)/bin/kubernetes-$(OLD_KUBERNETES)' -c conda-forge 'kubernetes-server=$(OLD_KUBERNETES)'
