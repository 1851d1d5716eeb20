package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A plot is the faults of one schedule.
type plot struct {
	*world
	// open are those that have yet to end.
	open []*fault
	over bool
	// focus is the machine that most of them hit.
	focus *machine
}

type fault struct {
	what string
	end  func()
}

// lasts begins a fault, and ends it after a time or with all others.
func (p *plot) lasts(d time.Duration, what string, begin, end func()) {
	f := &fault{what, end}
	p.open = append(p.open, f)
	p.log("FAULT", "%s", what)
	p.as("person", begin)
	p.after(d, func() { p.end(f) })
}

func (p *plot) end(f *fault) {
	if at := slices.Index(p.open, f); at >= 0 {
		p.open = slices.Delete(p.open, at, at+1)
		p.log("OVER", "%s", f.what)
		p.as("person", f.end)
		p.checkWriters()
		p.stir()
	}
}

// endAll ends the faults, and lets no more begin.
func (p *plot) endAll() {
	p.over, p.traps, p.flakyUntil, p.stalledUntil = true, nil, 0, 0
	for len(p.open) > 0 {
		p.end(p.open[0])
	}
}

// holds is for a fault that a machine counts.
func (p *plot) holds(d time.Duration, what string, counts ...*int) {
	add := func(n int) func() {
		return func() {
			for _, count := range counts {
				*count += n
			}
		}
	}
	p.lasts(d, what, add(1), add(-1))
}

// victim is most often a machine that has pods.
func (p *plot) victim() *machine {
	if p.focus != nil && !p.oneIn(3) {
		return p.focus
	}
	among := slices.Clone(p.machines)
	for _, m := range p.machines {
		for range 3 * len(m.pods()) {
			among = append(among, m)
		}
	}
	return pick(p.loop, among...)
}

// outage is most often near one of the times at which something is decided.
func (p *plot) outage() time.Duration {
	return pick(p.loop, p.seconds(1, 10), p.seconds(10, 20), p.seconds(20, 50), p.seconds(50, 80), p.seconds(80, 200), p.seconds(80, 200))
}

func (p *plot) cutFromAPI() {
	m := p.victim()
	p.holds(p.outage(), "node "+m.name+" is cut from the API server", &m.noAPI)
}

func (p *plot) cutFromStorage() {
	m := p.victim()
	p.holds(p.outage(), "node "+m.name+" is cut from storage", &m.noStorage)
}

func (p *plot) cutFromBoth() {
	m := p.victim()
	p.holds(p.outage(), "node "+m.name+" is cut from the API server and storage", &m.noAPI, &m.noStorage)
}

// mendAll ends the open faults early, so that a return can fall between two requests.
func (p *plot) mendAll() {
	for _, f := range slices.Clone(p.open) {
		p.end(f)
	}
	for _, m := range p.machines {
		if m.reports() {
			m.renew(corev1.NamespaceNodeLease, m.name)
			m.postStatus()
		}
	}
}

func (m *machine) powerOff() {
	m.off++
	m.containers, m.registered = nil, false
}

func (p *plot) powerCut() {
	m := p.victim()
	p.lasts(p.outage(), "node "+m.name+" is off", m.powerOff, func() { m.off-- })
}

// release follows the manual: it powers a machine off, and only then says so.
func (m *machine) release() {
	m.powerOff()
	if node := m.node(); node != nil {
		m.setTaint(node, corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute, true)
		return
	}
	for _, pod := range m.pods() {
		edit(m.store, pod, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
		m.remove(pod, nil)
	}
}

// restore starts a released machine again, once its pods have gone.
func (m *machine) restore() {
	if len(m.pods()) > 0 || m.apiDown {
		m.after(time.Second, m.restore)
		return
	}
	m.as("person", func() { m.setTaint(m.node(), corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute, false) })
	m.off--
}

func (p *plot) releaseNode() {
	if m := p.victim(); !p.apiDown && !m.reports() && !outOfService(m.node()) {
		p.lasts(p.outage(), "node "+m.name+" is powered off and released", m.release, m.restore)
	}
}

// taintByMistake marks a healthy node out of service, and takes that back before the node could be found lost.
func (p *plot) taintByMistake() {
	m := p.victim()
	taint := func(on bool) func() {
		return func() { p.setTaint(m.node(), corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute, on) }
	}
	if m.reports() && p.now()-m.lastKubelet < 15*time.Second && readiness(m.node()) == corev1.ConditionTrue {
		p.lasts(p.seconds(1, 10), "node "+m.name+" is marked out of service by mistake", taint(true), taint(false))
	}
}

func (p *plot) restartKubelet() { p.stopKubelet(p.victim(), p.outage()) }

func (p *plot) stopKubelet(m *machine, d time.Duration) {
	m.registered = false
	p.holds(d, "the kubelet of "+m.name+" is down", &m.noKubelet)
}

func (p *plot) restartAgent() { p.stopAgent(p.victim(), p.outage()) }

func (p *plot) stopAgent(m *machine, d time.Duration) {
	p.holds(d, "the agent of "+m.name+" is down", &m.noAgent)
	// In an upgrade, the Lease goes with the pod that owns it.
	if p.oneIn(2) && m.reports() {
		m.dropHeartbeat()
	}
}

func (p *plot) starve(m *machine, d time.Duration) {
	p.holds(d, "node "+m.name+" is short of CPU", &m.starved)
}

func (p *plot) jumpClock() {
	m := p.victim()
	m.skew = p.between(-time.Hour, time.Hour)
	p.log("FAULT", "the clock of %s is now %s ahead", m.name, m.skew.Round(time.Second))
}

func (p *plot) stopAPI() {
	if p.apiDown {
		return
	}
	p.lasts(p.seconds(1, 70), "the API server is down", func() {
		p.apiDown = true
		p.breakWatches()
	}, func() {
		p.apiDown = false
		// The controller manager has lost its lease, and starts afresh.
		clear(p.plane.probes)
		for _, m := range p.machines {
			m.backAt = p.now() + p.seconds(0, 5)
		}
	})
}

func (p *plot) slowAPI() {
	if p.slowness == 0 {
		p.lasts(p.seconds(10, 70), "the API server is slow", func() { p.slowness = p.between(time.Second/2, slowest) }, func() { p.slowness = 0 })
	}
}

func (p *plot) flakyAPI() {
	d := p.seconds(5, 90)
	p.flakyUntil = p.now() + d
	p.log("FAULT", "for %.0fs the managers' requests may fail, be slow, lose their reply or be repeated", d.Seconds())
}

func (p *plot) stallWrites() {
	d := p.seconds(1, 10)
	p.stalledUntil = p.now() + d
	p.log("FAULT", "for %.0fs the managers' writes time out, and are carried out later", d.Seconds())
}

func (p *plot) breakWatches() {
	for _, manager := range p.managers {
		for _, s := range manager.streams {
			if s.end != nil && !s.closed {
				s.end()
				settle()
			}
		}
	}
}

func (p *plot) staleWatch() {
	if leader := p.leader(); leader != nil {
		k, d := pick[kind](p.loop, "Pod", "Pod", "Node", "Node", "VolumeAttachment", "Lease", "PersistentVolumeClaim", "PersistentVolume"), p.seconds(1, 60)
		leader.staleUntil[k] = p.now() + d
		p.log("FAULT", "for %.0fs the leader hears nothing of %ss", d.Seconds(), k)
	}
}

func (p *plot) crashLeader() {
	if leader := p.leader(); leader != nil {
		p.log("FAULT", "the leader ends")
		leader.kill()
		p.after(p.seconds(0.5, 5), p.startManager)
		// One that is asked to stop hands its lease over, and another's has to expire.
		p.after(pick(p.loop, p.seconds(0.1, 2), p.seconds(15, 17)), p.elect)
	}
}

func (p *plot) cutLeader() {
	if leader := p.leader(); leader != nil {
		d := p.seconds(1, 60)
		leader.cutUntil = p.now() + d
		p.log("FAULT", "for %.0fs the leader is cut off", d.Seconds())
	}
}

func (p *plot) freezeLeader() {
	if leader := p.leader(); leader != nil {
		d := p.seconds(1, 15)
		leader.frozenUntil = p.now() + d
		p.log("FAULT", "for %.0fs the leader gets no CPU", d.Seconds())
	}
}

// byHand is for what a person does through the API server.
func (p *plot) byHand(what string, do func()) {
	if !p.apiDown {
		p.log("FAULT", "%s", what)
		p.as("person", do)
		p.stir()
	}
}

func (p *plot) rollOut() {
	l := pick(p.loop, p.workloads...)
	p.byHand("a rollout of "+l.name+" begins", func() { l.revision++ })
}

func (p *plot) drain() {
	m := p.victim()
	if p.apiDown || m.node() == nil {
		return
	}
	cordon := func(on bool) {
		if node := m.node(); node != nil {
			edit(p.store, node, func(node *corev1.Node) { node.Spec.Unschedulable = on })
		}
	}
	p.lasts(p.outage(), "node "+m.name+" is drained", func() {
		cordon(true)
		for _, pod := range m.pods() {
			p.remove(pod, nil)
		}
	}, func() { cordon(false) })
}

func (p *plot) deletePod() {
	if pods := p.podsOf(pick(p.loop, p.workloads...)); len(pods) > 0 {
		pod := pick(p.loop, pods...)
		p.byHand(podName(pod)+" is deleted", func() { p.remove(pod, nil) })
	}
}

func (p *plot) deleteByForce() {
	if pods := p.victim().pods(); len(pods) > 0 {
		pod := pick(p.loop, pods...)
		p.byHand(podName(pod)+" is deleted by force", func() { p.forceDelete(pod) })
	}
}

// deleteNode leaves the machine as it is. In the end someone restarts its kubelet, which registers it again.
func (p *plot) deleteNode() {
	if m := p.victim(); !p.apiDown && m.node() != nil && !outOfService(m.node()) {
		p.nodeDeleted = true
		p.lasts(p.seconds(5, 150), "Node "+m.name+" is deleted", func() { p.remove(m.node(), nil) }, func() { m.registered = false })
	}
}

// strike has a fault begin within the span: at a time, or at one of the manager's requests after it.
func (p *plot) strike(span time.Duration, fault func()) {
	var begun bool
	begin := func() {
		if !p.over && !begun {
			begun = true
			fault()
		}
	}
	p.after(p.between(0, span), func() {
		switch p.IntN(4) {
		case 0:
			p.traps = append(p.traps, trap{requests: p.IntN(40), fault: begin})
		case 1:
			p.traps = append(p.traps, trap{writes: 1 + p.IntN(6), fault: begin})
		default:
			begin()
		}
		// One that no request springs goes off by itself.
		p.after(20*time.Second, begin)
	})
}
