#!/usr/bin/env bash
# Prints the licences and notices of everything that is compiled into the given Go packages.
# Usage: notices.sh PACKAGE...
set -euo pipefail
export LC_ALL=C

heading() {
	printf '\n======== %s ========\n\n' "$1"
}

echo "KubeStow's binaries contain the following software."

heading "The Go standard library, $(go env GOVERSION)"
# Some distributions move the file.
cat "$(go env GOROOT)/LICENSE" 2>/dev/null || echo "It has the same licence as golang.org/x/sys, below."

go list -deps -f '{{with .Module}}{{if not .Main}}{{with or .Replace .}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}{{end}}' "$@" | sort -u |
	while read -r module version dir; do
		texts=$(find "$dir" -maxdepth 1 -type f ! -name '*.go' \( -iname 'licen[cs]e*' -o -iname 'unlicense*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)
		if [[ -z $texts ]]; then
			echo "$module $version has no licence file, so it cannot be distributed." >&2
			exit 1
		fi
		while read -r text; do
			heading "$module $version: ${text##*/}"
			cat "$text"
		done <<<"$texts"
	done
