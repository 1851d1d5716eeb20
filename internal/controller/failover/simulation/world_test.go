package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	check(errors.Join(corev1.AddToScheme(s), storagev1.AddToScheme(s), v1alpha1.AddToScheme(s)))
	return s
}()

// A world is the cluster of one schedule.
type world struct {
	*loop
	*store
	machines  []*machine
	disks     map[string]*disk
	workloads []*workload
	plane     *controlPlane
	webhooks  routes
	// managers has the leader, if there is one, and a standby, if the cluster has two replicas.
	managers []*process
	started  int
	triggers []func()
	// startTime is the most seconds that a container takes to start.
	startTime float64

	apiDown bool
	// slowness is the most that a request or its reply takes, while the API server is slow.
	slowness                 time.Duration
	flakyUntil, stalledUntil time.Duration
	traps                    []trap

	// actor is who is changing the store, and serving the request if that is a manager.
	actor   string
	serving *request
	// mustNotMove says why no pod may be failed over now.
	mustNotMove string
	// failovers counts the pods that a manager has deleted.
	failovers int
	// nodeDeleted is set once a Node has been, which leaves its attachments to Kubernetes' own slow detach.
	nodeDeleted bool
}

func newWorld(seed uint64, replay bool) *world {
	w := &world{loop: newLoop(seed, replay), disks: map[string]*disk{}, startTime: 1, actor: "setup"}
	w.store = &store{tables: map[kind]table{}, changed: w.notify}
	w.webhooks = newRoutes(w.store)
	for _, object := range []client.Object{
		&v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "fencing"}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{v1alpha1.LabelProfile: "fencing"}}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "lab", Labels: map[string]string{v1alpha1.LabelProfile: "fencing"}}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: failoverapi.HistoryName}},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: promptClass}, Provisioner: fencedDriver},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: waitingClass}, Provisioner: fencedDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: exportClass}, Provisioner: fencedDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
	} {
		check(w.create(object))
	}
	for _, name := range []string{"a", "b", "c", "d", "e", "f"}[:pick(w.loop, 3, 3, 4, 6)] {
		w.machines = append(w.machines, newMachine(w, name))
	}
	w.plane = newControlPlane(w)
	newAttacher(w)
	w.onChange("workloads", w.syncWorkloads)
	for range pick(w.loop, 1, 1, 2) {
		w.startManager()
	}
	w.elect()
	return w
}

func (w *world) turnFencingOn() {
	w.log("setup", "fencing is turned on")
	edit(w.store, find[*v1alpha1.Profile](w.store, "", "fencing"), func(p *v1alpha1.Profile) {
		p.Generation++
		p.Spec.Fencing = &v1alpha1.Fencing{Fenced: []v1alpha1.FencedStorage{{Driver: fencedDriver}}}
	})
}

func (w *world) as(actor string, do func()) {
	before := w.actor
	w.actor = actor
	do()
	w.actor = before
}

// controller wraps what a part of the control plane does, which is nothing while the API server is down.
func (w *world) controller(name string, do func()) func() {
	return func() {
		if !w.apiDown {
			w.as(name, do)
		}
	}
}

func (w *world) onChange(name string, do func()) {
	w.triggers = append(w.triggers, w.soon(w.controller(name, do)))
}

// stir has every controller and kubelet look again.
func (w *world) stir() {
	for _, trigger := range w.triggers {
		trigger()
	}
	for _, m := range w.machines {
		m.sync()
	}
}

func (w *world) machine(name string) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == name })]
}

func (w *world) notify(k kind, c change) {
	for _, p := range w.managers {
		p.streams = slices.DeleteFunc(p.streams, func(s *stream) bool { return s.closed })
		for _, s := range p.streams {
			if s.kind == k && (s.namespace == "" || s.namespace == c.object().GetNamespace()) {
				p.push(s, c)
			}
		}
	}
	if k == "Lease" {
		return
	}
	if w.replay {
		if now := describe(c.after); c.before == nil || now != describe(c.before) {
			w.log(w.actor, "%s %s: %s", k, nameOf(c.object()), now)
		}
	}
	if w.serving != nil {
		w.checkManager(c)
	}
	w.stir()
}

func nameOf(object client.Object) string {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return podName(pod)
	}
	return object.GetName()
}

// podName tells apart the pods of one name.
func podName(pod *corev1.Pod) string { return pod.Name + "/" + string(pod.UID) }

// describe gives what the history shows of an object.
func describe(object client.Object) string {
	if object == nil {
		return "gone"
	}
	var words []string
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	switch o := object.(type) {
	case *corev1.Pod:
		add(true, string(o.Status.Phase))
		add(o.Spec.NodeName != "", "on "+o.Spec.NodeName)
		add(len(o.Spec.SchedulingGates) > 0, "gated")
		add(len(o.Finalizers) > 0, "with a finalizer")
	case *corev1.Node:
		add(true, "Ready="+string(readiness(o)))
		add(o.Spec.Unschedulable, "cordoned")
		for _, taint := range o.Spec.Taints {
			add(true, taint.Key[strings.Index(taint.Key, "/")+1:]+":"+string(taint.Effect))
		}
		for _, name := range o.Status.VolumesInUse {
			add(true, "uses "+string(name[strings.Index(string(name), "^")+1:]))
		}
	case *storagev1.VolumeAttachment:
		add(true, fmt.Sprintf("attached=%t", o.Status.Attached))
		add(o.Annotations[failoverapi.AnnotationRelease] != "", "marked")
	case *corev1.PersistentVolumeClaim:
		add(true, "bound to "+o.Spec.VolumeName)
	default:
		add(true, "exists")
	}
	if object.GetDeletionTimestamp() != nil {
		add(true, fmt.Sprintf("deleted with %ds of grace", *object.GetDeletionGracePeriodSeconds()))
	}
	return strings.Join(words, ", ")
}
