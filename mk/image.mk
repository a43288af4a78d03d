# The image's name, and the GOARCH of the nodes that are to run it.
IMAGE ?= kubeletsim:dev
IMAGE_ARCH ?= $(shell $(GO) env GOARCH)

.PHONY: image
image: ## Write the container image to bin/kubeletsim-image.tar; needs no Docker
	GOOS=linux GOARCH='$(IMAGE_ARCH)' $(BUILD) -o bin/image/kubeletsim ./cmd/kubeletsim
	$(GO) run ./internal/tools/image -binary bin/image/kubeletsim -arch '$(IMAGE_ARCH)' -name '$(IMAGE)' -out bin/kubeletsim-image.tar
