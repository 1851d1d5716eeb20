#!/usr/bin/env bash
# Installs the Debian packages whose programs are missing, or prints the command that would.
# Usage: install-packages.sh [--extract DIR] PACKAGE[=PROGRAM]...
# PROGRAM is a name in PATH or an absolute path, by default the package's name.
#
# With --extract, nothing is installed: PROGRAM alone is taken from the package and put in DIR.
# That needs no root, and suits a package that would start a server, now and at every boot.
# Libraries that the system lacks go to DIR/../lib.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

into=
if [[ ${1-} == --extract ]]; then
	mkdir -p "$2"
	into=$(cd "$2" && pwd)
	PATH=$into:$PATH
	shift 2
fi

missing=() programs=()
for wanted in "$@"; do
	if ! command -v "${wanted#*=}" >/dev/null; then
		missing+=("${wanted%%=*}") programs+=("${wanted#*=}")
	fi
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
	echo "Install these with your package manager (the names are Debian's): ${missing[*]}" >&2
	exit 1
fi

# with_libraries PACKAGE FILE puts FILE beside the libraries that it lacks, and a script that runs it in DIR.
with_libraries() {
	local name=${2##*/} home libraries deb
	home=${into%/*}/lib/$name
	mapfile -t libraries < <(apt-get -s --no-install-recommends install "$1" | awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
	mkdir -p libraries "$home" && (cd libraries && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${libraries[@]}") || return
	for deb in libraries/*.deb; do
		dpkg-deb --extract "$deb" libraries || return
	done
	find libraries -name '*.so*' -exec mv -t "$home" {} + && mv "$2" "$home/" || return
	printf '#!/bin/bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$home" "$home/$name" >"$into/$name" && chmod +x "$into/$name"
}

# extract PACKAGE PROGRAM works in a subshell, which removes its download.
extract() (
	download=$(mktemp -d)
	trap 'rm -rf "$download"' EXIT
	cd "$download" || exit
	# Newer releases have moved some such programs to a package of their own name.
	for package in "$2" "$1"; do
		if apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" 2>errors &&
			dpkg-deb --extract "$package"_*.deb files && program=$(PATH=files/usr/bin:files/usr/sbin type -P "$2"); then
			if [[ $(ldd "$program" 2>&1) == *'not found'* ]]; then
				with_libraries "$package" "$program" 2>errors || break
			else
				mv "$program" "$into/"
			fi
			exit
		fi
	done
	cat errors >&2
	exit 1
)

if [[ $into ]]; then
	# Stale lists may still do, so a failure is left for the download to show.
	[[ $(id -u) != 0 ]] || apt-get -qq update || true
	for i in "${!missing[@]}"; do
		echo "Taking ${programs[i]} from the package ${missing[i]}."
		extract "${missing[i]}" "${programs[i]}" && continue
		echo "${programs[i]} is missing. Put it in your PATH, or get it with:" >&2
		echo "  sudo apt-get update && $0 --extract $into $*" >&2
		exit 1
	done
	exit 0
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
