# KubeStow's image, for linux/amd64 and linux/arm64: see docs/getting-started/install.md.
# hack/image/cmd/make-image decides what is in it, here as for `make image`.

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOARCH=$TARGETARCH make image-inputs

FROM debian:trixie-slim AS assemble
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates qemu-utils rsync xz-utils zstd
WORKDIR /src
COPY LICENSE ./
COPY --from=build /src/bin bin
RUN bin/make-image -license LICENSE -notices bin/THIRD_PARTY_NOTICES bin/stow-* >layer.tar && mkdir rootfs && tar -xpf layer.tar -C rootfs

FROM scratch
COPY --from=assemble /src/rootfs /
ENV PATH=/usr/local/bin:/usr/bin
USER 65532:65532
