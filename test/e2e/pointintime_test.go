//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// envDirect, if set, has the databases read without snapshots. The test should then fail within a few tries.
const envDirect = "E2E_DIRECT"

// A bank is a database that moves money between accounts for ever, and the Sync that copies it.
type bank struct {
	name, image string
	user        int64
	// load creates /tmp/ready once it has accounts. audit fails unless the database
	// is sound and its balances add up, and prints how many transfers it has.
	load, audit string

	writer    *corev1.Pod
	sync      *v1alpha1.Sync
	copyDir   string
	transfers int
}

func postgresBank(image string) *bank {
	const start = `export PGHOST=/tmp PGDATA=pgdata PGDATABASE=postgres
		start() { pg_ctl -s -w -t 200 -l /tmp/log -o "-k /tmp -c listen_addresses= -c shared_buffers=2MB -c jit=off -c max_wal_size=8MB -c min_wal_size=2MB" start || { cat /tmp/log; exit 1; }; }
		`
	return &bank{
		name: "postgres", image: image, user: 999,
		load: start + `initdb --data-checksums --no-locale --wal-segsize=1 --auth=trust >/dev/null
			start
			pgbench --initialize --quiet
			pgbench --transactions=1
			touch /tmp/ready
			exec pgbench --no-vacuum --client=2 --rate=60 --time=86400`,
		// The lock file names a process of the other pod, and this one may have the same number.
		audit: start + `rm pgdata/postmaster.pid
			start
			pg_amcheck --install-missing --heapallindexed >&2
			sums=$(psql -qAt -c "select count(distinct total) from (select sum(abalance) from pgbench_accounts union all select sum(tbalance) from pgbench_tellers
				union all select sum(bbalance) from pgbench_branches union all select sum(delta) from pgbench_history) as sums(total)")
			[ "$sums" = 1 ] || { echo "the accounts, tellers, branches and history have $sums different sums"; exit 1; }
			psql -qAt -c "select count(*) from pgbench_history"
			pg_ctl -s -w -t 200 stop
			pg_checksums --check >/dev/null`,
	}
}

func sqliteBank(image, journal string) *bank {
	return &bank{
		name: "sqlite-" + journal, image: image, user: 1000,
		load: `{
				echo "pragma journal_mode=` + journal + `; pragma wal_autocheckpoint=200;
					create table accounts(id integer primary key, balance, notes); create index by_balance on accounts(balance);
					create table history(payer, payee, amount);
					create trigger pay after insert on history begin
						update accounts set balance = balance - new.amount, notes = randomblob(900) where id = new.payer;
						update accounts set balance = balance + new.amount where id = new.payee;
					end;
					insert into accounts select value, 0, randomblob(900) from generate_series(1, 8000);"
				echo ".shell touch /tmp/ready"
				while sleep 0.03; do
					echo "insert into history select 1 + abs(random() % 8000), 1 + abs(random() % 8000), abs(random() % 1000) from generate_series(1, 8);"
				done
			} | sqlite3 -bail bank.db`,
		audit: `found=$(sqlite3 bank.db "pragma integrity_check(5);
				select sum(balance), sum(balance * id) - (select sum(amount * (payee - payer)) from history) from accounts;" | xargs)
			[ "$found" = "ok 0|0" ] || { echo "the check, the sum and its difference from the history are: $found"; exit 1; }
			sqlite3 bank.db "select count(*) from history"`,
	}
}

// TestDatabasesSurviveTheLossOfTheirNode cuts one node off under three databases, starts each on
// its copy, and then lets the Syncs overwrite the copies for the next try. Nothing waits for
// Kubernetes to notice the node.
func TestDatabasesSurviveTheLossOfTheirNode(t *testing.T) {
	s := rig.Exclusive(t)
	tries := triesOr(s, 1)
	const postgres, sqlite = "localhost/postgres-bank:e2e", "localhost/sqlite-bank:e2e"
	addPostgresImage(s, postgres)
	addProgramImage(s, sqlite, "/bin", []string{"sqlite3"})
	banks := []*bank{postgresBank(postgres), sqliteBank(sqlite, "wal"), sqliteBank(sqlite, "delete")}

	namespace, lost := s.Namespace(v1alpha1.DefaultProfileName), nodeWithoutManager(s)
	safe := s.Nodes()[0]
	if safe == lost {
		safe = s.Nodes()[1]
	}
	moveSchedulersOff(s, lost)
	for _, b := range banks {
		b.create(s, namespace, lost, safe)
	}
	for _, b := range banks {
		b.startSync(s, lost)
	}

	for try := 1; try <= tries && !s.Failed(); try++ {
		began := time.Now()
		for _, b := range banks {
			b.awaitPass(s, began)
		}
		// Most of a pass is spent on its snapshot and its pod, so the cut is aimed at one database's transfer.
		aim, wait := banks[(try-1)%len(banks)], time.Duration(rand.Float64()*rand.Float64()*float64(time.Second))
		aim.awaitTransfer(s)
		time.Sleep(wait)
		heal := s.CutOff(lost)

		var auditors []*corev1.Pod
		for _, b := range banks {
			auditors = append(auditors, b.pod(s, namespace, "audit", b.audit, b.name+"-copy"))
			s.Create(auditors[len(auditors)-1])
		}
		var found []string
		for i, b := range banks {
			found = append(found, fmt.Sprintf("%s %d", b.name, b.checkAudit(s, auditors[i])))
		}
		heal()
		s.Logf("Try %d, cut %s into a transfer of %s, took %s. Transfers: %s.", try, wait.Round(time.Millisecond), aim.name, time.Since(began).Round(time.Second), strings.Join(found, ", "))

		for i, b := range banks {
			s.Must(s.Client.Delete(s.Context(), auditors[i]))
			s.Await(b.writer, rig.IsReady)
		}
		s.Kubectl("wait", "-n", namespace, "pods", "-l", "step=audit", "--for=delete", "--timeout="+rig.Patience.String())
		if try < tries {
			s.Kubectl("annotate", "-n", namespace, "syncs", "--all", "--overwrite", fmt.Sprintf("%s=%d", v1alpha1.AnnotationResume, try))
		}
	}

	s.Kubectl("delete", "-n", namespace, "syncs", "--all")
	s.Eventually(func(context.Context) error {
		all := s.Kubectl("get", "-n", namespace, "pvc,volumesnapshots,pv,volumesnapshotcontents", "--no-headers")
		if strings.Contains(all, "kubestow-temporary-") {
			return fmt.Errorf("something temporary is left:\n%s", all)
		}
		return nil
	})
}

// moveSchedulersOff keeps the wait for a new leader out of each try.
func moveSchedulersOff(s *rig.Scenario, node *rig.Node) {
	s.Kubectl("cordon", node.Name)
	defer s.Kubectl("uncordon", node.Name)
	for _, pod := range s.Component("scheduler") {
		if pod.Spec.NodeName == node.Name {
			s.Kubectl("delete", "-n", pod.Namespace, "pod", pod.Name)
			s.Kubectl("rollout", "status", "-n", pod.Namespace, "deployment/stow-scheduler")
		}
	}
}

func (b *bank) pod(s *rig.Scenario, namespace, step, script, claim string) *corev1.Pod {
	pod := rig.MountClaim(s.Pod(namespace, b.name+"-"+step, "set -o pipefail; cd /"+claim+"\n"+script), claim)
	pod.Labels["step"], pod.Spec.Containers[0].Image = step, b.image
	// An fsGroup would have kubelet change the copy's modes.
	user := pod.Spec.SecurityContext
	user.RunAsUser, user.RunAsGroup, user.FSGroup = &b.user, &b.user, nil
	return pod
}

// create starts the database on one node, and binds its copy on another.
func (b *bank) create(s *rig.Scenario, namespace string, lost, safe *rig.Node) {
	source, target := rig.DiskClaim(namespace, b.name, "512Mi", corev1.PersistentVolumeFilesystem), rig.Claim(namespace, b.name+"-copy", rig.LocalClass)
	if os.Getenv(envDirect) == "" {
		source.Spec.AccessModes[0] = corev1.ReadWriteOncePod
	}
	target.Annotations = map[string]string{"volume.kubernetes.io/selected-node": safe.Name}
	b.writer = rig.OnNode(b.pod(s, namespace, "load", b.load, source.Name), lost.Name)
	b.writer.Spec.SecurityContext.FSGroup = &b.user
	s.Create(source, target, b.writer)
	b.copyDir = s.ClaimDir(target)
	b.sync = &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: b.name}, Spec: v1alpha1.SyncSpec{
		Source: v1alpha1.SyncSource{ClaimName: source.Name}, Target: v1alpha1.SyncTarget{ClaimName: target.Name},
		Trigger: v1alpha1.SyncTrigger{Schedule: "@every 1s"}, Retry: v1alpha1.Retry{Backoff: v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: time.Second}}},
	}}
	if os.Getenv(envDirect) != "" {
		b.sync.Spec.Source.CopyMethod = v1alpha1.CopyDirect
	}
}

func (b *bank) startSync(s *rig.Scenario, lost *rig.Node) {
	s.Eventually(func(ctx context.Context) error {
		s.Await(b.writer, rig.IsReady)
		_, err := s.Exec(ctx, b.writer, "ls", "/tmp/ready")
		return err
	})
	// As with local storage, the volume and its snapshots are then only on this node, and so the sender is cut off too.
	volume := s.Kubectl("get", "-n", b.sync.Namespace, "pvc", b.name, "-o", "jsonpath={.spec.volumeName}")
	s.Kubectl("patch", "pv", volume, "-p", fmt.Sprintf(`{"spec":{"nodeAffinity":{"required":{"nodeSelectorTerms":[{"matchExpressions":[{"key":%q,"operator":"In","values":[%q]}]}]}}}}`,
		corev1.LabelHostname, lost.Name))
	s.Create(b.sync)
}

// awaitPass waits until the status shows a point in time that is not before since.
func (b *bank) awaitPass(s *rig.Scenario, since time.Time) {
	s.Eventually(func(ctx context.Context) error {
		var seen v1alpha1.Sync
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(b.sync), &seen)
		at := seen.Status.PointInTime
		if os.Getenv(envDirect) != "" {
			at = seen.Status.LastPassTime
		}
		if err == nil && (at == nil || at.Unix() < since.Unix()) {
			return fmt.Errorf("%s has no new copy: %+v", b.name, seen.Status)
		}
		return err
	})
}

// awaitTransfer returns as soon as the receiver next writes in its own directory, with which a transfer begins.
func (b *bank) awaitTransfer(s *rig.Scenario) {
	changed := func() time.Time {
		info, err := os.Stat(filepath.Join(b.copyDir, ".kubestow", "sync"))
		s.Must(err)
		return info.ModTime()
	}
	for before, began := changed(), time.Now(); changed().Equal(before); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > rig.Patience {
			s.Fatalf("%s begins no transfer", b.name)
		}
	}
}

// checkAudit also fails a copy that is no newer than that of the last try.
func (b *bank) checkAudit(s *rig.Scenario, auditor *corev1.Pod) int {
	s.Await(auditor, rig.HasEnded)
	log := strings.TrimSpace(s.Logs(auditor))
	transfers, err := strconv.Atoi(log[strings.LastIndex(log, "\n")+1:])
	if auditor.Status.Phase != corev1.PodSucceeded || err != nil || transfers <= b.transfers {
		s.Errorf("the copy of %s should be sound, and have more than %d transfers:\n%s", b.name, b.transfers, log)
	}
	b.transfers = transfers
	return transfers
}
