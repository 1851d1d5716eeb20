package tree

import (
	"regexp"
	"slices"
	"strings"
)

// Work files are those that a database makes and removes as it runs. They are known
// by their names. Their going is no loss, and a stale one can corrupt a copy.

// DatabaseOf returns the SQLite database that a name or a path would be the journal of.
func DatabaseOf(journal string) (database string, ok bool) {
	for _, suffix := range [...]string{"-journal", "-wal", "-shm"} {
		if database, ok := strings.CutSuffix(journal, suffix); ok && database != "" && !strings.HasSuffix(database, "/") {
			return database, true
		}
	}
	return "", false
}

// SQLiteHeader starts every SQLite database that is not empty or encrypted.
const SQLiteHeader = "SQLite format 3\x00"

var (
	// workDirs are where PostgreSQL and MySQL keep their work files.
	workDirs = []string{
		"pg_wal", "pg_xact", "pg_subtrans", "pg_multixact", "pg_commit_ts", "pg_logical", "pg_replslot", "pg_stat", "pg_stat_tmp",
		"pg_dynshmem", "pg_notify", "pg_serial", "pg_snapshots", "pg_twophase", "#innodb_redo", "#innodb_temp",
	}
	// temporary matches PostgreSQL's temporary files and tables, and what it removes when it starts or stops.
	temporary = regexp.MustCompile(`(^|/)(pgsql_tmp|base/\d+/t\d+_\d+[^/]*$|pg_internal\.init$|postmaster\.pid$)`)
)

// IsWorkFile reports whether a database removes a path as a matter of course. That is never so for a whole work directory.
func IsWorkFile(path string) bool {
	names := strings.Split(path, "/")
	return slices.ContainsFunc(names[:len(names)-1], func(dir string) bool { return slices.Contains(workDirs, dir) }) || temporary.MatchString(path)
}
