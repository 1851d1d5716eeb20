package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/writers"
)

func TestLockLetsAWriterStartOnlyAfterTheReceiver(t *testing.T) {
	t.Parallel()
	s := lockedScene(t, sharedCluster(t))
	sync := s.sync("a", syncClaims)
	s.copies("file", "old")
	pinned := s.application("pinned", "target")
	pinned.Spec.NodeName = "node-1"
	if err := s.c.Client.Create(t.Context(), pinned); err == nil || !strings.Contains(err.Error(), "cannot be made to wait") {
		t.Errorf("a pod with nodeName gave %v", err)
	}
	// The receiver that leaves the copy whole needs no Service.
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "sync-a"}}
	must(t, s.c.Client.Patch(t.Context(), service, mergePatchOf(`{"metadata":{"ownerReferences":null}}`)))
	s.awaitReason(sync, "ServiceNameTaken")
	app := s.start("app", "target")
	must(t, s.c.Client.Delete(t.Context(), service))
	s.awaitReason(sync, "TargetPromoted")

	// No receiver starts beside the writer, whether its Sync is resumed or new.
	s.resume(sync, "1")
	s.remove(sync)
	sync = s.sync("a", syncClaims)
	s.awaitReason(sync, "TargetPromoted")
	s.remove(app)
	s.resume(sync, "2")
	s.copies("file", "new")

	// The receiver outlasts its Sync for a moment.
	must(t, s.c.Client.Delete(t.Context(), sync))
	s.start("after", "target")
}

// Without the lock the other tests would see two writers.
func TestLockIsWhatKeepsWritersApart(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	log, err := writers.Watch(t.Context(), c.Clientset, s.namespace)
	must(t, err)
	s.sync("a", syncClaims)
	s.runningPod("sync-a-receiver")
	s.start("app", "target")
	eventually(t, func(context.Context) error {
		if len(log.Overlaps()) == 0 {
			return errors.New("no overlap was seen")
		}
		return nil
	})
}

func TestLockHoldsWithTheManagerDown(t *testing.T) {
	c := sharedCluster(t)
	s := lockedScene(t, c)
	s.sync("a", syncClaims)
	s.copies("file", "old")
	stopComponent(t, c.Manager)
	if err := c.Client.Create(t.Context(), s.application("app", "target")); err == nil {
		t.Fatal("a writer was admitted with the manager down")
	}
	s.copies("file", "the receiver goes on")
}

func TestPromoteThereAndBack(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]string{"always": "", "scheduled": ", trigger: {schedule: '@yearly'}", "manual": ", trigger: {manual: one}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := lockedScene(t, sharedCluster(t))
			app := s.start("app", "source")
			// More than a guard would let go, and too old to pass for an application's work files.
			for i := range 30 {
				s.write(strconv.Itoa(i), "old")
				must(t, os.Chtimes(s.path("source", strconv.Itoa(i)), time.Time{}, time.Now().Add(-24*time.Hour)))
			}
			s.await(s.sync("a", syncClaims+", deletionPolicy: Mirror"+trigger), v1alpha1.ConditionReady, "Syncing", "Synced")
			s.stow("reverse", "a").fails("run kubectl stow promote first")

			promote := s.stow("promote", "sync/a").await("Waiting for pod app")
			early := s.application("early", "target")
			s.create(early)
			s.awaitGated(early, "on standby")
			s.write("last", "words")
			s.remove(app)
			promote.succeeds("claim target in namespace " + s.namespace + " may be used")
			s.has("target", "last", "words")
			s.runningPod(early.Name)
			s.stow("promote", "a").succeeds("may be used")
			s.stow("promote", "a", "--cancel").fails("cannot be cancelled")
			back := s.application("back", "source")
			s.create(back)
			s.awaitGated(back, "on standby")

			unchanged, err := os.Stat(s.path("source", "0"))
			must(t, err)
			for i := 1; i < 30; i++ {
				must(t, os.Remove(s.path("target", strconv.Itoa(i))))
			}
			s.stow("reverse", "a").succeeds("Sync a-reverse has made a pass")
			if now, err := os.Stat(s.path("source", "0")); err != nil || !os.SameFile(unchanged, now) {
				t.Errorf("a file that had not changed was sent again (error: %v)", err)
			}
			s.awaitGated(back, "on standby")
			s.put("target", "last", "words on the copy")
			s.remove(early)
			s.stow("promote", "a").succeeds("claim source in namespace " + s.namespace + " may be used")
			s.has("source", "last", "words on the copy")
			if _, err := os.Stat(s.path("source", "1")); !os.IsNotExist(err) {
				t.Errorf("a file that was deleted on the copy is back (error: %v)", err)
			}
			s.runningPod(back.Name)
			s.write("last", "home again")
			s.stow("reverse", "a").succeeds("Sync a has made a pass")
			s.has("target", "last", "home again")
		})
	}
}

func TestPromoteNoticesAWriterThatComesBack(t *testing.T) {
	c := sharedCluster(t)
	// No lock keeps it away here, and with the manager down the last pass cannot end first.
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	s.sync("a", syncClaims)
	s.copies("file", "old")
	stopComponent(t, c.Manager)
	promote := s.stow("promote", "a").await("Making the last pass")
	app := s.application("app", "source")
	s.create(app)
	promote.await("Waiting for pod app")
	must(t, c.Manager.Start(t.Context()))
	s.copies("file", "while it is back")
	s.write("file", "its last")
	s.remove(app)
	promote.succeeds("may be used")
	s.has("target", "file", "its last")
}

func TestPromoteCancelledAndForced(t *testing.T) {
	t.Parallel()
	s := lockedScene(t, sharedCluster(t))
	sync := s.sync("a", syncClaims)
	s.copies("file", "old")
	cuts := newRelay(t, map[string]*syncScene{"only": s})
	cuts.writes.Store(3)
	promote := s.stow("promote", "a", "--kubeconfig", cuts.kubeconfig, "--context", "only")
	<-cuts.cut
	promote.kill()
	s.awaitReason(sync, "TargetPromoted")
	if said := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady).Message; !strings.Contains(said, "has not ended") {
		t.Errorf("the Sync says %q", said)
	}
	app := s.application("app", "source")
	s.create(app)
	s.awaitGated(app, "on standby")
	s.stow("promote", "a", "--cancel").succeeds("No promotion is under way")
	s.runningPod(app.Name)
	s.copies("file", "after all")

	s.remove(app)
	s.remove(newClaim(s.namespace, "source", "1Mi"))
	s.stow("promote", "a").fails("use --force")
	s.stow("promote", "a", "--force").succeeds("Its last complete pass is")
	s.start("new", "target")
	s.create(newClaim(s.namespace, "source", "1Mi"))
	s.stow("reverse", "a").fails("--overwrite")
	s.stow("reverse", "a", "--overwrite").succeeds("has made a pass")
	s.has("source", "file", "after all")
}

// switchTwice goes there and back between two contexts, and interrupts each command after each of its writes.
func switchTwice(t *testing.T, first, second *syncScene, addressOf func(s *syncScene, sync string) string) {
	cuts := newRelay(t, map[string]*syncScene{"first": first, "second": second})
	command := func(from, to string, args ...string) func() *stowRun {
		return func() *stowRun {
			return first.stow(append(args, "--kubeconfig", cuts.kubeconfig, "--sender-context", from, "--receiver-context", to)...)
		}
	}
	command("first", "second", "pair", "db")().succeeds("does not expire")
	in := second.sync("db", "source: {listen: {secretRef: {name: db-receiver}}}, target: {claimName: target}")
	second.awaitReason(in, "WaitingForPeer")
	address, reverse := in.Status.Address, []string{"reverse", "db"}
	if addressOf != nil {
		address, reverse = addressOf(second, "db"), append(reverse, "--address", addressOf(first, "db-reverse"))
	}
	first.sync("db", fmt.Sprintf("source: {claimName: source}, target: {remote: {address: %q, serverName: db.kubestow.internal, secretRef: {name: db-sender}}}", address))
	first.write("file", "one")
	second.awaitCopy("file", "one")
	command("second", "first", "promote", "db")().fails("has no copy to promote")
	command("second", "second", "promote", "db")().fails("say where both are")

	first.write("file", "two")
	cuts.interrupt(command("first", "second", "promote", "db")).succeeds("may be used")
	second.has("target", "file", "two")
	app := second.start("app", "target")
	second.put("target", "file", "three")
	cuts.interrupt(command("first", "second", reverse...)).succeeds("has made a pass")
	first.has("source", "file", "three")

	back := first.application("app", "source")
	first.create(back)
	first.awaitGated(back, "on standby")
	second.put("target", "file", "four")
	second.remove(app)
	cuts.interrupt(command("second", "first", "promote", "db")).succeeds("may be used")
	first.has("source", "file", "four")
	first.runningPod(back.Name)
	first.write("file", "five")
	cuts.interrupt(command("second", "first", "reverse", "db")).succeeds("has made a pass")
	second.has("target", "file", "five")
}

func TestReverseFollowsAForcedReturn(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	first, second := lockedScene(t, c), lockedScene(t, c)
	stow := func(from, to *syncScene, args ...string) *stowRun {
		return to.stow(append(args, "--sender-namespace", from.namespace)...)
	}
	stow(first, second, "pair", "db").succeeds("does not expire")
	in := second.sync("db", "source: {listen: {secretRef: {name: db-receiver}}}, target: {claimName: target}")
	second.awaitReason(in, "WaitingForPeer")
	first.sync("db", fmt.Sprintf("source: {claimName: source}, target: {remote: {address: %q, serverName: db.kubestow.internal, secretRef: {name: db-sender}}}", in.Status.Address))
	first.write("file", "one")
	stow(first, second, "promote", "db").succeeds("may be used")
	stow(first, second, "reverse", "db").succeeds("has made a pass")
	stow(second, first, "promote", "db").succeeds("may be used")

	// The first side is lost before it has sent anything again, and then comes back.
	second.stow("promote", "db", "--force").succeeds("may be used")
	second.put("target", "file", "the only copy")
	stow(first, second, "reverse", "db", "--overwrite").succeeds("has made a pass")
	second.has("target", "file", "the only copy")
	first.has("source", "file", "the only copy")
}

func TestPromoteInterruptedBetweenNamespaces(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	switchTwice(t, lockedScene(t, c), lockedScene(t, c), nil)
}

func TestPromoteInterruptedBetweenClusters(t *testing.T) {
	t.Parallel()
	other := privateCluster(t, cluster.Options{Nodes: cluster.DefaultNodes()[:1]})
	switchTwice(t, lockedScene(t, sharedCluster(t)), lockedScene(t, other), gatewayTo)
}

// gatewayTo stands for a load balancer in front of a Sync's receiver.
func gatewayTo(s *syncScene, sync string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	forward := func(from net.Conn) {
		defer func() { _ = from.Close() }()
		var pod corev1.Pod
		if s.c.Client.Get(s.t.Context(), s.key("sync-"+sync+"-receiver"), &pod) != nil || pod.Status.PodIP == "" {
			return
		}
		to, err := net.Dial("tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(moverapi.SyncPort)))
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}()
		_, _ = io.Copy(from, to)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go forward(conn)
		}
	}()
	return listener.Addr().String()
}

func TestRestoreBringsAFileBack(t *testing.T) {
	t.Parallel()
	s := lockedScene(t, sharedCluster(t))
	sync := s.sync("a", syncClaims)
	const name = "a $(report) 1:2.txt"
	s.write("other", "x")
	s.copies(name, "precious")
	must(t, os.Remove(s.path("source", name)))
	s.awaitNoCopy(name)

	s.stow("restore", "a", "/"+name).succeeds("Brought 1 file of 8 bytes back")
	s.has("source", name, "precious")
	s.write(name, "edited")
	s.stow("restore", "a", name).fails("--overwrite")
	app := s.start("app", "source")
	s.stow("restore", "a", name, "--overwrite").fails("pod app writes claim source")
	s.remove(app)
	s.has("source", name, "edited")
	s.stow("restore", "a", "absent").fails("nothing matches")
	s.stow("restore", "a", "../x").fails("from the root of the volume")
	s.stow("restore", "a", name, "--into", "target").fails("is a Sync's target")
	s.awaitCopy(name, "edited")
	s.awaitReason(sync, "Syncing")
	eventually(t, func(ctx context.Context) error {
		left, err := s.c.Kubectl(ctx, "get", "pods,secrets", "-n", s.namespace, "-o", "name")
		if err == nil && strings.Contains(left, "-undo-") {
			return fmt.Errorf("something is left:\n%s", left)
		}
		return err
	})
}
