//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/test/docs"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/writers"
)

// loadedPostgres checks the database, and then commits numbered rows until it is stopped in
// the middle of that. Like the official image, it makes its directory private first.
const loadedPostgres = `export PGHOST=/tmp
	mkdir -p "$PGDATA"; chmod 700 "$PGDATA"
	[ -e "$PGDATA/PG_VERSION" ] || initdb --data-checksums --no-locale --wal-segsize=1 --auth=trust >/dev/null
	pg_ctl -s -w -t 200 -l /tmp/log -o "-k /tmp -c listen_addresses= -c shared_buffers=8MB -c jit=off" start || { cat /tmp/log; exit 1; }
	trap 'sleep 1; pg_ctl -s -w -m fast stop; exit' TERM
	psql -qc "create table if not exists rows(id int primary key, body text)"
	pg_amcheck --install-missing --heapallindexed postgres
	[ "$(psql -qAtc 'select count(*) = coalesce(max(id), 0) from rows')" = t ]
	while echo "insert into rows select coalesce(max(id), 0) + 1, repeat(md5(random()::text), 50) from rows returning id;"; do sleep 0.05; done |
		psql -qAt | while read -r id; do wget -qO /dev/null "$LEDGER/$HOSTNAME/$id"; done &
	wait`

// A ledger is the database's client: it hears of each row once that is committed.
type ledger struct {
	mu sync.Mutex
	// pods are in the order of their first rows.
	pods []string
	rows map[string]int
	last int
	// lost and second describe the first row that was committed again, and the first from a pod that had a successor.
	lost, second string
}

func (l *ledger) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	pod, text, _ := strings.Cut(r.URL.Path[1:], "/")
	id, _ := strconv.Atoi(text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.pods, pod) {
		l.pods = append(l.pods, pod)
	}
	if newest := l.pods[len(l.pods)-1]; pod != newest && l.second == "" {
		l.second = fmt.Sprintf("%s committed row %d after %s had started", pod, id, newest)
	}
	if id <= l.last && l.lost == "" {
		l.lost = fmt.Sprintf("%s committed row %d, after rows up to %d had been", pod, id, l.last)
	}
	l.rows[pod], l.last = l.rows[pod]+1, id
}

// await waits until the database's nth pod has committed some more rows, and returns what has gone wrong so far.
func (l *ledger) await(s *rig.Scenario, nth int) (lost, second string) {
	s.Helper()
	from := -1
	s.Eventually(func(context.Context) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if lost, second = l.lost, l.second; len(l.pods) < nth {
			return fmt.Errorf("only the pods %v have committed rows", l.pods)
		}
		rows := l.rows[l.pods[nth-1]]
		if from < 0 {
			from = rows
		}
		if rows < from+20 {
			return fmt.Errorf("pod %s has committed only %d rows", l.pods[nth-1], rows)
		}
		return nil
	})
	return lost, second
}

// guideBlocks returns a page's blocks by language, with the scenario's namespace for the guide's.
func guideBlocks(s *rig.Scenario, path, namespace string) map[string][]string {
	pages, err := docs.Pages(os.DirFS(s.Root))
	s.Must(err)
	blocks := map[string][]string{}
	for _, block := range pages[slices.IndexFunc(pages, func(p docs.Page) bool { return p.Path == path })].Blocks {
		blocks[block.Language] = append(blocks[block.Language], strings.ReplaceAll(block.Text, "orders", namespace))
	}
	return blocks
}

// applyDatabaseGuide changes only what the rig lacks: the image, and room on a default storage class.
func applyDatabaseGuide(s *rig.Scenario, manifest, image, ledgerURL string) *appsv1.Deployment {
	var claims [2]corev1.PersistentVolumeClaim
	var db appsv1.Deployment
	var sync v1alpha1.Sync
	documents := strings.Split(manifest, "---\n")
	for i, object := range []client.Object{&claims[0], &claims[1], &db, &sync} {
		s.Must(yaml.UnmarshalStrict([]byte(documents[i]), object))
	}
	for i := range claims {
		claims[i].Spec.StorageClassName, claims[i].Spec.Resources.Requests[corev1.ResourceStorage] = new(rig.DiskClass), resource.MustParse("512Mi")
	}
	c := &db.Spec.Template.Spec.Containers[0]
	c.Image, c.Command, c.Env = image, []string{"sh", "-ec", loadedPostgres}, append(c.Env, corev1.EnvVar{Name: "LEDGER", Value: ledgerURL})
	s.Kubectl("-n", db.Namespace, "create", "secret", "generic", "db", "--from-literal=password=unused")
	s.Create(&claims[0], &claims[1], &db, &sync)
	return &db
}

func TestDatabaseGuideSwitchesOverUnderLoad(t *testing.T) {
	s := rig.Shared(t)
	const image = "localhost/postgres-guide:e2e"
	addPostgresImage(s, image)
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	s.AdmitRoot(namespace)
	pods, err := writers.Watch(t.Context(), s.Clientset, namespace)
	s.Must(err)
	rows, blocks := &ledger{rows: map[string]int{}}, guideBlocks(s, "docs/guides/database.md", namespace)
	db := applyDatabaseGuide(s, blocks["yaml"][0], image, s.Serve(rows))
	steps := blocks["sh"]
	if len(steps) != 5 {
		t.Fatalf("the guide has %d blocks of commands, and this test knows 5", len(steps))
	}
	run := func(commands string) string {
		ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
		defer cancel()
		shell := s.Command(ctx, "kubectl")
		shell.Path, shell.Args, shell.WaitDelay = "/bin/sh", []string{"sh", "-ec", "exec 2>&1\n" + commands}, time.Second
		said, err := shell.Output()
		if t.Logf("%s%s", commands, said); err != nil {
			t.Fatal(err)
		}
		return string(said)
	}

	// Each step leaves this pod of the database running.
	rows.await(s, 1)
	for step, pod := range []int{1, 2, 2, 3} {
		run(steps[step])
		if lost, second := rows.await(s, pod); lost != "" || second != "" {
			t.Fatalf("after step %d: %s %s", step+1, lost, second)
		}
	}

	// What follows also shows that the ledger sees a lost row, and a second writer.
	if said := run(steps[4]); !strings.Contains(said, "is a point in time") {
		t.Error("--force did not say that the copy is a point in time")
	}
	if lost, _ := rows.await(s, 4); lost == "" {
		t.Error("the rows since the last snapshot were not missed")
	}
	if overlaps := pods.Overlaps(); len(overlaps) > 0 {
		t.Errorf("a claim had two writers: %s", strings.Join(overlaps, "; "))
	}
	stray := &corev1.Pod{Spec: db.Spec.Template.Spec}
	stray.Namespace, stray.Name = namespace, "stray"
	s.Create(stray)
	s.Eventually(func(ctx context.Context) error {
		said, err := s.Access.Kubectl(ctx, "get", "events", "-n", namespace, "--field-selector=involvedObject.name=stray,reason=WaitingForSync")
		if err == nil && !strings.Contains(said, "db-a is on standby") {
			return fmt.Errorf("a second database on the old source was told %q", said)
		}
		return err
	})
	s.Kubectl("-n", namespace, "annotate", "pvc", "db-a", claimmark.StandbyKey+"-")
	if _, second := rows.await(s, 5); second == "" {
		t.Error("two databases ran, and the ledger did not see it")
	}
}

func TestKeptFileIsListedAndRestored(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	source, target := rig.DiskClaim(namespace, "uploads", "64Mi", corev1.PersistentVolumeFilesystem), rig.DiskClaim(namespace, "copy", "64Mi", corev1.PersistentVolumeFilesystem)
	app := rig.MountClaim(s.Pod(namespace, "app", "umask 077; mkdir /uploads/d; echo precious >/uploads/d/f; echo first >/uploads/g; "+rig.Idle), source.Name)
	s.Create(source, target)
	s.Start(app)
	sync := startSync(s, source, target.Name)
	s.Kubectl("-n", namespace, "patch", "sync", sync.Name, "--type=merge", "-p", `{"spec":{"snapshots":{"every":"1h"}}}`)
	s.Kubectl("-n", namespace, "wait", "sync/"+sync.Name, "--for=condition=Snapshotted", "--timeout="+rig.Patience.String())
	shell := func(script string) string {
		out, err := s.Exec(t.Context(), app, "sh", "-ec", script)
		s.Must(err)
		return out
	}
	shell("rm -r /uploads/d; echo second >/uploads/g")
	s.Eventually(func(context.Context) error {
		if _, err := os.Stat(filepath.Join(s.ClaimDir(target), "d")); !os.IsNotExist(err) {
			return fmt.Errorf("the copy still has the directory (error: %w)", err)
		}
		return nil
	})

	// The role edit would also allow exec, which nothing here uses.
	s.Kubectl("-n", namespace, "create", "role", "undo", "--verb=get,list,create,delete", "--resource=pods,pods/log,secrets,pvc,syncs,volumesnapshots")
	s.Kubectl("-n", namespace, "create", "rolebinding", "undo", "--role=undo", "--user=tenant")
	stow := func(args ...string) string {
		return s.Kubectl(append([]string{"stow", args[0], sync.Name, "-n", namespace, "--as=tenant"}, args[1:]...)...)
	}
	listing := stow("kept")
	t.Log("\n" + listing)
	snapshot := regexp.MustCompile(`(?m)^uploads-\d+-\d+`).FindString(listing)
	if !strings.Contains(listing, "d/f ") || snapshot == "" {
		t.Fatal("the listing lacks the file or the snapshot")
	}
	stow("restore", "d")
	stow("restore", "g", "--snapshot", snapshot, "--to", "g.old")
	if got, want := shell("cd /uploads; cat d/f g g.old; stat -c '%u %a' d/f"), "precious\nsecond\nfirst\n1000 600\n"; got != want {
		t.Errorf("the application sees %q, want %q", got, want)
	}
	stow("restore", "--snapshot", snapshot, "--into", "then")
	if got := s.Complete(rig.MountClaim(s.Pod(namespace, "reader", "cat /then/g"), "then")); got != "first\n" {
		t.Errorf("the new claim has %q", got)
	}
}
