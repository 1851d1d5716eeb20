// Package fencing decides whether a pod can be started elsewhere while its lost
// node may still be running it. The webhook, the failover controller and the CLI
// all ask here.
package fencing

import (
	"fmt"
	"slices"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Class says what a lost node can still do to a volume.
type Class string

// The classes.
const (
	// Harmless is for a volume that is private, read-only or made for many writers.
	Harmless Class = "Harmless"
	// Fenced is for a volume whose storage refuses a lost node's writes.
	Fenced Class = "Fenced"
	// Pinned is for a volume that only one node can reach.
	Pinned Class = "Pinned"
	// Unfenced is for a volume that a lost node may go on writing.
	Unfenced Class = "Unfenced"
)

// Volume is one of a pod's volumes, classified.
type Volume struct {
	Name   string `json:"name"`
	Class  Class  `json:"class"`
	Reason string `json:"reason"`

	// Claim is the name of the volume's claim, if it has one and the name is known.
	Claim string `json:"-"`
	// PersistentVolume is the name of the volume that the claim is bound to.
	PersistentVolume string `json:"-"`
	// Driver is the CSI driver that serves the volume, also after migration.
	Driver string `json:"-"`
	// Binding says whether the class is only what a claim promises.
	Binding Binding `json:"-"`
}

// Binding says when a pod's claim gets its storage.
type Binding int

// The bindings.
const (
	// Settled is for a claim that has it, and for any other volume.
	Settled Binding = iota
	// BindsFirst is for a claim that is missing, or without whose storage no pod is scheduled.
	BindsFirst
	// BindsWithPod is for a claim that gets it as its first pod is scheduled.
	BindsWithPod
)

// Verdicts are all the verdicts, from the gravest. A pod has the first that fits.
var Verdicts = []v1alpha1.Verdict{
	v1alpha1.VerdictMixed, v1alpha1.VerdictUnfenced, v1alpha1.VerdictPinned, v1alpha1.VerdictSafe, v1alpha1.VerdictStateless,
}

// Action is what becomes of a pod when its node is lost.
type Action string

// The actions.
const (
	FailOver          Action = "FailOver"
	Hold              Action = "Hold"
	LeaveAlone        Action = "LeaveAlone"
	LeaveToKubernetes Action = "LeaveToKubernetes"
)

// Result is a pod's verdict and what led to it.
type Result struct {
	Verdict v1alpha1.Verdict
	Action  Action
	// Volumes are in the order of the pod's spec.
	Volumes []Volume
}

// Held reports whether the pod is kept on a lost node. A nil Result is that of a pod that is not selected.
func (r *Result) Held() bool { return r != nil && r.Action == Hold }

// Of returns the volumes of a class.
func (r Result) Of(class Class) []Volume {
	return slices.DeleteFunc(slices.Clone(r.Volumes), func(v Volume) bool { return v.Class != class })
}

// Blamed returns the volumes that decided the verdict.
func (r Result) Blamed() []Volume {
	switch r.Verdict {
	case v1alpha1.VerdictMixed, v1alpha1.VerdictUnfenced:
		return r.Of(Unfenced)
	case v1alpha1.VerdictPinned:
		return r.Of(Pinned)
	default:
		return r.Of(Fenced)
	}
}

// maxDescribed keeps a message short enough for a warning or an event.
const maxDescribed = 5

// Describe lists the first few volumes with their reasons, for a message.
func Describe(volumes []Volume) string {
	parts := make([]string, min(len(volumes), maxDescribed))
	for i := range parts {
		parts[i] = volumes[i].Name + " (" + volumes[i].Reason + ")"
	}
	text := strings.Join(parts, ", ")
	if more := len(volumes) - len(parts); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func conclude(volumes []Volume, evictMixed bool) Result {
	has := func(class Class) bool {
		return slices.ContainsFunc(volumes, func(v Volume) bool { return v.Class == class })
	}
	switch {
	case has(Unfenced) && has(Fenced) && evictMixed && !has(Pinned):
		return Result{v1alpha1.VerdictMixed, FailOver, volumes}
	case has(Unfenced) && has(Fenced):
		return Result{v1alpha1.VerdictMixed, Hold, volumes}
	case has(Unfenced):
		return Result{v1alpha1.VerdictUnfenced, Hold, volumes}
	case has(Pinned):
		return Result{v1alpha1.VerdictPinned, LeaveAlone, volumes}
	case has(Fenced):
		return Result{v1alpha1.VerdictSafe, FailOver, volumes}
	default:
		return Result{v1alpha1.VerdictStateless, LeaveToKubernetes, volumes}
	}
}
