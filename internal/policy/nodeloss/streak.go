package nodeloss

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// A streak is forgotten once it has been quiet for so long beyond its pause.
const quietTime = time.Hour

// isRepeat reports whether a pod came after its workload's latest loss. Replicas that
// were there before are no repeat. Both times are the control plane's, unless the node was only silent.
func isRepeat(past failoverapi.Streak, pod *corev1.Pod) bool {
	return past.Count > 0 && pod.CreationTimestamp.Unix() > past.LostAt
}

// Extend returns a workload's streak once its pod has been failed over from the node.
func Extend(past failoverapi.Streak, pod *corev1.Pod, node Status, now time.Time) failoverapi.Streak {
	if node.Silent {
		node.LostAt = node.LastSign.Unix()
	}
	if past.Count == 0 || isRepeat(past, pod) {
		past.Count++
	}
	return failoverapi.Streak{Count: past.Count, Last: now, LostAt: max(past.LostAt, node.LostAt)}
}

// IsOver reports whether a streak no longer counts.
func (l *Limits) IsOver(s failoverapi.Streak, now time.Time) bool {
	return now.Sub(s.Last) > l.Backoff.Delay(s.Count)+quietTime
}
