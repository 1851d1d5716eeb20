//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/hack/image"
	"kubestow.io/kubestow/test/e2e/rig"
)

// envTries is how often a database is synced, or a node cut off. Four tries cover every variant of a sync.
const envTries = "E2E_TRIES"

// triesOr returns envTries, or the usual count if that is not set.
func triesOr(s *rig.Scenario, usual int) int {
	s.Helper()
	tries, err := strconv.Atoi(cmp.Or(os.Getenv(envTries), strconv.Itoa(usual)))
	if err != nil || tries < 1 {
		s.Fatalf("%s is %q, want a number from 1", envTries, os.Getenv(envTries))
	}
	return tries
}

// database is an application that commits rows in /data until /tmp/stop exists.
type database struct {
	image string
	// writer ends by printing a digest of all rows. reader checks the database, commits to it, and prints the same.
	writer, reader string
	// shape makes the two pods, and their namespace, those of one of two variants.
	shape func(s *rig.Scenario, writer, reader *corev1.Pod, second bool)
}

func TestSyncedSQLiteDatabaseOpens(t *testing.T) {
	s := rig.Shared(t)
	const tag, digest = "localhost/sqlite:e2e", `select (select count(*) from rows), hex(sha3_query('select * from rows'));`
	addProgramImage(s, tag, "/bin", []string{"sqlite3"})
	syncDatabase(s, database{
		image: tag,
		// One connection stays open, so that its -wal and -shm files are copied, and go only at the end.
		writer: `umask 077
			{
				echo "pragma journal_mode=wal; pragma wal_autocheckpoint=200; create table rows(id integer primary key, body blob); create index by_body on rows(body);"
				until [ -e /tmp/stop ]; do echo "insert into rows(body) values (randomblob(3000));"; sleep 0.05; done
				echo "` + digest + `"
			} | sqlite3 -bail /data/app.db`,
		reader: `[ "$(sqlite3 /data/app.db 'pragma integrity_check')" = ok ]
			sqlite3 /data/app.db "create table later(id); ` + digest + `"`,
		shape: func(_ *rig.Scenario, writer, reader *corev1.Pod, second bool) {
			// An fsGroup would have kubelet repair the copy.
			reader.Spec.SecurityContext.FSGroup = nil
			if second {
				writer.Spec.SecurityContext.FSGroup = nil
			}
		},
	})
}

func TestSyncedPostgreSQLDatabaseOpens(t *testing.T) {
	s := rig.Shared(t)
	const tag, digest = "localhost/postgres:e2e", `select count(*), md5(string_agg(body, '' order by id)) from rows;`
	const start = `export PGHOST=/tmp
		pg_ctl -s -w -t 200 -l /tmp/log -o "-k /tmp -c listen_addresses= -c shared_buffers=8MB -c jit=off" start || { cat /tmp/log; exit 1; }
		`
	addPostgresImage(s, tag)
	syncDatabase(s, database{
		image: tag,
		// Like the official image, it starts as root and drops to a user that the pod does not name.
		writer: `mkdir -p "$PGDATA"; chown 999:999 "$PGDATA"; chmod 700 "$PGDATA"
			cat >/tmp/run <<'EOF'
			initdb --data-checksums --no-locale --no-sync --wal-segsize=1 --auth=trust >/dev/null
			` + start + `{
				echo "create table rows(id serial primary key, body text); create table scratch(id int);"
				i=0
				until [ -e /tmp/stop ]; do
					echo "insert into rows(body) select string_agg(md5(random()::text), '') from generate_series(1, 100);"
					[ $((i = i + 1, i % 25)) != 0 ] || echo "truncate scratch; insert into scratch values ($i); checkpoint;"
					sleep 0.05
				done
				echo "` + digest + `"
			} | psql -qAt -v ON_ERROR_STOP=1
			pg_ctl -s -w -t 200 stop` + "\nEOF\n" + `su postgres -c "PATH=$PATH sh -e /tmp/run"`,
		reader: `pg_checksums --check >/dev/null
			` + start + `pg_amcheck --install-missing --heapallindexed postgres
			psql -qAt -v ON_ERROR_STOP=1 -c "create table later(id int)" -c "` + digest + `"
			pg_ctl -s -w -t 200 stop`,
		shape: func(s *rig.Scenario, writer, reader *corev1.Pod, second bool) {
			s.AdmitRoot(writer.Namespace)
			writer.Spec.SecurityContext, writer.Spec.Containers[0].SecurityContext = nil, nil
			// Not as root, which could repair the copy.
			user := reader.Spec.SecurityContext
			user.RunAsUser, user.RunAsGroup, user.FSGroup = new(int64(999)), new(int64(999)), nil
			dir := corev1.EnvVar{Name: "PGDATA", Value: "/data/pgdata"}
			if second {
				dir.Value = "/data"
			}
			writer.Spec.Containers[0].Env, reader.Spec.Containers[0].Env = []corev1.EnvVar{dir}, []corev1.EnvVar{dir}
		},
	})
}

func syncDatabase(s *rig.Scenario, db database) {
	tries := triesOr(s, 2)
	// A try mostly waits, for the status.
	lanes := make(chan struct{}, 4)
	for try := range tries {
		s.Run(strconv.Itoa(try+1), func(s *rig.Scenario) {
			s.Parallel()
			lanes <- struct{}{}
			defer func() { <-lanes }()
			tryDatabase(s, db, try%2 == 1, try%4 == 0 || try%4 == 3)
		})
	}
}

// tryDatabase goes only by what a user sees: the Sync's status, and the application on the copy.
func tryDatabase(s *rig.Scenario, db database, second, formatted bool) {
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	source, target := rig.Claim(namespace, "data", rig.LocalClass), rig.Claim(namespace, "copy", rig.LocalClass)
	if s.Create(source); formatted {
		s.Format(s.BindClaim(target))
	} else {
		s.Create(target)
	}
	// The status has whole seconds, so the pause tells a pass after the database's end from one before it.
	writer := rig.MountClaim(s.Pod(namespace, "writer", "set -o pipefail\n"+db.writer+"\nsleep 2; date +%s; touch /data/stopped"), source.Name)
	reader := rig.MountClaim(s.Pod(namespace, "reader", db.reader), target.Name)
	writer.Spec.Containers[0].Image, reader.Spec.Containers[0].Image, reader.Spec.Containers[0].VolumeMounts[0].MountPath = db.image, db.image, "/data"
	db.shape(s, writer, reader, second)

	s.Start(writer)
	sync := startSync(s, source, target.Name)
	for until := time.Now().Add(10 * time.Second); time.Now().Before(until); time.Sleep(time.Second) {
		s.Await(writer, rig.IsReady)
	}
	_, err := s.Exec(s.Context(), writer, "touch", "/tmp/stop")
	s.Must(err)
	s.Await(writer, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	lines := strings.Fields(s.Logs(writer))
	committed := lines[len(lines)-2]
	stopped, err := strconv.ParseInt(lines[len(lines)-1], 10, 64)
	s.Must(err)
	s.Must(s.Client.Delete(s.Context(), writer))

	s.Eventually(func(ctx context.Context) error {
		var seen v1alpha1.Sync
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(sync), &seen)
		if status := seen.Status; err == nil && (!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) ||
			status.Lag == nil || status.Lag.Duration > 0 || status.LastPassTime.Unix() < stopped) {
			return fmt.Errorf("the Sync has not caught up: %+v", status)
		}
		return err
	})
	users := s.Kubectl("get", "pods", "-n", namespace, "-l", v1alpha1.LabelSync, "-o", "jsonpath={range .items[*]}{.metadata.name} as {.spec.securityContext.runAsUser}; {end}")
	if !second && strings.Contains(users, " as 0;") {
		s.Errorf("one user owns the files, and yet: %s", users)
	}
	s.Kubectl("delete", "-n", namespace, "sync", sync.Name, "--cascade=foreground")
	s.Kubectl("wait", "-n", namespace, "pods", "-l", v1alpha1.LabelSync, "--for=delete", "--timeout="+rig.Patience.String())

	if got := strings.TrimSpace(s.Complete(reader)); got != committed || strings.HasPrefix(got, "0|") {
		s.Errorf("the copy has the rows %s, want %s and more than none", got, committed)
	}
	s.Logf("The copy has the rows %.20s; %s", committed, users)
}

// addProgramImage makes one of busybox and this host's programs, which go in dir.
func addProgramImage(s *rig.Scenario, tag, dir string, programs []string, more ...image.File) {
	files, err := rig.BusyboxFiles(s.Context())
	s.Must(err)
	for _, program := range programs {
		needed, err := image.Program(filepath.Join(dir, filepath.Base(program)), program)
		s.Must(err)
		files = append(files, needed...)
	}
	s.AddImage(tag, image.Image{Files: append(files, more...), Env: []string{"PATH=/bin:" + dir}})
}

// addPostgresImage keeps Debian's paths, by which the programs find their files.
func addPostgresImage(s *rig.Scenario, tag string) {
	s.NeedNodes()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		s.Fatal("Debian's package postgresql is not installed")
	}
	bin := filepath.Dir(servers[len(servers)-1])
	home := filepath.Dir(bin)
	files := []image.File{
		image.Text("/etc/passwd", "root:x:0:0::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n"),
		image.Text("/etc/group", "root:x:0:\npostgres:x:999:\n"),
		image.Dir("/usr/share/zoneinfo", 0o755),
	}
	add := func(path string) error {
		file, err := image.Copy(path, path, 0o644)
		files = append(files, file)
		return err
	}
	for _, module := range []string{"amcheck.so", "dict_snowball.so", "plpgsql.so"} {
		s.Must(add(filepath.Join(home, "lib", module)))
	}
	s.Must(filepath.WalkDir(filepath.Join("/usr/share/postgresql", filepath.Base(home)), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return add(path)
	}))
	var programs []string
	for _, name := range []string{"postgres", "initdb", "pg_ctl", "psql", "pg_amcheck", "pg_checksums", "pgbench"} {
		programs = append(programs, filepath.Join(bin, name))
	}
	addProgramImage(s, tag, bin, programs, files...)
}
