// Package statusapi is the protocol by which the manager asks a running mover:
// JSON over HTTP/1.1 and TLS 1.3, at the pod's address.
//
// The manager proves that it has the key of a certificate in the pod's spec.
// The mover proves nothing. It gives its pod's UID as the common name of a
// self-signed certificate, which keeps requests from a mover that has inherited
// the address, but not from a pod that lies. Its answers are a tenant's.
//
// Movers outlive upgrades of the manager, so none of these values may change.
package statusapi

const (
	// Port is where a mover listens in its pod, and ListenAddress says so to the mover.
	Port          = "9180"
	ListenAddress = ":" + Port
	// PodUIDVariable is the environment variable that tells a mover its pod's UID.
	PodUIDVariable = "KUBESTOW_POD_UID"
	// ProgressPath answers a GET with the mover's progress.
	ProgressPath = "/v1/progress"
	// MaxBodyBytes bounds requests and answers.
	MaxBodyBytes = 16 << 10
)
