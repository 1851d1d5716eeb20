package tree

import "testing"

func TestIsWorkFile(t *testing.T) {
	for path, want := range map[string]bool{
		"pgdata/pg_wal/000000010000000000000007":               true,
		"pg_wal/archive_status/000000010000000000000007.ready": true,
		"base/pgsql_tmp/pgsql_tmp71.0":                         true,
		"base/5/t3_16384_fsm":                                  true,
		"postmaster.pid":                                       true,
		"pgdata/pg_wal":                                        false,
		"base/5/16384":                                         false,
		"archive/000000010000000000000007":                     false,
		"scans/t3_16384":                                       false,
	} {
		if got := IsWorkFile(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestDatabaseOf(t *testing.T) {
	for journal, want := range map[string]string{"a/b.db-wal": "a/b.db", "History-journal": "History", "a/-wal": "", "-shm": "", "b.wal": ""} {
		if got, ok := DatabaseOf(journal); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", journal, got, ok)
		}
	}
}
