package simulation

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/agent/heartbeat"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// A machine is what is behind a Node: a kubelet, an agent, and containers that need neither to go on writing.
type machine struct {
	*world
	name string
	// Each fault that holds counts one.
	off, noAPI, noStorage, noKubelet, noAgent, starved int

	skew       time.Duration
	containers []*container
	// Kubelet registers its Node once after each start.
	registered bool
	// backAt is when its clients next try an API server that was away.
	backAt time.Duration
	sync   func()
	signs
}

type container struct {
	pod               *corev1.Pod
	running, stopping bool
}

func newMachine(w *world, name string) *machine {
	m := &machine{world: w, name: name}
	m.sync = w.soon(m.syncPods)
	m.postStatus()
	m.renew(corev1.NamespaceNodeLease, name)
	w.every(10*time.Second, m.postStatus)
	w.after(w.seconds(0, 10), m.kubeletLease)
	w.after(w.seconds(0, 3), m.agentLease)
	return m
}

func (m *machine) connected() bool {
	return m.off == 0 && m.noAPI == 0 && !m.apiDown && m.now() >= m.backAt
}

func (m *machine) reports() bool { return m.connected() && m.noKubelet == 0 }

func (m *machine) node() *corev1.Node { return find[*corev1.Node](m.store, "", m.name) }

// lag is how long a request takes to arrive, from when it is due.
func (m *machine) lag() time.Duration {
	lag := m.between(time.Millisecond, max(m.slowness, 10*time.Millisecond))
	if m.starved > 0 {
		lag += m.seconds(0, 2)
	}
	return lag
}

// kubeletLease renews every 10 seconds and up to 4% more, and backs off for up to 7 after a failure.
func (m *machine) kubeletLease() {
	m.after(m.lag(), func() {
		if !m.reports() {
			m.after(m.seconds(0.2, 7), m.kubeletLease)
			return
		}
		m.renew(corev1.NamespaceNodeLease, m.name)
		m.after(m.seconds(10, 10.4), m.kubeletLease)
	})
}

func (m *machine) agentLease() {
	lag := m.lag()
	if lag > failoverapi.HeartbeatTimeout {
		m.after(failoverapi.HeartbeatTimeout, m.agentLease)
		return
	}
	m.after(lag, func() {
		if !m.connected() || m.noAgent > 0 {
			m.after(time.Second, m.agentLease)
			return
		}
		if slices.ContainsFunc(m.pods(), func(pod *corev1.Pod) bool { return !ended(pod) && heartbeat.Needs(pod) }) {
			m.renew(ownNamespace, failoverapi.HeartbeatName(m.name))
		} else {
			m.dropHeartbeat()
		}
		m.after(failoverapi.HeartbeatInterval-lag, m.agentLease)
	})
}

func (m *machine) dropHeartbeat() {
	if lease := find[*coordinationv1.Lease](m.store, ownNamespace, failoverapi.HeartbeatName(m.name)); lease != nil {
		m.remove(lease, nil)
	}
}

func (m *machine) renew(namespace, name string) {
	m.noteSign(namespace == corev1.NamespaceNodeLease)
	spec := coordinationv1.LeaseSpec{HolderIdentity: &m.name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(time.Now().Add(m.skew)))}
	if lease := find[*coordinationv1.Lease](m.store, namespace, name); lease != nil {
		m.commit(change{before: lease, after: &coordinationv1.Lease{ObjectMeta: lease.ObjectMeta, Spec: spec}})
		return
	}
	check(m.create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}))
}

func (m *machine) pods() (pods []*corev1.Pod) {
	for pod := range all[*corev1.Pod](m.store) {
		if pod.Spec.NodeName == m.name {
			pods = append(pods, pod)
		}
	}
	return pods
}

// postStatus says that the node is Ready, and which volumes it has mounted or is about to.
func (m *machine) postStatus() {
	if !m.reports() {
		return
	}
	m.as("kubelet "+m.name, func() {
		if !m.registered && m.node() == nil {
			check(m.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.name}}))
		}
		m.registered = true
		node := m.node()
		if node == nil {
			return
		}
		users := slices.DeleteFunc(m.pods(), func(pod *corev1.Pod) bool { return ended(pod) || pod.DeletionTimestamp != nil })
		for _, c := range m.containers {
			users = append(users, c.pod)
		}
		var inUse []corev1.UniqueVolumeName
		for _, pod := range users {
			for _, v := range m.volumesOf(pod) {
				if v.attaches() {
					inUse = append(inUse, v.uniqueName())
				}
			}
		}
		slices.Sort(inUse)
		if inUse = slices.Compact(inUse); readiness(node) == corev1.ConditionTrue && slices.Equal(inUse, node.Status.VolumesInUse) {
			return
		}
		// The signs of life are the two Leases. A status counts only where it ends a loss.
		if readiness(node) != corev1.ConditionTrue {
			m.noteSign(true)
		}
		edit(m.store, node, func(node *corev1.Node) {
			if node.Status.VolumesInUse = inUse; readiness(node) != corev1.ConditionTrue {
				node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: stamp(m.skew)}}
			}
		})
	})
	m.sync()
}

func (m *machine) syncPods() {
	if !m.reports() {
		return
	}
	for _, c := range m.containers {
		if pod, _ := m.latest(c.pod).(*corev1.Pod); !c.stopping && (pod == nil || pod.DeletionTimestamp != nil || ended(pod)) {
			c.stopping = true
			// A pod that is deleted by force may still get its own grace period, if that had begun.
			m.after(m.seconds(0.1, pick(m.loop, 2, float64(*c.pod.Spec.TerminationGracePeriodSeconds))), func() { m.exit(c) })
		}
	}
	m.as("kubelet "+m.name, func() {
		for _, pod := range m.pods() {
			m.syncPod(pod)
		}
	})
}

func (m *machine) syncPod(pod *corev1.Pod) {
	at := slices.IndexFunc(m.containers, func(c *container) bool { return c.pod.UID == pod.UID })
	switch {
	case at >= 0:
		if c := m.containers[at]; c.running && !c.stopping && pod.Status.Phase != corev1.PodRunning {
			edit(m.store, pod, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning })
		}
	case pod.DeletionTimestamp != nil || ended(pod):
		if !ended(pod) {
			edit(m.store, pod, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
		} else if pod.DeletionTimestamp != nil {
			m.remove(pod, new(int64(0)))
		}
	default:
		m.start(pod)
	}
}

// start mounts a pod's volumes. Its container then comes up with no further word from the API server.
func (m *machine) start(pod *corev1.Pod) {
	node := m.node()
	if node == nil || m.noStorage > 0 {
		return
	}
	for _, v := range m.volumesOf(pod) {
		if v.attaches() && !slices.Contains(node.Status.VolumesInUse, v.uniqueName()) {
			m.after(0, m.postStatus)
			return
		}
		if v.attaches() && !m.isAttached(v, m.name) {
			return
		}
	}
	c := &container{pod: pod}
	m.containers = append(m.containers, c)
	m.after(m.seconds(0.3, m.startTime), func() {
		if slices.Contains(m.containers, c) {
			c.running = true
			m.log("machine "+m.name, "%s starts to write", podName(pod))
			m.checkWriters()
			m.sync()
		}
	})
}

func (m *machine) exit(c *container) {
	if at := slices.Index(m.containers, c); at >= 0 {
		m.containers = slices.Delete(m.containers, at, at+1)
		m.log("machine "+m.name, "%s has stopped", podName(c.pod))
		m.after(m.seconds(0.1, 1), m.postStatus)
		m.sync()
	}
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	if node == nil || len(node.Status.Conditions) == 0 {
		return ""
	}
	return node.Status.Conditions[0].Status
}
