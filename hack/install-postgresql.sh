#!/usr/bin/env bash
# Installs Debian's PostgreSQL server if it is missing, without the database that the
# package would create and then start at every boot. It needs root.
set -euo pipefail

! compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || exit 0

setting=/etc/postgresql-common/createcluster.d/kubestow-e2e.conf
mkdir -p "${setting%/*}"
trap 'rm -f "$setting"' EXIT
echo 'create_main_cluster = false' >"$setting"
# The program's directory is named for a version, so the check above stands in for that script's own.
"$(dirname "$0")/install-packages.sh" postgresql=/usr/lib/postgresql/VERSION/bin/postgres
