// Package transfer gives Imports, Datasets and Syncs one shape, and words their progress and their waits.
package transfer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
)

// A Kind is a kind that moves bytes.
type Kind string

const (
	Import  Kind = "Import"
	Dataset Kind = "Dataset"
	Sync    Kind = "Sync"
)

var Kinds = []Kind{Import, Dataset, Sync}

func (k Kind) Singular() string { return strings.ToLower(string(k)) }
func (k Kind) Resource() string { return k.Singular() + "s" }

type State string

const (
	Ready State = "Ready"
	// Working needs only time.
	Working  State = "Working"
	Waiting  State = "Waiting"
	Retrying State = "Retrying"
	// Stalled needs a person.
	Stalled   State = "Stalled"
	Suspended State = "Suspended"
	Deleting  State = "Deleting"
	// Unknown has no status for its present spec.
	Unknown State = "Unknown"
)

// The reasons of a Dataset that reads another's copies, and waits.
const (
	ReasonNotShared     = "NotShared"
	ReasonOwnerNotReady = "OwnerNotReady"
)

// workingReasons are those of the controllers under which work goes on.
var workingReasons = []string{"Starting", "Importing", "Copying", "FirstPass", "ProgressUnknown"}

// A Status is how an Import, a Dataset or a Sync stands. Its JSON is a public format.
type Status struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message,omitempty"`

	// Progress is for people.
	Progress   string  `json:"progress,omitempty"`
	BytesDone  int64   `json:"bytesDone"`
	BytesTotal int64   `json:"bytesTotal,omitempty"`
	Rate       *Rate   `json:"rate,omitempty"`
	Copies     *Copies `json:"copies,omitempty"`

	Attempts      int32        `json:"attempts,omitempty"`
	NextRetryTime *metav1.Time `json:"nextRetryTime,omitempty"`

	Passes          int64        `json:"passes,omitempty"`
	LastPassTime    *metav1.Time `json:"lastPassTime,omitempty"`
	LagSeconds      *float64     `json:"lagSeconds,omitempty"`
	SnapshotProblem string       `json:"snapshotProblem,omitempty"`

	UID types.UID `json:"-"`
	// Measured is when BytesDone took its value.
	Measured time.Time `json:"-"`
	// Since is when it was deleted, or else when it last became or ceased to be ready.
	Since time.Time `json:"-"`
}

type Rate struct {
	BytesPerSecond int64 `json:"bytesPerSecond"`
	// Average is set for a rate since the mover started, and not between the last two reports.
	Average bool `json:"average,omitempty"`
}

type Copies struct {
	Ready  int32 `json:"ready"`
	Wanted int32 `json:"wanted"`
	// Nodes has the copies that the Dataset's status lists.
	Nodes []v1alpha1.DatasetCopy `json:"nodes,omitempty"`
}

// Title is KIND/NAME, as kubectl takes it.
func (t *Status) Title() string { return t.Kind.Singular() + "/" + t.Name }

// Moving reports whether bytes may be flowing.
func (t *Status) Moving() bool {
	switch t.State {
	case Ready:
		return t.Kind == Sync && t.LagSeconds != nil
	case Waiting:
		// Some copies can be under way while others have no node.
		return t.Kind == Dataset && t.Progress != ""
	}
	return t.State == Working
}

// Compare orders by namespace, kind and name.
func Compare(a, b *Status) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(slices.Index(Kinds, a.Kind), slices.Index(Kinds, b.Kind)), cmp.Compare(a.Name, b.Name))
}

// StatusOf returns nil for an object of any other kind.
func StatusOf(object runtime.Object) *Status {
	switch o := object.(type) {
	case *v1alpha1.Import:
		s := &o.Status
		t := newStatus(Import, o, &s.ReconcileStatus, s.NextRetryTime)
		t.Progress, t.BytesDone, t.BytesTotal, t.Attempts = s.Progress, s.BytesDone, s.BytesTotal, s.Attempts
		return t
	case *v1alpha1.Dataset:
		s := &o.Status
		t := newStatus(Dataset, o, &s.ReconcileStatus, s.NextRetryTime)
		t.Progress, t.Attempts = s.Progress, s.Attempts
		if len(s.Conditions) > 0 {
			t.Copies = &Copies{s.ReadyReplicas, s.Replicas, s.Copies}
		}
		for _, c := range s.Copies {
			t.BytesDone += c.Bytes
		}
		return t
	case *v1alpha1.Sync:
		s := &o.Status
		t := newStatus(Sync, o, &s.ReconcileStatus, s.NextRetryTime)
		t.BytesDone, t.Passes, t.LastPassTime = s.BytesSent, s.Passes, s.LastPassTime
		if s.Lag != nil {
			t.LagSeconds = new(s.Lag.Seconds())
		}
		if c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionSnapshotted); c != nil && c.Status != metav1.ConditionTrue {
			t.SnapshotProblem = c.Reason + ": " + c.Message
		}
		if o.Spec.Suspend && t.State == Waiting {
			t.State = Suspended
		}
		return t
	}
	return nil
}

func newStatus(kind Kind, object metav1.Object, status *v1alpha1.ReconcileStatus, nextRetry *metav1.Time) *Status {
	t := &Status{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), NextRetryTime: nextRetry,
		UID: object.GetUID(), Measured: cluster.WrittenAt(object, "status", time.Time{}),
	}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready != nil {
		t.Reason, t.Message, t.Since = ready.Reason, ready.Message, ready.LastTransitionTime.Time
	}
	switch {
	case object.GetDeletionTimestamp() != nil:
		t.State, t.Since = Deleting, object.GetDeletionTimestamp().Time
	case ready == nil || status.ObservedGeneration < object.GetGeneration():
		t.State, t.Reason, t.Message = Unknown, "", "the manager has not reported on this spec; if that lasts, run kubectl stow doctor"
	case ready.Status == metav1.ConditionTrue:
		t.State = Ready
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		t.State = Stalled
	case nextRetry != nil:
		t.State = Retrying
	case slices.Contains(workingReasons, ready.Reason):
		t.State = Working
	default:
		t.State = Waiting
	}
	return t
}
