package failover

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	readerfake "sigs.k8s.io/controller-runtime/pkg/client/fake"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// A rig has the nodes a, b and c. Only a has pods, and the test stands in for the watches.
type rig struct {
	*testing.T
	*controllers
	clock *clocktesting.FakeClock
	api   *fake.Clientset
	live  client.Client
	cache client.Client
	flags []string
	// log has the deletions and the reasons of the events since the last look.
	log []string
}

func newRig(t *testing.T, flags ...string) *rig {
	r := &rig{T: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0)), flags: flags}
	r.api = fake.NewSimpleClientset(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: failoverapi.HistoryName}})
	r.api.PrependReactor("delete", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		r.log = append(r.log, "-"+action.(clienttesting.DeleteAction).GetName())
		return false, nil, nil
	})
	kinds := runtime.NewScheme()
	r.must(errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)))
	reader := func() client.Client {
		return readerfake.NewClientBuilder().WithScheme(kinds).WithObjects(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns", Labels: map[string]string{v1alpha1.LabelProfile: "p"}}},
			&v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.ProfileSpec{Fencing: &v1alpha1.Fencing{Fenced: []v1alpha1.FencedStorage{{Driver: "fenced"}}}}},
		).Build()
	}
	r.live, r.cache = reader(), reader()
	for _, name := range []string{"a", "b", "c"} {
		r.must(r.api.Tracker().Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}))
	}
	r.restart()
	r.clock.Step(time.Hour)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Eventf implements events.EventRecorder.
func (r *rig) Eventf(_, _ runtime.Object, eventType, reason, _, _ string, _ ...any) {
	if r.log = append(r.log, reason); eventType == "" {
		r.Errorf("%s has no type", reason)
	}
}

// restart brings a new leader.
func (r *rig) restart() {
	options, flags := &Options{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	r.must(errors.Join(flags.Parse(r.flags), options.Validate()))
	r.controllers = &controllers{limits: &options.Limits, clock: r.clock, api: r.api, cache: r.cache, live: r.live}
	r.complete("own", r, func(...string) {}, func(...string) {})
	r.must(r.export(prometheus.NewRegistry()))
	r.relist()
}

func (r *rig) relist() {
	nodes, err := r.api.CoreV1().Nodes().List(r.Context(), metav1.ListOptions{})
	r.must(err)
	items := watch.Items[nodeloss.Node]{}
	for i := range nodes.Items {
		items[client.ObjectKeyFromObject(&nodes.Items[i])] = nodeloss.NodeOf(&nodes.Items[i])
	}
	r.nodes.Replace(items, nil)
}

// setUnseen changes a node behind the watch's back.
func (r *rig) setUnseen(name string, ready corev1.ConditionStatus, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: corev1.NodeSpec{Taints: taints}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(r.clock.Now())}}
	r.must(r.api.Tracker().Update(corev1.SchemeGroupVersion.WithResource("nodes"), node, ""))
	return node
}

func (r *rig) set(name string, ready corev1.ConditionStatus, taints ...corev1.Taint) {
	before, _ := r.nodes.status(name)
	r.nodes.Update(types.NamespacedName{Name: name}, before.Node, nodeloss.NodeOf(r.setUnseen(name, ready, taints...)))
}

// claim adds one, with its attachment va-NAME on node a.
func (r *rig) claim(name, driver string) {
	for _, c := range []client.Client{r.live, r.cache} {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}
		r.must(c.Create(r.Context(), volume))
		r.must(c.Create(r.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name}}))
	}
	r.must(r.api.Tracker().Add(&storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "va-" + name, UID: types.UID("va-" + name)},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: "a", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name}},
	}))
}

// newPod is selected, on node a, and of the one workload that all are of.
func (r *rig) newPod(name string, claims ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(r.clock.Now()), Labels: map[string]string{v1alpha1.LabelFailover: "true"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "db", Controller: new(true)}},
	}, Spec: corev1.PodSpec{NodeName: "a"}}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
	return pod
}

func (r *rig) add(pods ...*corev1.Pod) {
	for _, pod := range pods {
		r.must(r.api.Tracker().Add(pod))
	}
}

// safePod adds a pod with a fenced claim of its name.
func (r *rig) safePod(name string) {
	r.claim(name, "fenced")
	r.add(r.newPod(name, name))
}

// listAttachments stands in for their watch, which no failing request touches.
func (r *rig) listAttachments() {
	group := storagev1.SchemeGroupVersion
	stored, err := r.api.Tracker().List(group.WithResource("volumeattachments"), group.WithKind("VolumeAttachment"), "")
	r.must(err)
	list := stored.(*storagev1.VolumeAttachmentList)
	items := watch.Items[*nodeloss.Attachment]{}
	for i := range list.Items {
		items[client.ObjectKeyFromObject(&list.Items[i])] = nodeloss.AttachmentOf(&list.Items[i])
	}
	r.attachments.Replace(items, nil)
}

// after lets time pass, makes a pass over node a, and compares what it did.
func (r *rig) after(d time.Duration, want string) {
	r.Helper()
	r.clock.Step(d)
	r.listAttachments()
	again, err := r.failOverNode(r.Context(), "a")
	if err != nil {
		r.log = append(r.log, "error")
	} else if again > 0 && again != lookAgain && again != remindAfter {
		r.log = append(r.log, fmt.Sprint("in ", again.Round(time.Second)))
	}
	if diff := cmp.Diff(want, strings.Join(r.log, " ")); diff != "" {
		r.Fatalf("%v (-want +got):\n%s", err, diff)
	}
	r.log = nil
}

// on calls hook once, ahead of the first such request. An error is the server's answer.
func (r *rig) on(verb, resource string, hook func() error) {
	called := false
	r.api.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		if called {
			return false, nil, nil
		}
		called = true
		err := hook()
		return err != nil, nil, err
	})
}
