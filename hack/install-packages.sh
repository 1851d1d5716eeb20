#!/usr/bin/env bash
# Installs the Debian packages whose programs are missing, or prints the command that would.
# Usage: install-packages.sh PACKAGE[=PROGRAM]...
# PROGRAM is a name in PATH or an absolute path, by default the package's name.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

missing=()
for wanted in "$@"; do
	command -v "${wanted#*=}" >/dev/null || missing+=("${wanted%%=*}")
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
	echo "Install these with your package manager (the names are Debian's): ${missing[*]}" >&2
	exit 1
fi
if [[ $(id -u) != 0 ]]; then
	echo "Some programs are missing. Install them with:" >&2
	echo "  sudo sh -c 'apt-get update && apt-get install --no-install-recommends ${missing[*]}'" >&2
	exit 1
fi

echo "Installing ${missing[*]}."
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends --no-remove "${missing[@]}"
