// Package podintent reads what a pod asks of KubeStow: its role, its replica
// group and its disk need. The scheduler, the agent and the webhook all read pods
// through it, so what is admitted is what is understood.
//
// The parsers run in scheduling cycles. They allocate nothing for a pod that
// asks for nothing.
package podintent
