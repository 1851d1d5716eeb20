package dataset

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
)

// known is what the manager keeps of a Dataset between passes.
type known struct {
	// lastNeeded is by node, and nil before the first pass. The time is zero while the copy is needed.
	lastNeeded map[string]time.Time
}

type memory struct{ *moverrun.Memory[known] }

func (r *reconciler) memoryOf(uid types.UID) memory {
	// Named by its UID, as its requests are.
	return memory{r.memories.Of(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: string(uid), UID: uid}}, known{})}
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
