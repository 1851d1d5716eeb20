package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	statefulSet, deployment = "StatefulSet", "ReplicaSet"
	labelRevision           = "revision"
)

// A workload is a StatefulSet, or a Deployment of the type Recreate, with one replica. Fencing selects its pods.
type workload struct {
	namespace, name, kind string
	volumes               []corev1.Volume
	// safe is the truth about its storage, and owes nothing to the product's verdict.
	safe bool
	// promised is set if one of its claims was not bound at first.
	promised bool
	// patience is how long its pods tolerate an unreachable node.
	patience int64
	// Of the workloads of one group, which want the same disk, only one can run.
	group    string
	revision int
	retryAt  time.Duration
}

func (w *world) workloadOf(pod *corev1.Pod) *workload {
	return w.workloads[slices.IndexFunc(w.workloads, func(l *workload) bool { return l.name == pod.OwnerReferences[0].Name })]
}

func (w *world) podsOf(l *workload) (pods []*corev1.Pod) {
	for pod := range all[*corev1.Pod](w.store) {
		if pod.OwnerReferences[0].Name == l.name {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (w *world) syncWorkloads() {
	for _, l := range w.workloads {
		wanted := true
		for _, pod := range w.podsOf(l) {
			outdated := pod.Labels[labelRevision] != strconv.Itoa(l.revision)
			if pod.DeletionTimestamp == nil && (outdated || ended(pod) && l.kind == statefulSet) {
				w.remove(pod, nil)
			}
			// A StatefulSet waits for the name. A ReplicaSet replaces a pod as soon as it is deleted, and only a rollout waits for its end.
			if l.kind == statefulSet || !ended(pod) && (outdated || pod.DeletionTimestamp == nil) {
				wanted = false
			}
		}
		if !wanted || w.now() < l.retryAt {
			continue
		}
		if err := w.createPod(w.newPod(l)); err != nil {
			w.log("workloads", "a pod of %s is refused: %v", l.name, err)
			l.retryAt = w.now() + 5*time.Second
			w.after(5*time.Second, w.stir)
		}
	}
}

func (w *world) newPod(l *workload) *corev1.Pod {
	name := l.name + "-0"
	if l.kind == deployment {
		// As with generated names, a later pod may sort before an earlier one.
		name = fmt.Sprintf("%s-%04x", l.name, w.IntN(1<<16))
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: l.namespace, Name: name, Labels: map[string]string{v1alpha1.LabelFailover: "true", labelRevision: strconv.Itoa(l.revision)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: l.kind, Name: l.name, UID: types.UID(l.name), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main"}}, Volumes: l.volumes, TerminationGracePeriodSeconds: new(int64(30)),
			Tolerations: []corev1.Toleration{{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &l.patience}},
		},
	}
	for _, v := range l.volumes {
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: v.Name, MountPath: "/" + v.Name})
	}
	return pod
}

// deploy adds a workload with new claims, or whatever other volumes it is given.
func (w *world) deploy(namespace, name string, safe bool, volumes ...corev1.VolumeSource) *workload {
	l := &workload{namespace: namespace, name: name, safe: safe, kind: pick(w.loop, statefulSet, deployment), patience: pick[int64](w.loop, 300, 300, 20)}
	for i, source := range volumes {
		if claim := source.PersistentVolumeClaim; claim != nil && find[*corev1.PersistentVolumeClaim](w.store, namespace, claim.ClaimName).Spec.VolumeName == "" {
			l.promised = true
		}
		l.volumes = append(l.volumes, corev1.Volume{Name: "v" + strconv.Itoa(i), VolumeSource: source})
	}
	w.workloads = append(w.workloads, l)
	w.log("setup", "%s/%s is a %s", namespace, name, l.kind)
	w.stir()
	return l
}

func (w *world) csi(name, driver string, mode corev1.PersistentVolumeAccessMode) corev1.PersistentVolumeSpec {
	w.disks[name] = &disk{name: name, fenced: driver == fencedDriver && mode != corev1.ReadWriteMany}
	return corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{mode},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
	}
}

func (w *world) nfs(name string) corev1.PersistentVolumeSpec {
	w.disks[name] = &disk{name: name}
	return corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "filer", Path: "/" + name}},
	}
}

// claim makes one that is bound to a new PersistentVolume.
func (w *world) claim(namespace, name string, spec corev1.PersistentVolumeSpec) corev1.VolumeSource {
	w.offer(name, "", spec)
	return w.ask(namespace, name)
}

func (w *world) offer(name, class string, spec corev1.PersistentVolumeSpec) {
	if spec.StorageClassName = class; class != "" {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	check(w.create(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}))
}

// ask makes the claim that will get the volume of its name.
func (w *world) ask(namespace, name string) corev1.VolumeSource {
	pv := w.volume(name).pv
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: pv.Spec.AccessModes, StorageClassName: &pv.Spec.StorageClassName},
	}
	check(w.create(claim))
	switch pv.Spec.StorageClassName {
	case "":
		w.bind(claim)
	case promptClass:
		w.after(w.seconds(0, 10), func() { w.as("binder", func() { w.bind(claim) }) })
	}
	return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
}

// promisedClaim makes one whose class promises fenced storage, and that will get the given volume.
func (w *world) promisedClaim(name string, spec corev1.PersistentVolumeSpec) corev1.VolumeSource {
	w.offer(name, pick(w.loop, promptClass, waitingClass), spec)
	return w.ask("shop", name)
}

func (w *world) fencedClaim(name string) corev1.VolumeSource {
	return w.claim("shop", name, w.csi(name, fencedDriver, corev1.ReadWriteOnce))
}

// deploySafe adds one to three workloads that can be failed over.
func (w *world) deploySafe() {
	w.deploy("shop", "db", true, w.fencedClaim("db"))
	if w.oneIn(2) {
		w.deploy("shop", "queue", true, w.fencedClaim("queue"), w.fencedClaim("queue-log"))
	}
	if w.oneIn(4) {
		w.deploy("shop", "index", true, w.promisedClaim("index", w.csi("index", fencedDriver, corev1.ReadWriteOnce)))
	}
}

// db is the one that deploySafe always adds.
func (w *world) db() *workload {
	return w.workloads[slices.IndexFunc(w.workloads, func(l *workload) bool { return l.name == "db" })]
}

// deployHeld adds a workload that has unfenced storage to itself.
func (w *world) deployHeld() {
	switch w.IntN(6) {
	case 0:
		w.deploy("shop", "lun", false, w.claim("shop", "lun", w.csi("lun", plainDriver, corev1.ReadWriteOnce)))
	case 1:
		w.deploy("shop", "share", false, w.claim("shop", "share", w.nfs("share")))
	case 2:
		w.deploy("shop", "inline", false, corev1.VolumeSource{NFS: w.nfs("inline").NFS})
	case 3:
		w.deploy("shop", "many", false, w.claim("shop", "many", w.csi("many", fencedDriver, corev1.ReadWriteMany)))
	case 4:
		w.deploy("shop", "mixed", false, w.fencedClaim("mixed"), w.claim("shop", "mixed-share", w.nfs("mixed-share")))
	case 5:
		w.deploy("shop", "misled", false, w.promisedClaim("misled", w.nfs("misled")))
	}
}

// deployRivals adds workloads that want one export, under the same name or others. All but the first come within the span.
func (w *world) deployRivals(count int, span time.Duration) {
	export := w.nfs("export")
	first := w.claim("shop", "export", export)
	w.deploy("shop", "rival-0", false, first).group = "export"
	for i := 1; i < count; i++ {
		name, namespace := "rival-"+strconv.Itoa(i), pick(w.loop, "shop", "lab")
		var source func() corev1.VolumeSource
		switch w.IntN(5) {
		case 0:
			namespace, source = "shop", func() corev1.VolumeSource { return first }
		case 1:
			source = func() corev1.VolumeSource { return w.claim(namespace, name, export) }
		case 2:
			source = func() corev1.VolumeSource { return corev1.VolumeSource{NFS: export.NFS} }
		case 3:
			source = func() corev1.VolumeSource {
				w.offer(name, promptClass, export)
				return w.ask(namespace, name)
			}
		case 4:
			// The gate has to open before such a claim binds, so it can only go by the volumes that it knows then.
			w.offer(name, exportClass, export)
			source = func() corev1.VolumeSource { return w.ask(namespace, name) }
		}
		w.after(time.Second/4+pick(w.loop, 0, w.between(0, span)), func() { w.deploy(namespace, name, false, source()).group = "export" })
	}
	w.run(time.Second / 5)
}
