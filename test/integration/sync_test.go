package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/cluster"
)

func TestSync(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	for name, run := range map[string]func(*syncScene){
		"Always": syncAlways, "Manual": syncManual, "Promoted": syncPromoted, "DeletionGuard": syncDeletionGuard,
		"Remote": syncRemote, "Refusals": syncRefusals, "Block": syncBlock, "Schema": syncSchema, "ManagersRights": syncManagersRights,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newSyncScene(t, c, namespaceUnder(t, c, "sync-"+strings.ToLower(name), "{mover: {bandwidthLimit: 64Mi, resources: {requests: {cpu: 7m}}}}")))
		})
	}
}

func syncAlways(s *syncScene) {
	t := s.t
	s.create(s.application("app", "source"))
	app := s.runningPod("app")
	sync := s.sync("a", syncClaims)
	sender, receiver := s.runningPod("sync-a-sender"), s.runningPod("sync-a-receiver")
	if spec := sender.Spec; spec.Affinity == nil || spec.NodeName != app.Spec.NodeName || spec.SecurityContext.FSGroup != nil ||
		spec.Volumes[1].PersistentVolumeClaim.ReadOnly || !spec.Containers[0].VolumeMounts[0].ReadOnly ||
		spec.Containers[0].Resources.Requests.Cpu().MilliValue() != 7 ||
		!slices.ContainsFunc(spec.Containers[0].Args, func(arg string) bool { return strings.HasPrefix(arg, "--bandwidth-limit=") }) {
		t.Errorf("the sender is not beside its application, read-only and under the Profile: %+v", spec)
	}
	// Were it older than the first copy, losing the only file would trip a guard.
	s.await(sync, v1alpha1.ConditionReady, "Syncing")
	s.copies("file", "one")
	must(t, os.Remove(s.path("source", "file")))
	s.awaitNoCopy("file")
	if trashed, _ := filepath.Glob(s.path("target", ".kubestow/sync/trash/*/file")); len(trashed) != 1 {
		t.Errorf("the trash has %q, want the deleted file", trashed)
	}
	s.awaitReason(sync, "Syncing")
	if got := sync.Status; got.LastPassTime == nil || got.Lag == nil || got.BytesSent == 0 || got.Address == "" {
		t.Errorf("the status lacks a figure: %+v", got)
	}
	if series := fmt.Sprintf(`kubestow_sync_sent_bytes_total{namespace=%q,sync="a"}`, s.namespace); metricSample(t, s.c.Manager, series) == 0 {
		t.Errorf("%s is zero", series)
	}

	// The certificate is renewed once the record says that it is old.
	certificate := func() string {
		return kubectl(t, s.c, "get", "secrets", "-n", s.namespace, "-o", `jsonpath={.items[*].data.tls\.crt}`)
	}
	old, aged := certificate(), regexp.MustCompile(`"issued":\d+`).ReplaceAllString(sync.Annotations[v1alpha1.AnnotationAttempts], `"issued":1`)
	s.patch(sync, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationAttempts, aged))
	eventually(t, func(context.Context) error {
		if certificate() == old {
			return errors.New("the certificate is the old one")
		}
		return nil
	})

	must(t, s.c.KillPod(sender))
	s.copies("file", "after a kill")
	if s.runningPod(sender.Name).UID == sender.UID || s.runningPod(receiver.Name).UID != receiver.UID {
		t.Error("want a new sender and the same receiver")
	}
	s.patch(sync, `{"spec":{"trigger":{"schedule":"@every 2s"}}}`)
	eventually(t, func(context.Context) error {
		if args := s.runningPod(sender.Name).Spec.Containers[0].Args; !slices.Contains(args, "--schedule=@every 2s") {
			return fmt.Errorf("the sender runs %q", args)
		}
		return nil
	})
	s.copies("file", "on schedule")
	s.patch(sync, `{"spec":{"suspend":true}}`)
	s.awaitReason(sync, "Suspended")
	s.awaitNoPod(sender.Name)
	s.awaitNoPod(receiver.Name)
}

func syncManual(s *syncScene) {
	s.create(s.application("app", "source"))
	s.write("file", "first")
	sync := s.sync("a", syncClaims+", trigger: {manual: one}")
	s.awaitReason(sync, "Synced")
	s.awaitCopy("file", "first")
	s.awaitNoPod("sync-a-sender")

	s.write("file", "the second")
	must(s.t, s.c.Client.Status().Patch(s.t.Context(), sync, mergePatchOf(`{"status":null}`)))
	s.awaitReason(sync, "Synced")
	s.awaitCopy("file", "first")

	s.patch(sync, `{"spec":{"trigger":{"manual":"two"}}}`)
	s.awaitReason(sync, "Synced")
	s.awaitCopy("file", "the second")
	if sync.Status.LastManual != "two" || sync.Status.LastPassTime == nil {
		s.t.Errorf("the status is %+v", sync.Status)
	}
}

func syncPromoted(s *syncScene) {
	sync := s.sync("a", syncClaims)
	s.copies("file", "old")
	app := s.application("promoted", "target")
	s.create(app)
	s.awaitReason(sync, "TargetPromoted")
	s.awaitNoPod("sync-a-receiver")
	s.remove(app)

	// The guard outlasts the pod, and the Sync itself.
	s.remove(sync)
	sync = s.sync("a", syncClaims+", suspend: true")
	s.awaitReason(sync, "TargetPromoted")
	s.resume(sync, "1")
	s.awaitReason(sync, "Suspended")

	// A pod that comes and goes during a suspension trips it too.
	app = s.application("visitor", "target")
	s.create(app)
	s.awaitReason(sync, "TargetPromoted")
	s.remove(app)
	s.write("file", "newer")
	s.patch(sync, `{"spec":{"suspend":false}}`)
	s.awaitReason(sync, "TargetPromoted")
	s.awaitCopy("file", "old")
	s.resume(sync, "2")
	s.awaitCopy("file", "newer")
}

func syncDeletionGuard(s *syncScene) {
	s.create(s.application("app", "source"))
	s.write("kept", "x")
	// Fresh files could pass for an application's short-lived ones.
	long := time.Now().Add(-24 * time.Hour)
	for _, dir := range []string{"shown", "later"} {
		must(s.t, os.Mkdir(s.path("source", dir), 0o755))
		for i := range 30 {
			name := fmt.Sprint(dir, "/", i)
			s.write(name, name)
			must(s.t, os.Chtimes(s.path("source", name), long, long))
		}
	}
	sync := s.sync("a", syncClaims+", deletionPolicy: Mirror, maxDelete: 0, trigger: {manual: one}")
	s.awaitReason(sync, "Synced")

	// A resume that comes before the guard approves nothing.
	must(s.t, os.RemoveAll(s.path("source", "shown")))
	s.resume(sync, "early")
	s.patch(sync, `{"spec":{"trigger":{"manual":"two"}}}`)
	awaitGuard := func(files int) {
		eventually(s.t, func(context.Context) error {
			s.awaitReason(sync, "TooManyDeletions")
			if got := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady).Message; !strings.Contains(got, fmt.Sprintf(" %d of ", files)) {
				return fmt.Errorf("the guard says %q, want %d files", got, files)
			}
			return nil
		})
	}
	awaitGuard(30)

	must(s.t, os.RemoveAll(s.path("source", "later")))
	s.resume(sync, "for thirty")
	awaitGuard(60)
	s.awaitCopy("later/0", "later/0")
	s.resume(sync, "for all")
	s.awaitReason(sync, "Synced")
	s.awaitNoCopy("shown")
	s.awaitNoCopy("later")
}

// createCertificates makes the Secrets server and client.
func (s *syncScene) createCertificates() {
	ca, err := peercert.NewAuthority("test", 0)
	must(s.t, err)
	for name, request := range map[string]peercert.Request{"server": {Hosts: []string{"copy.example"}}, "client": {Client: true}} {
		request.Subject.CommonName = name
		pair, err := ca.Issue(request)
		must(s.t, err)
		s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeTLS, Data: map[string][]byte{"tls.crt": pair.Cert, "tls.key": pair.Key, "ca.crt": ca.Cert}})
	}
}

func syncRemote(s *syncScene) {
	s.createCertificates()
	in := s.sync("in", "source: {listen: {secretRef: {name: server}, service: {port: 443}}}, target: {claimName: target}")
	s.awaitReason(in, "WaitingForPeer")
	out := s.sync("out", fmt.Sprintf("source: {claimName: source}, target: {remote: {address: %q, serverName: copy.example, secretRef: {name: client}}}", in.Status.Address))
	s.copies("file", "far")
	s.awaitReason(out, "Syncing")
	s.awaitReason(in, "Syncing")
}

func syncRefusals(s *syncScene) {
	im := fromYAML[v1alpha1.Import](s.t, "{metadata: {name: fill}, spec: {source: {url: 'http://127.0.0.1:1/x', secretRef: {name: absent}}, target: {claimName: source}}}")
	s.create(im)
	s.awaitReason(s.sync("a", syncClaims), "WaitingForImport")
	s.awaitReason(s.sync("b", "source: {claimName: other}, target: {claimName: target}"), "TargetTaken")

	block := newClaim(s.namespace, "block", "1Mi")
	block.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	s.create(block, newClaim(s.namespace, "free", "1Mi"))
	s.awaitReason(s.sync("c", "source: {claimName: source}, target: {claimName: block}"), "VolumeModeMismatch")

	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "sync-d"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	s.create(service)
	s.awaitReason(s.sync("d", "source: {listen: {secretRef: {name: x}}}, target: {claimName: free}"), "ServiceNameTaken")
	var pods corev1.PodList
	must(s.t, s.c.Client.List(s.t.Context(), &pods, client.InNamespace(s.namespace), client.HasLabels{v1alpha1.LabelSync}))
	if len(pods.Items) > 0 {
		s.t.Errorf("a refused Sync has the pod %s", pods.Items[0].Name)
	}
}

func syncSchema(s *syncScene) {
	const listen, remote = "source: {listen: {secretRef: {name: s}}}", "target: {remote: {address: 'a.example:1', secretRef: {name: s}}}"
	for spec, want := range map[string]string{
		syncClaims + ", trigger: {schedule: '*/5 0-6,22 * jan-MAR mon'}, maxDelete: 100%": "",
		syncClaims + ", trigger: {manual: x}, snapshots: {}, maxDelete: 5":                "",
		"source: {claimName: a}, " + remote + ", trigger: {schedule: '@hourly'}":          "",
		listen + ", " + remote:                                                                         "at least one",
		"source: {}, target: {claimName: a}":                                                           "exactly one",
		"source: {claimName: a}, target: {claimName: a}":                                               "different claims",
		"source: {claimName: a}, " + remote + ", deletionPolicy: Mirror":                               "belong on",
		"source: {claimName: a}, target: {remote: {address: 'a.example:65536', secretRef: {name: s}}}": "a host and a port",
		syncClaims + ", trigger: {always: {}, manual: x}":                                              "spec.trigger",
		syncClaims + ", trigger: {schedule: '60 * * * *'}":                                             "cron",
		syncClaims + ", trigger: {schedule: '* * * *'}":                                                "cron",
		syncClaims + ", deletionPolicy: Trash, keepDeleted: 24h":                                       "",
		syncClaims + ", keepDeleted: 0s":                                                               "Mirror",
		syncClaims + ", keepDeleted: 7d":                                                               "duration",
		"source: {claimName: a}, " + remote + ", keepDeleted: 1h":                                      "belong on",
		syncClaims + ", maxDelete: 101%":                                                               "percentage",
		"source: {claimName: a, copyMethod: Snapshot}, " + remote:                                      "",
		"source: {claimName: a, copyMethod: Snapshot}, trigger: {always: {}}, " + remote:               "give the trigger a schedule",
		"source: {claimName: a, volumeSnapshotClassName: b}, trigger: {always: {}}, " + remote:         "give the trigger a schedule",
		"source: {claimName: a, copyMethod: snapshot}, " + remote:                                      `"Snapshot", "Direct"`,
		"source: {listen: {secretRef: {name: s}}, copyMethod: Snapshot}, target: {claimName: a}":       "belong on",
		syncClaims + ", maxDelete: -1":                                                                 "percentage",
		syncClaims + ", snapshots: {}":                                                                 "every is required",
		syncClaims + ", snapshots: {every: 1d}":                                                        "duration",
		syncClaims + ", snapshots: {every: 1h, timeout: 1h}":                                           "30m",
		syncClaims + ", exclude: ['a/***']":                                                            "must name something",
	} {
		object := fromYAML[unstructured.Unstructured](s.t, fmt.Sprintf("{apiVersion: kubestow.io/v1alpha1, kind: Sync, metadata: {name: a, namespace: %s}, spec: {%s}}", s.namespace, spec))
		err := s.c.Client.Create(s.t.Context(), object, client.DryRunAll)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			s.t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func syncManagersRights(s *syncScene) {
	manager := managerClient(s.t, s.c, cluster.Namespace)
	secret := func(name string, owners ...metav1.OwnerReference) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, OwnerReferences: owners},
			Type:       corev1.SecretTypeTLS, Data: map[string][]byte{"tls.crt": nil, "tls.key": nil},
		}
	}
	sync := s.sync("a", syncClaims+", suspend: true")
	owner := metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Sync", Name: "a", UID: sync.UID}
	s.create(secret("sync-a-users"), newClaim(s.namespace, "target-sync-state", "1Mi"))
	ctx := s.t.Context()
	must(s.t, manager.Create(ctx, secret("sync-a-own", owner)))
	must(s.t, manager.Update(ctx, secret("sync-a-own", owner)))
	for what, err := range map[string]error{
		"reading its own Secret":        manager.Get(ctx, s.key("sync-a-own"), &corev1.Secret{}),
		"overwriting a user's Secret":   manager.Update(ctx, secret("sync-a-users", owner)),
		"deleting a target's state":     manager.Delete(ctx, newClaim(s.namespace, "target-sync-state", "1Mi")),
		"making a Secret with no owner": manager.Create(ctx, secret("sync-a-stray")),
		"making a Service with no owner": manager.Create(ctx, &corev1.Service{
			ObjectMeta: secret("sync-stray").ObjectMeta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
		}),
	} {
		if !apierrors.IsForbidden(err) {
			s.t.Errorf("%s: got %v, want it forbidden", what, err)
		}
	}
}
