package dataset

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// known is what the manager keeps of a Dataset between passes.
type known struct {
	// lastNeeded is by node, and nil before the first pass. The time is zero while the copy is needed.
	lastNeeded map[string]time.Time
	// unserved says when a server last failed on a node.
	unserved map[string]time.Time
	// readings are by node.
	readings map[string]reading

	// Only passes use the rest.

	// figuresAt is when progress alone was last allowed to change the status.
	figuresAt time.Time
	// pods is the last listing. It is nil before the first, and from when a pod is created or deleted.
	pods *[]corev1.Pod
}

// reading is a mover's last answer.
type reading struct {
	mover    moverrun.Address
	progress moverapi.Progress
}

type memory struct{ *moverrun.Memory[known] }

func (r *reconciler) memoryOf(uid types.UID) memory {
	// Named by its UID, as its requests are.
	return memory{r.memories.Of(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: string(uid), UID: uid}},
		known{unserved: map[string]time.Time{}, readings: map[string]reading{}})}
}

func (m memory) noteUnserved(now time.Time, nodes ...string) {
	m.Lock()
	defer m.Unlock()
	for _, node := range nodes {
		m.Known.unserved[node] = now
	}
}

// dateUnserved says where servers have failed. That is forgotten once the last mover has gone.
func (m memory) dateUnserved(f *facts) {
	m.Lock()
	defer m.Unlock()
	if len(f.pods) == 0 {
		clear(m.Known.unserved)
	}
	for i := range f.nodes {
		f.nodes[i].unservedAt = m.Known.unserved[f.nodes[i].name]
	}
}

// dateNeeds says when each copy was last needed. A new leader cannot know, and takes it to be just now.
func (m memory) dateNeeds(f *facts) {
	m.Lock()
	defer m.Unlock()
	dates := map[string]time.Time{}
	for i := range f.nodes {
		n := &f.nodes[i]
		switch last, ever := m.Known.lastNeeded[n.name]; {
		case n.needed:
			dates[n.name] = time.Time{}
		case !n.hasCopy():
		case m.Known.lastNeeded == nil, ever && last.IsZero():
			dates[n.name], n.lastNeeded = f.now, f.now
		case ever:
			dates[n.name], n.lastNeeded = last, last
		}
	}
	m.Known.lastNeeded = dates
}
