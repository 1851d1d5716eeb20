package promises

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/overrun"
)

// A report is what is kept of a NodeDisk.
type report struct {
	sequence int64
	// disk is nil unless the report is worth a look.
	disk *v1alpha1.NodeDisk
	// receivedAt is zero for one that was listed, as its agent may have stopped long ago.
	receivedAt time.Time
}

func reportOf(disk *v1alpha1.NodeDisk, _ report) report {
	r := report{sequence: disk.Status.Sequence}
	if overrun.WorthALook(&disk.Status) {
		r.disk = &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: disk.Name}, Status: disk.Status}
	}
	return r
}

// A history is what the last look at a node left.
type history struct {
	memory overrun.Memory
	told   told
}

// nodes has those that are near a margin. It is a watch.Observer.
type nodes struct {
	changed func(types.NamespacedName)

	mu        sync.Mutex
	reports   map[string]report
	histories map[string]history
}

func newNodes() *nodes { return &nodes{reports: map[string]report{}, histories: map[string]history{}} }

func (n *nodes) Replace(listed watch.Items[report], _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for name := range n.reports {
		n.set(types.NamespacedName{Name: name}, report{})
	}
	for name, r := range listed {
		n.set(name, r)
	}
}

func (n *nodes) Update(name types.NamespacedName, before, after report) {
	// Somebody's label is no sign of life from the agent.
	if before.sequence == after.sequence {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	after.receivedAt = time.Now()
	n.set(name, after)
}

// set needs the lock.
func (n *nodes) set(name types.NamespacedName, r report) {
	if _, known := n.reports[name.Name]; !known && r.disk == nil {
		return
	}
	if n.reports[name.Name] = r; r.disk == nil {
		delete(n.reports, name.Name)
	}
	n.changed(name)
}

func (n *nodes) get(name string) (report, history) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reports[name], n.histories[name]
}

// remember forgets the node if h is nil.
func (n *nodes) remember(name string, h *history) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h == nil {
		delete(n.histories, name)
	} else {
		n.histories[name] = *h
	}
}
