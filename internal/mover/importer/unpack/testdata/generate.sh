#!/usr/bin/env bash
# Rewrites the fixtures beside it. Needs GNU tar and Debian's bzip2, qemu-utils, xz-utils and zstd.
set -euo pipefail
out=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

seq 300 >text
gzip -9 -c text >"$out/text.gz"
bzip2 -c text >"$out/text.bz2"
xz -c text >"$out/text.xz"
xz -9 -c text >"$out/level9.xz"
xz --block-size=400 --check=sha256 -T2 -c text >"$out/blocks.xz"
xz --x86 --lzma2 -c text >"$out/x86.xz"
xz --lzma2=dict=96MiB -c text >"$out/dict96.xz"
zstd -q -c text >"$out/text.zst"
zstd -q --no-check -c text >"$out/nocheck.zst"
pzstd -q -c text >"$out/pzstd.zst"
# From a pipe, zstd cannot shrink the window to the content.
seq 300 | zstd -q --long=26 >"$out/long26.zst"
seq 300 | zstd -q --long=27 >"$out/long27.zst"

mkdir -p tree/read-only tree/empty
cp text tree/read-only/private
cp text "tree/$(printf 'é%.0s' {1..100})"
printf '#!/bin/sh\n' >tree/setuid
ln tree/setuid tree/hard
ln -s read-only/private tree/soft
mkfifo tree/fifo
truncate -s 3M tree/sparse
printf end >>tree/sparse
chmod 4700 tree/setuid
chmod 400 tree/read-only/private
pack() { tar -C tree --sort=name --owner=7 --group=7 --numeric-owner --mtime=@1700000000 --mode=u-w --sparse -c "$@" .; }
pack --format=gnu --label=volume | gzip -9n >"$out/gnu.tar.gz"
pack --format=pax | zstd -q -19 >"$out/pax.tar.zst"
pack --format=pax --sparse-version=0.1 | xz >"$out/pax01.tar.xz"
tar --format=v7 --owner=7 --group=7 -c text | gzip -9n >"$out/v7.tar.gz"
truncate -s 1T huge
tar --format=pax --sparse --owner=7 --group=7 --numeric-owner -c huge | gzip -9n >"$out/huge.tar.gz"

# Data that crosses a cluster's edge, and a last cluster that is partial.
truncate -s $((5 * 1024 * 1024 + 1024)) disk
for sector in 0 127 4095 10240; do
	head -c 1024 text | dd of=disk bs=512 seek=$sector conv=notrunc status=none
done
gzip -9n <disk >"$out/disk.raw.gz"
image() {
	local name=$1
	shift
	qemu-img convert -f raw -O qcow2 "$@" disk image
	xz <image >"$out/$name.qcow2.xz"
}
image v3
image v2 -o compat=0.10
image deflate -c
image deflate-2m -c -o cluster_size=2M
image zstd -c -o compression_type=zstd
image cluster-512 -o cluster_size=512
image subclusters -o extended_l2=on
image preallocated -o preallocation=metadata
image external -o data_file=data

# Old data stays in the file, under a zero flag and in a snapshot.
qemu-img convert -f raw -O qcow2 disk image
qemu-io -c 'write -P 7 1M 128k' image >/dev/null
qemu-img snapshot -c old image
qemu-io -c 'write -P 8 3M 64k' -c 'write -z 3M 64k' -c 'write -z 1M 128k' image >/dev/null
xz <image >"$out/snapshot.qcow2.xz"

create() {
	local name=$1
	shift
	qemu-img create -q -f qcow2 "$@"
	xz <image >"$out/$name.qcow2.xz"
}
create backed -b disk -F raw image
create encrypted --object secret,id=key,data=test -o encrypt.format=aes,encrypt.key-secret=key image 1M
create huge image 1T
create empty image 0
