package failoverapi

import (
	"strings"
	"time"
)

const (
	// heartbeatPrefix and a node's name give that of its heartbeat, a Lease in KubeStow's
	// namespace. The chart's admission policy has it too.
	heartbeatPrefix = "stow-agent-"
	// HeartbeatInterval is how often an agent renews it, while its node has a Safe pod.
	HeartbeatInterval = 3 * time.Second
	// HeartbeatTimeout is how long the agent gives the API server for that.
	HeartbeatTimeout = 2500 * time.Millisecond

	// PulseName is the Lease that each manager renews to see that heartbeats can get through.
	PulseName = "stow-manager-pulse"

	// TaintSilent keeps pods off a node that has fallen silent, until Kubernetes finds it
	// unreachable. Its value is the version of kubelet's Lease, so that it ends with the next
	// renewal, also one that no manager saw. The chart's admission policies name it too.
	TaintSilent = "failover.kubestow.io/silent"
)

// HeartbeatName is that of a node's heartbeat.
func HeartbeatName(node string) string { return heartbeatPrefix + node }

// NodeOfHeartbeat reports false for the name of any other Lease.
func NodeOfHeartbeat(lease string) (string, bool) { return strings.CutPrefix(lease, heartbeatPrefix) }
