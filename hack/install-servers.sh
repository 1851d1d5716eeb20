#!/usr/bin/env bash
# Puts the servers and clients that test/servers runs in DIR/bin. It needs no root, and starts nothing.
# Usage: install-servers.sh DIR
set -euo pipefail

conda_packages=(seaweedfs=4.18 huggingface_hub=1.32.0 oras=1.2.3)
azurite=azurite@3.37.0

mkdir -p "$1"
dir=$(cd "$1" && pwd)

need() {
	command -v "$1" >/dev/null || { echo "The tests against real servers need $1: $2" >&2 && exit 1; }
}

# installed FOLDER VERSIONS... holds once an install of just those versions has finished there.
installed() { [[ $(cat "$dir/$1/.versions" 2>/dev/null) == "${*:2}" ]]; }

if ! installed conda "${conda_packages[@]}"; then
	need micromamba "see https://mamba.readthedocs.io. It installs ${conda_packages[*]} from conda-forge."
	echo "Installing ${conda_packages[*]} from conda-forge."
	rm -rf "$dir/conda"
	micromamba create --quiet --yes --prefix "$dir/conda" --override-channels --channel conda-forge "${conda_packages[@]}"
	echo "${conda_packages[*]}" >"$dir/conda/.versions"
fi

if ! installed npm "$azurite"; then
	need npm "install Node.js 20 or later. It runs $azurite."
	echo "Installing $azurite from npm."
	rm -rf "$dir/npm"
	npm install --prefix "$dir/npm" --loglevel error --ignore-scripts --no-audit --no-fund --no-update-notifier "$azurite"
	echo "$azurite" >"$dir/npm/.versions"
fi

mkdir -p "$dir/bin"
ln -sf ../conda/bin/{weed,hf,oras} ../npm/node_modules/.bin/azurite-blob "$dir/bin/"

# These have the versions of the Debian release, whose archive keeps no others.
"$(dirname "$0")/install-packages.sh" --extract "$dir/bin" docker-registry nginx

need curl "install it with your package manager. The mover is compared with it."
