# The container image, and installing it: see docs/getting-started/install.md.

IMAGE ?= localhost/kubestow:$(VERSION)
IMAGE_BINARIES := $(filter bin/stow-%,$(BINARIES))
IMAGE_PACKAGES := qemu-utils=qemu-img rsync xz-utils=xz zstd

.PHONY: image image-host image-inputs deploy bin/make-image

bin/make-image:
	@echo "Building $(@F)."
	@go build -ldflags '-s -w' -o $@ ./hack/image/cmd/make-image

# The Dockerfile makes this too, for its target platform.
image-inputs: $(IMAGE_BINARIES) bin/make-image
	@hack/notices.sh $(IMAGE_BINARIES:bin/%=./cmd/%) >bin/THIRD_PARTY_NOTICES

# To say so before a long compile.
image-host:
	@[[ $$(uname -s) == Linux && $$(go env GOOS GOARCH) == "$$(go env GOHOSTOS GOHOSTARCH)" ]] || { \
		echo "make image copies programs from this host, so it needs Linux, and builds for this architecture only."; \
		echo "Anywhere else, run: docker build --build-arg VERSION=$(VERSION) --tag $$IMAGE_NAME ."; \
		exit 1; } >&2
	@hack/install-packages.sh $(IMAGE_PACKAGES)

# By the environment, so that the shell does not read the name.
image image-host: export IMAGE_NAME = $(IMAGE)
image: image-host image-inputs ## Write the image to dist/kubestow-image.tar, with no Docker. Takes IMAGE=name:tag.
	@bin/make-image -license LICENSE -notices bin/THIRD_PARTY_NOTICES -archive dist/kubestow-image.tar -tag "$$IMAGE_NAME" $(IMAGE_BINARIES)
	@echo "Wrote $$IMAGE_NAME to dist/kubestow-image.tar."

# IMAGE has no default here: a slip must not give a running cluster an image that it cannot pull.
deploy: export IMAGE_NAME = $(if $(filter file,$(origin IMAGE)),,$(IMAGE))
deploy: bin/helm ## Install or upgrade in the current context. Needs IMAGE=name:tag; takes HELM_FLAGS.
	@hack/deploy.sh bin/helm "$$IMAGE_NAME" $(HELM_FLAGS)
