package headroom

import (
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A Ledger has every node's latest report and open promises. A change costs
// work on one node only. It is not safe for concurrent use.
type Ledger struct {
	nodes  map[string]*account
	pods   map[types.UID]*podPromise
	claims map[types.UID]*claimPromise
	// volumes gives the claim that each persistent volume is bound to.
	volumes map[string]types.UID
	// pulling gives the node of each pod that has images to pull.
	pulling   map[types.UID]string
	catalogue catalogue
	survey    string
	changed   func(node string, before, after *Budget)
}

// NewLedger returns an empty ledger. It calls changed, if that is not nil,
// whenever it replaces a node's budget.
func NewLedger(changed func(node string, before, after *Budget)) *Ledger {
	return &Ledger{
		nodes:     map[string]*account{},
		pods:      map[types.UID]*podPromise{},
		claims:    map[types.UID]*claimPromise{},
		volumes:   map[string]types.UID{},
		pulling:   map[types.UID]string{},
		catalogue: catalogue{},
		changed:   changed,
	}
}

// Budget returns the node's budget, or nil if it has no report.
func (l *Ledger) Budget(node string) *Budget {
	if a := l.nodes[node]; a != nil {
		return a.budget
	}
	return nil
}

// Budgets yields the budget of each node that has a report.
func (l *Ledger) Budgets() iter.Seq2[string, *Budget] {
	return func(yield func(string, *Budget) bool) {
		for node, a := range l.nodes {
			if a.budget != nil && !yield(node, a.budget) {
				return
			}
		}
	}
}

// SetReport records a node's report, which the caller must not change afterwards.
// receivedAt is by the caller's clock, since the node's is not trusted.
func (l *Ledger) SetReport(node string, report *v1alpha1.NodeDiskStatus, receivedAt time.Time) {
	l.account(node).setReport(report, receivedAt)
	l.settle(node)
}

// DeleteReport makes the node's disks unknown. Its promises stay.
func (l *Ledger) DeleteReport(node string) {
	l.account(node).report = nil
	l.settle(node)
}

// ForgetNode drops a deleted node's images, and the promises of its ended pods,
// which no report will ever settle.
func (l *Ledger) ForgetNode(node string) {
	a := l.account(node)
	a.surveyed = false
	for uid, pod := range a.pods {
		if pod.ended != nil {
			l.dropPod(uid)
		}
	}
	l.catalogue.count(a.stock, -1)
	a.report, a.stock = nil, nil
	l.settle(node)
}

// SetSurvey gives the resource version of a survey written after the ledger was
// filled. Pods that ended before then left no trace in it, so a node is trusted
// only once its report answers the survey.
func (l *Ledger) SetSurvey(resourceVersion string) {
	l.survey = resourceVersion
	for node := range l.nodes {
		l.settle(node)
	}
}

func (l *Ledger) account(node string) *account {
	a := l.nodes[node]
	if a == nil {
		a = &account{pods: map[types.UID]*podPromise{}, claims: map[types.UID]*claimPromise{}, pulls: map[types.UID][]Image{}}
		l.nodes[node] = a
	}
	return a
}

// settle releases the promises that the node's report covers, and renews its budget.
func (l *Ledger) settle(node string) {
	a := l.nodes[node]
	a.surveyed = a.surveyed || a.includes(v1alpha1.Watermark{Survey: l.survey})
	for uid, pod := range a.pods {
		if pod.ended != nil && a.includes(*pod.ended) {
			l.dropPod(uid)
		}
	}
	before := a.budget
	a.budget = a.balance()
	if a.empty() {
		delete(l.nodes, node)
	}
	if l.changed != nil {
		l.changed(node, before, a.budget)
	}
}
