# DIFFER goes to the tool; "go run ./internal/tools/differ -help" lists its flags.
DIFFER ?=

.PHONY: differ
differ: build ## Play random scenarios on a real kubelet and on kubeletsim, and print where they differ; needs root
	$(BUILD) -o bin/differ/differ ./internal/tools/differ
	bin/differ/differ $(DIFFER)
