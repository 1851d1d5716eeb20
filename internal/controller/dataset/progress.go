package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// pace is how often movers are asked, and how often their answers alone change the status.
var pace = moverrun.Pace{Min: 2 * time.Second, Max: 30 * time.Second}

// follow has those movers polled whose copies the status lists, gives the facts
// their last answers, and says when to look at them again.
func (p *pass) follow(f *facts) (again time.Duration) {
	movers := map[string]moverrun.Address{}
	for _, pod := range f.pods {
		if pod.current() && pod.address() != "" {
			movers[pod.node] = moverrun.Address{Name: pod.name, IP: pod.ip, UID: pod.uid}
			again = min(cmp.Or(again, pace.Max), pace.Pause(pod.since))
		}
	}
	for _, node := range slices.Sorted(maps.Keys(movers))[min(len(movers), maxListedCopies):] {
		delete(movers, node)
	}
	// The goroutines must not keep the pass alive.
	poller, m := p.poller, p.memory
	m.Lock()
	defer m.Unlock()
	for node := range m.Known.readings {
		if _, still := movers[node]; !still {
			m.Run(node, "", nil)
			delete(m.Known.readings, node)
		}
	}
	for node, mover := range movers {
		if m.Known.readings[node].mover != mover {
			m.Known.readings[node] = reading{mover: mover}
		}
		m.Run(node, mover.Key(), func(ctx context.Context) {
			poller.Follow(ctx, mover, func(answer *moverapi.Progress, _ moverrun.Contact) {
				m.Lock()
				defer m.Unlock()
				if answer != nil && m.Known.readings[node].mover == mover {
					m.Known.readings[node] = reading{mover, *answer}
				}
			})
		})
	}
	for i := range f.nodes {
		f.nodes[i].progress = m.Known.readings[f.nodes[i].name].progress
	}
	return again
}

// paced keeps the stored figures in a status that has no other news, until they have
// stood for the pause. Otherwise the reports of many nodes would have it written without end.
func (k *known) paced(stored, status v1alpha1.DatasetStatus, now time.Time, pause time.Duration) v1alpha1.DatasetStatus {
	outline := func(s v1alpha1.DatasetStatus) v1alpha1.DatasetStatus {
		s.ReconcileStatus, s.Progress, s.NextRetryTime, s.Copies = v1alpha1.ReconcileStatus{}, "", nil, slices.Clone(s.Copies)
		for i, c := range s.Copies {
			s.Copies[i] = v1alpha1.DatasetCopy{Node: c.Node, State: c.State, Message: c.Message}
		}
		return s
	}
	switch {
	case now.Sub(k.figuresAt) >= pause:
		k.figuresAt = now
	case equality.Semantic.DeepEqual(outline(stored), outline(status)):
		status.Copies, status.Progress = stored.Copies, stored.Progress
	}
	return status
}

// judgePeers says why movers read the origin in place of their peers. With no
// problem, reached is set if some mover is known to have read from one.
func judgePeers(f *facts) (problem string, reached bool) {
	hear := func(node, why string, sources moverapi.Sources) {
		if reached = reached || sources.Peers > 0; why != "" && sources.Peers == 0 && problem == "" {
			problem = fmt.Sprintf("the mover on %s had to read the origin: %.300s; a NetworkPolicy must let this Dataset's pods reach each other on TCP port %s",
				node, moverpod.Redact(why), moverapi.PeerPort)
		}
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		hear(n.name, n.progress.PeerProblem, n.progress.Sources)
	}
	for _, pod := range f.pods {
		hear(pod.node, pod.state.Result.PeerProblem, pod.state.Result.Sources)
	}
	return problem, reached
}

// withPeers returns the stored status with the condition about peers brought up to date. It outlasts the movers
// that it is about. reconcile.Report keeps the stored conditions that are not its own, and writes only if the two statuses differ.
func (p *pass) withPeers() v1alpha1.DatasetStatus {
	stored, changed := p.ds.Status, false
	stored.Conditions = slices.Clone(stored.Conditions)
	if p.peerProblem != "" && meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionPeersUnreachable) == nil {
		p.warn(reasonReadingOrigin, "%s", p.peerProblem)
		changed = meta.SetStatusCondition(&stored.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionPeersUnreachable, Status: metav1.ConditionTrue, Reason: reasonReadingOrigin, Message: p.peerProblem, ObservedGeneration: p.ds.Generation,
		})
	} else if p.peerProblem == "" && p.peersReached {
		changed = meta.RemoveStatusCondition(&stored.Conditions, v1alpha1.ConditionPeersUnreachable)
	}
	if changed {
		stored.ObservedGeneration = -1
	}
	return stored
}
