package nodeloss

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

const (
	// PulseInterval is how often a manager sends its pulse, and PulseTimeout how long that may
	// take. It is less than an agent allows, so a slow API server fails the pulse first.
	PulseInterval, PulseTimeout = time.Second, 2 * time.Second
	// maxPulseGap is shorter than any outage that could make a heartbeat go missing.
	maxPulseGap = 5 * time.Second
	keptPulses  = 64

	// heartbeatMissing is the least silence of an agent that counts.
	heartbeatMissing = 3 * failoverapi.HeartbeatInterval
	// apart is how long after an agent's last heartbeat kubelet may seem to renew, if the two stopped together.
	apart = failoverapi.HeartbeatInterval + PulseInterval + PulseTimeout + time.Second
	// kubeletSlack is how late kubelet's renewal may be.
	kubeletSlack = 2 * time.Second

	// While other nodes have yet to be heard from, they are counted so often, and with the brake on less often.
	recountAfter, recountBrakedAfter = 500 * time.Millisecond, 5 * time.Second
)

// A Renewal is what counts of kubelet's Lease. It is zero for a node that has none.
type Renewal struct {
	Version string
	// Within is how soon the next is due, at the latest.
	Within time.Duration
}

// RenewalOf leaves out the Lease's timestamps, which are by the node's clock.
func RenewalOf(lease *coordinationv1.Lease) Renewal {
	// Kubelet renews after a quarter of the duration, and adds up to 4%.
	period := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 40)) * time.Second / 4
	return Renewal{lease.ResourceVersion, period + period/25 + kubeletSlack}
}

// Silence is what a node's two signs of life say at one moment.
type Silence struct {
	// Heartbeat is the version of the agent's Lease, or empty.
	Heartbeat string
	Kubelet   Renewal
	// LastBeat is when that version was first seen, and LastSign the later of that and kubelet's renewal.
	LastBeat, LastSign time.Time
	// Missing is when both signs count as missing. It is zero unless the agent was seen to beat
	// until kubelet's last renewal, as otherwise the node is down to one sign.
	Missing time.Time
	// Silent is set once that time has come, for a node that is not yet unreachable. The rest is for such a node.
	Silent bool
	// Steady is since when the manager's pulse has got through, with the brake off.
	Steady time.Time
	// Unheard counts the nodes that have given no sign since this one fell silent, itself too.
	Unheard int
	// Counted is set once every other node has had the time to give one.
	Counted bool
}

type sign struct {
	version string
	at      time.Time
}

type signsOfNode struct {
	agent, kubelet sign
	// beats is set once the agent has been seen to renew, and told once Overdue has returned the node.
	beats, told bool
}

type pulse struct {
	version    string
	sent, done time.Time
}

// Signs times the signs of life of the nodes that have a heartbeat, by the caller's clock alone.
//
// Kubelets' Leases are not watched. All Leases draw their versions from one sequence, so the
// manager's own pulses show afterwards when another was written. It is not safe for concurrent use.
type Signs struct {
	byNode map[string]*signsOfNode
	pulses []pulse
	steady time.Time
}

// NewSigns knows of none.
func NewSigns() *Signs { return &Signs{byNode: map[string]*signsOfNode{}} }

// List takes the versions of all heartbeats, by node. One that is new here may be of any age.
func (s *Signs) List(versions map[string]string, now time.Time) {
	for node := range s.byNode {
		if versions[node] == "" {
			delete(s.byNode, node)
		}
	}
	for node, version := range versions {
		s.Read(node, version, now)
	}
}

// Read notes a node's heartbeat as it was found. The version is empty if there is none.
func (s *Signs) Read(node, version string, now time.Time) {
	switch known := s.byNode[node]; {
	case version == "":
		delete(s.byNode, node)
	case known == nil:
		s.byNode[node] = &signsOfNode{agent: sign{version, now}}
	case known.agent.version != version:
		s.Beat(node, version, now)
	}
}

// Beat notes a heartbeat that has just been written.
func (s *Signs) Beat(node, version string, now time.Time) {
	if s.byNode[node] == nil {
		s.byNode[node] = &signsOfNode{}
	}
	known := s.byNode[node]
	known.agent, known.beats, known.told = sign{version, now}, true, false
}

// Any reports whether a node has a heartbeat.
func (s *Signs) Any() bool { return len(s.byNode) > 0 }

// Overdue returns the nodes whose heartbeat has gone missing since the last call, sorted.
func (s *Signs) Overdue(now time.Time) []string {
	var nodes []string
	for node, known := range s.byNode {
		// A call early, so that the look at the node can be timed exactly.
		if known.beats && !known.told && now.Sub(known.agent.at) >= heartbeatMissing-PulseInterval {
			nodes, known.told = append(nodes, node), true
		}
	}
	slices.Sort(nodes)
	return nodes
}

// Doubts reports whether Overdue has returned the node since its last heartbeat.
func (s *Signs) Doubts(node string) bool { return s.byNode[node] != nil && s.byNode[node].told }

// Pulse notes that the manager's own Lease was written, with that version, between the two times.
func (s *Signs) Pulse(version string, sent, done time.Time) {
	if done.Sub(sent) > PulseTimeout {
		return
	}
	// A restore of etcd turns versions back.
	if n := len(s.pulses); n > 0 && !isNewer(version, s.pulses[n-1].version) {
		s.pulses = nil
	}
	s.steady = s.Steady(done)
	s.pulses = append(s.pulses[max(0, len(s.pulses)+1-keptPulses):], pulse{version, sent, done})
}

// Steady is as in Silence. It is now while the pulse does not get through.
func (s *Signs) Steady(now time.Time) time.Time {
	if n := len(s.pulses); n == 0 || now.Sub(s.pulses[n-1].done) > maxPulseGap {
		return later(s.steady, now)
	}
	return s.steady
}

// Silence takes the node's kubelet's Lease, as it has just been read.
func (s *Signs) Silence(name string, node Node, kubelet Renewal, now time.Time) Silence {
	silence, known := Silence{Kubelet: kubelet}, s.byNode[name]
	if known == nil {
		return silence
	}
	if known.kubelet.version != kubelet.Version {
		known.kubelet = sign{kubelet.Version, now}
	}
	if i := slices.IndexFunc(s.pulses, func(p pulse) bool { return isNewer(p.version, kubelet.Version) }); i >= 0 && s.pulses[i].done.Before(known.kubelet.at) {
		known.kubelet.at = s.pulses[i].done
	}
	silence.Heartbeat, silence.LastBeat, silence.LastSign = known.agent.version, known.agent.at, later(known.agent.at, known.kubelet.at)
	if known.beats && kubelet.Version != "" && known.kubelet.at.Sub(known.agent.at) <= apart {
		silence.Missing = later(known.agent.at.Add(heartbeatMissing), known.kubelet.at.Add(kubelet.Within))
		silence.Silent, silence.Steady = !now.Before(silence.Missing) && !node.Unreachable(), s.Steady(now)
	}
	return silence
}

// Count completes the Silence of a silent node. kubelets has the version of each one's Lease.
//
// Kubernetes will take most of a minute to say how many nodes are lost. So the brake asks
// the reverse: that all but the allowed number have been heard from since this one was due.
func (s *Signs) Count(silence Silence, nodes *Nodes, kubelets map[string]string, now time.Time) Silence {
	var since pulse
	for _, p := range s.pulses {
		hadTime := now.Sub(p.sent) >= silence.Kubelet.Within
		if p.sent.Sub(silence.LastBeat) >= failoverapi.HeartbeatInterval && (since.version == "" || hadTime) {
			since, silence.Counted = p, hadTime
		}
	}
	for name, node := range nodes.byName {
		heard := kubelets[name] == "" || isNewer(kubelets[name], since.version) || s.byNode[name] != nil && isNewer(s.byNode[name].agent.version, since.version)
		if node.inService() && (node.Unreachable() || !heard) {
			silence.Unheard++
		}
	}
	if silence.Counted && silence.Unheard > nodes.Status("").Allowed {
		// For all that is known, the brake is on until the next count.
		s.steady = now.Add(recountBrakedAfter)
	}
	silence.Steady = s.Steady(now)
	return silence
}

// isNewer is false if either version is missing or malformed.
func isNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
