package simulation

import (
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

// Kubernetes' defaults.
const (
	nodeMonitorPeriod = 5 * time.Second
	nodeGracePeriod   = 50 * time.Second
	podGCPeriod       = 20 * time.Second
	podGCQuarantine   = 40 * time.Second
)

// A controlPlane is the node lifecycle, taint eviction and pod garbage collection controllers, and a scheduler.
type controlPlane struct {
	*world
	// probes have when each node's Lease or readiness was last seen to change.
	probes map[types.UID]probe
	// evictAt is for the pods that tolerate a taint for a time, and missingSince for Nodes that pods name.
	evictAt      map[types.UID]time.Duration
	missingSince map[string]time.Duration
	binding      map[types.UID]bool
}

type probe struct {
	lease string
	ready corev1.ConditionStatus
	at    time.Duration
}

func newControlPlane(w *world) *controlPlane {
	c := &controlPlane{world: w, probes: map[types.UID]probe{}, evictAt: map[types.UID]time.Duration{}, missingSince: map[string]time.Duration{}, binding: map[types.UID]bool{}}
	w.every(nodeMonitorPeriod, w.controller("lifecycle", c.monitorNodes))
	w.every(nodeMonitorPeriod, w.controller("eviction", c.evict))
	w.every(podGCPeriod, w.controller("pod GC", c.collectPods))
	w.onChange("eviction", c.evict)
	w.onChange("scheduler", c.schedule)
	return c
}

func (c *controlPlane) monitorNodes() {
	var anyReady bool
	for node := range all[*corev1.Node](c.store) {
		seen := probe{ready: readiness(node), at: c.now()}
		if lease := find[*coordinationv1.Lease](c.store, corev1.NamespaceNodeLease, node.Name); lease != nil {
			seen.lease = lease.ResourceVersion
		}
		last, known := c.probes[node.UID]
		if !known || last.lease != seen.lease || seen.ready == corev1.ConditionTrue && last.ready != seen.ready {
			last = seen
		}
		if c.now()-last.at > nodeGracePeriod && last.ready == corev1.ConditionTrue {
			last.ready = corev1.ConditionUnknown
			edit(c.store, node, func(node *corev1.Node) {
				node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: stamp(0)}}
			})
		}
		c.probes[node.UID], anyReady = last, anyReady || last.ready == corev1.ConditionTrue
	}
	for node := range all[*corev1.Node](c.store) {
		lost := readiness(node) == corev1.ConditionUnknown
		c.setTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule, lost)
		// With no node Ready, Kubernetes evicts nothing.
		c.setTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute, lost && anyReady)
	}
}

func (w *world) setTaint(node *corev1.Node, key string, effect corev1.TaintEffect, wanted bool) {
	taint := corev1.Taint{Key: key, Effect: effect}
	same := func(t corev1.Taint) bool { return t.MatchTaint(&taint) }
	if node != nil && slices.ContainsFunc(node.Spec.Taints, same) != wanted {
		edit(w.store, node, func(node *corev1.Node) {
			if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, same); wanted {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		})
	}
}

func outOfService(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// toleration returns the first that matches, or nil.
func toleration(pod *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for i := range pod.Spec.Tolerations {
		if t := &pod.Spec.Tolerations[i]; t.ToleratesTaint(klog.Logger{}, &taint, false) {
			return t
		}
	}
	return nil
}

func (c *controlPlane) evict() {
	const never = 1000 * time.Hour
	for pod := range all[*corev1.Pod](c.store) {
		node, patience := find[*corev1.Node](c.store, "", pod.Spec.NodeName), never
		if node == nil || pod.DeletionTimestamp != nil {
			continue
		}
		for _, taint := range node.Spec.Taints {
			if taint.Effect != corev1.TaintEffectNoExecute {
				continue
			}
			if t := toleration(pod, taint); t == nil {
				patience = 0
			} else if t.TolerationSeconds != nil {
				patience = min(patience, time.Duration(*t.TolerationSeconds)*time.Second)
			}
		}
		at, due := c.evictAt[pod.UID]
		switch {
		case patience == never:
			delete(c.evictAt, pod.UID)
		case patience == 0 || due && c.now() >= at:
			if patience > 0 {
				c.checkEviction(pod)
			}
			c.remove(pod, nil)
		case !due:
			c.evictAt[pod.UID] = c.now() + patience
		}
	}
}

// collectPods gives pods the phase Failed with no word from their kubelet, and deletes them by force.
func (c *controlPlane) collectPods() {
	for _, m := range c.machines {
		if m.node() != nil {
			delete(c.missingSince, m.name)
		} else if _, known := c.missingSince[m.name]; !known {
			c.missingSince[m.name] = c.now()
		}
	}
	for pod := range all[*corev1.Pod](c.store) {
		node := find[*corev1.Node](c.store, "", pod.Spec.NodeName)
		since, missing := c.missingSince[pod.Spec.NodeName]
		orphaned := missing && c.now()-since >= podGCQuarantine
		if !orphaned && (pod.DeletionTimestamp == nil || pod.Spec.NodeName != "" && (!outOfService(node) || readiness(node) == corev1.ConditionTrue)) {
			continue
		}
		if !ended(pod) {
			// The chart knows this status by the condition, which only an orphan gets.
			if orphaned && !c.guard(admissionv1.AdmissionRequest{Operation: admissionv1.Update, SubResource: "status"}, pod) {
				continue
			}
			edit(c.store, pod, func(pod *corev1.Pod) {
				if pod.Status.Phase = corev1.PodFailed; orphaned {
					pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "DeletionByPodGC"})
				}
			})
		}
		c.forceDelete(pod)
	}
}

// schedule chooses among the nodes as they are, and binds a moment later.
func (c *controlPlane) schedule() {
	for pod := range all[*corev1.Pod](c.store) {
		if pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 || pod.DeletionTimestamp != nil || c.binding[pod.UID] || !c.bindClaims(pod) {
			continue
		}
		var fit []string
		for node := range all[*corev1.Node](c.store) {
			if !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return toleration(pod, t) == nil }) {
				fit = append(fit, node.Name)
			}
		}
		if len(fit) == 0 {
			continue
		}
		chosen := pick(c.loop, fit...)
		c.binding[pod.UID] = true
		c.after(c.seconds(0.005, 0.1), func() {
			delete(c.binding, pod.UID)
			if latest := c.latest(pod); latest != nil && latest.GetDeletionTimestamp() == nil {
				c.controller("scheduler", func() {
					edit(c.store, pod, func(pod *corev1.Pod) {
						pod.Spec.NodeName, pod.Status.Conditions = chosen, []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
					})
				})()
			}
		})
	}
}
