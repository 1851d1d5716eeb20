// Package binding decides where a mover may run when its node will decide where
// a claim's volume is: on a node where the claim's consumer can run too.
package binding

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// A Namespace is all that it has of these kinds.
type Namespace struct {
	Claims       []corev1.PersistentVolumeClaim
	Pods         []corev1.Pod
	StatefulSets []appsv1.StatefulSet
}

// A Consumer is the pod that will use a claim, among the others of its namespace.
type Consumer struct {
	pod *corev1.Pod
	// claim is the one to be bound.
	claim  string
	claims map[string]*corev1.PersistentVolumeClaim
	// others are no movers. Some do not exist yet.
	others []*corev1.Pod
	// unplaced are the movers that have no node yet.
	unplaced []*corev1.Pod
}

// numbered matches the name that a StatefulSet gives to a claim.
var numbered = regexp.MustCompile(`^(.+)-(0|[1-9][0-9]{0,8})$`)

// ConsumerOf returns the pod that names the claim, or else the one that a
// StatefulSet will make for it. Failing both, known is false, and the result is a
// guess from the names of the claims, or nil.
func ConsumerOf(claim string, ns Namespace) (c *Consumer, known bool) {
	c = &Consumer{claim: claim, claims: map[string]*corev1.PersistentVolumeClaim{}}
	for i := range ns.Claims {
		c.claims[ns.Claims[i].Name] = &ns.Claims[i]
	}
	var pods []*corev1.Pod
	for i := range ns.Pods {
		switch pod := &ns.Pods[i]; {
		case fencing.HasEnded(pod) || pod.DeletionTimestamp != nil:
		case pod.Labels[moverpod.LabelKind] == "":
			pods = append(pods, pod)
		case pod.Spec.NodeName == "":
			c.unplaced = append(c.unplaced, pod)
		}
	}
	for i := range ns.StatefulSets {
		pods = append(pods, c.futurePods(&ns.StatefulSets[i], pods)...)
	}
	uses := func(pod *corev1.Pod) bool { return slices.Contains(claims.OfPod(pod), claim) }
	if known = slices.ContainsFunc(pods, uses); !known {
		if pods = c.likelyPods(); len(pods) < 2 || !slices.ContainsFunc(pods, uses) {
			return nil, false
		}
	}
	c.pod = pods[slices.IndexFunc(pods, uses)]
	c.others = slices.DeleteFunc(pods, uses)
	return c, known
}

// Application is what the consumer declares about its use of the claim.
func (c *Consumer) Application() moverpod.Application { return moverpod.ApplicationOf(c.pod, c.claim) }

// futurePods are those of the set that have a claim already, and no pod. Claims
// past its replicas count only for another of their kind: it may never grow again.
func (c *Consumer) futurePods(set *appsv1.StatefulSet, existing []*corev1.Pod) (pods []*corev1.Pod) {
	ordinalOf := func(claim string) (int, bool) {
		parts := numbered.FindStringSubmatch(claim)
		if parts == nil || !slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name+"-"+set.Name == parts[1] }) {
			return 0, false
		}
		ordinal, err := strconv.Atoi(parts[2])
		return ordinal, err == nil
	}
	end := int(ptr.Deref(set.Spec.Replicas, 1)) + int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	own, _ := ordinalOf(c.claim)
	names := map[string]bool{}
	for claim := range c.claims {
		if ordinal, ok := ordinalOf(claim); ok && (ordinal < end || own >= end) {
			names[set.Name+"-"+strconv.Itoa(ordinal)] = true
		}
	}
	for _, pod := range existing {
		delete(names, pod.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		template := set.Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Name, pod.Namespace = name, set.Namespace
		for _, t := range set.Spec.VolumeClaimTemplates {
			volume := volumeOf(t.Name + "-" + name)
			volume.Name = t.Name
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
		pods = append(pods, pod)
	}
	return pods
}

// likelyPods takes claims whose names differ only in a last number for those of a
// StatefulSet that is yet to be made, and whose replicas will want to be apart.
func (c *Consumer) likelyPods() (pods []*corev1.Pod) {
	own := numbered.FindStringSubmatch(c.claim)
	for name := range c.claims {
		if parts := numbered.FindStringSubmatch(name); own != nil && parts != nil && parts[1] == own[1] {
			pods = append(pods, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      map[string]string{v1alpha1.LabelReplicaGroup: "likely"},
					Annotations: map[string]string{v1alpha1.AnnotationSpread: "Preferred", v1alpha1.AnnotationSpreadBy: corev1.LabelTopologyZone},
				},
				Spec: corev1.PodSpec{Volumes: []corev1.Volume{volumeOf(name)}},
			})
		}
	}
	return pods
}

func volumeOf(claim string) corev1.Volume {
	return corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

// Awaited returns a mover that has to get its node first, since that bears on
// where this consumer can run. Without turns, two would pick the same free node.
func (c *Consumer) Awaited() *corev1.Pod {
	bearing := claims.OfPod(c.pod)
	rules := rulesOf(c.pod)
	for _, other := range c.others {
		if slices.ContainsFunc(rules, func(r rule) bool { return r.counts(other) }) {
			bearing = append(bearing, claims.OfPod(other)...)
		}
	}
	for _, mover := range c.unplaced {
		for _, name := range claims.OfPod(mover) {
			if claim := c.claims[name]; name != c.claim && claim != nil && claim.Spec.VolumeName == "" && slices.Contains(bearing, name) {
				return mover
			}
		}
	}
	return nil
}
