package sidecarapi

import (
	"fmt"
	"time"
)

const stampFormat = "v1 %s %d %s"

// Stamp is what the controller writes on a pod template to roll it. It selects
// no sidecar, so a tool that drops it or brings an old one back changes no pod's containers.
type Stamp struct {
	// Goal is a digest of the sidecars that the rollout is to give the pods.
	Goal string
	// Repairs counts the rollouts to that goal before this one.
	Repairs int
	At      time.Time
}

// String is the value of AnnotationRollout.
func (s Stamp) String() string {
	return fmt.Sprintf(stampFormat, s.Goal, s.Repairs, s.At.UTC().Format(time.RFC3339))
}

// ParseStamp returns zero for anything but a stamp.
func ParseStamp(value string) Stamp {
	var s Stamp
	var at string
	_, err := fmt.Sscanf(value, stampFormat, &s.Goal, &s.Repairs, &at)
	if err == nil {
		s.At, err = time.Parse(time.RFC3339, at)
	}
	if err != nil || s.Repairs < 0 {
		return Stamp{}
	}
	return s
}
