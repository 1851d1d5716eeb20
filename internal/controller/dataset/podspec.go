package dataset

import (
	"cmp"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	annotationGeneration = datasetdir.KeyPrefix + "generation"
	annotationSpec       = datasetdir.KeyPrefix + "spec"
	annotationRevision   = datasetdir.KeyPrefix + "revision"
	// annotationNear is on the pod of a launch that is near, and annotationBase on a server of another Dataset's copy.
	annotationNear = datasetdir.KeyPrefix + "near"
	annotationBase = datasetdir.KeyPrefix + "base"

	// These are the values of moverpod.LabelSide. A pod that makes a copy has none.
	sideProbe  = "probe"
	sideServer = "server"
)

// podFacts are what a pod needs beyond the Dataset and its Profile.
type podFacts struct {
	launch
	image       moverpod.Image
	tenancy     moverpod.Tenancy
	record      record
	attempt     int32
	retry       retry.Plan
	revision    string
	size        int64
	managerCert string
	// peered is set unless the Dataset's pods cannot have their key or their claim.
	peered bool
}

// moverDigest covers the fields of the spec that decide what a mover does once it has a node.
func moverDigest(ds *v1alpha1.Dataset) string {
	return moverrun.Digest(ds.Spec.Source, ds.Spec.Size, ds.Spec.Pod)
}

// isOutdated reports whether an edit of the spec has a pod replaced. For one that has no node yet, that costs nothing.
func isOutdated(pod *corev1.Pod, ds *v1alpha1.Dataset) bool {
	return pod.Annotations[annotationGeneration] != strconv.FormatInt(ds.Generation, 10) &&
		(pod.Spec.NodeName == "" || pod.Annotations[annotationSpec] != moverDigest(ds))
}

func selectorOf(ds *v1alpha1.Dataset) map[string]string {
	selector := map[string]string{}
	for key, value := range ds.Spec.NodeSelector {
		selector[key] = string(value)
	}
	return selector
}

func importerOf(ds *v1alpha1.Dataset, name string, f podFacts) moverpod.Importer {
	return moverpod.Importer{
		Name: ds.Name + "-" + name + "-" + rand.String(5), Owner: ds, OwnerKind: kind, Image: f.image, Settings: ds.Spec.Pod,
		// Any user can write the staging directory, so no fsGroup is needed.
		Identity: moverpod.Identity{User: moverpod.User, Group: moverpod.User}, Tenancy: f.tenancy,
	}
}

// stamp does what all of a Dataset's pods have in common. The Profile is yet to be applied.
func stamp(pod *corev1.Pod, ds *v1alpha1.Dataset, settings *v1alpha1.ProfileSpec, f podFacts) *corev1.Pod {
	pod.Labels[labelUID] = string(ds.UID)
	pod.Annotations[annotationGeneration], pod.Annotations[annotationSpec] = strconv.FormatInt(ds.Generation, 10), moverDigest(ds)
	pod.Annotations[moverrun.AnnotationCopyAttempt] = strconv.Itoa(int(f.attempt))
	// Whichever pods the Profile routes, only our scheduler looks at disks.
	pod.Spec.SchedulerName = settings.Scheduling.SchedulerName
	if f.node != "" || f.hosts != nil || f.probe {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, f.record.Tolerations...)
	}
	if f.node != "" {
		// The copy on a node that is being drained may be the only one to serve, or still in use and in need of repair.
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: affinity(string(ds.UID), f.launch, f.record.Avoid)}
	return pod
}

// sourcePod builds the pod of a launch, which makes a copy or is a probe.
func sourcePod(ds *v1alpha1.Dataset, settings *v1alpha1.ProfileSpec, f podFacts) *corev1.Pod {
	uid, source := string(ds.UID), ds.Spec.Source.Source
	spec := moverpod.SpecOf(source)
	spec.Revision, spec.AwaitCredentials, spec.AllowedSources = f.revision, f.retry.AwaitCredentials, profile.EndpointBounds(settings, source)
	var pod *corev1.Pod
	if f.probe {
		i := importerOf(ds, sideProbe, f)
		spec.MeasureOnly = true
		i.Spec, i.SecretRef = spec, source.SecretRef
		pod = i.Pod()
		pod.Labels[moverpod.LabelSide] = sideProbe
	} else {
		i := importerOf(ds, "copy", f)
		// The path tells the agent which source the content came from.
		spec.Owner, spec.Path = datasetdir.Owner(uid), fingerprint(source)+"/"
		spec.MaxSize, spec.BandwidthLimit, spec.ManagerCert = f.size, profile.Bandwidth(&settings.Importer.MoverSettings), f.managerCert
		spec.ExpectDigest, spec.RejectVersion = f.record.Pinned.Digest, f.retry.RejectVersion
		i.Spec, i.SecretRef, i.ClaimName = spec, source.SecretRef, datasetdir.StagingName(uid)
		if f.peered {
			pod = i.CopyPod(moverpod.Peering{Secret: datasetdir.PeerName(uid), Claim: datasetdir.PeerName(uid)})
		} else {
			pod = i.Pod()
		}
		pod.Labels[v1alpha1.LabelReplicaGroup] = "dataset-" + uid
		pod.Annotations[v1alpha1.AnnotationDisk] = v1alpha1.DataPool + "=" + strconv.FormatInt(f.need, 10)
	}
	if f.revision != "" {
		pod.Annotations[annotationRevision] = f.revision
	}
	if f.near {
		pod.Annotations[annotationNear] = "true"
	}
	maps.Copy(pod.Spec.NodeSelector, selectorOf(ds))
	return stamp(pod, ds, settings, f)
}

// serverPod has this Dataset's key, whichever's copy it serves, and no credentials for the source.
func serverPod(ds *v1alpha1.Dataset, settings *v1alpha1.ProfileSpec, f podFacts, s service) *corev1.Pod {
	uid := string(ds.UID)
	pod := importerOf(ds, sideServer, f).ServerPod(moverpod.Peering{Secret: datasetdir.PeerName(uid), Claim: datasetdir.PeerName(cmp.Or(s.base, uid))})
	pod.Labels[moverpod.LabelSide] = sideServer
	if s.base != "" {
		pod.Annotations[annotationBase] = s.base
	}
	f.launch = launch{node: s.node}
	return stamp(pod, ds, settings, f)
}
