package simulation

import (
	"slices"
	"time"
)

// play runs the schedule of a seed, whose last digit says of which sort it is.
func (p *plot) play(seed uint64) {
	switch seed % 10 {
	case 0:
		p.cleanCut()
	case 1, 2:
		p.harmless()
	case 3:
		p.massLoss()
	case 4:
		p.contention()
	case 5, 6:
		p.troubledFailover()
	default:
		p.chaos()
	}
}

// settled deploys the workloads, and lets the manager get past its first wait.
func (p *plot) settled() {
	if p.deployHeld(); p.oneIn(4) {
		// Its pod is older than its fencing.
		p.run(5 * time.Second)
	}
	p.turnFencingOn()
	p.deploySafe()
	p.expect(time.Minute, "the start", p.anyDown)
	p.run(p.seconds(25, 30))
}

// cleanCut loses one node, and checks the promised speed.
func (p *plot) cleanCut() {
	p.settled()
	if p.failure != "" {
		return
	}
	m := p.machine(p.podsOf(p.db())[0].Spec.NodeName)
	p.log("FAULT", "node %s is cut from the API server", m.name)
	m.noAPI++
	p.expect(20*time.Second, "the cut", p.safeDown)
}

// harmless has only faults that are no loss of a node.
func (p *plot) harmless() {
	const span = 50 * time.Second
	p.mustNotMove = "no node was lost"
	p.settled()
	if p.oneIn(8) {
		// A node that has long had no agent is down to one sign of life, and gets as long as Kubernetes gives it.
		m := p.victim()
		p.stopAgent(m, time.Hour)
		p.run(p.seconds(20, 40))
		p.stopKubelet(m, p.seconds(5, 30))
		p.run(45 * time.Second)
		return
	}
	for range 1 + p.IntN(4) {
		p.strike(span, pick(p.loop, p.stopAPI, p.slowAPI, p.flakyAPI, p.staleWatch, p.breakWatches, p.crashLeader, p.cutLeader, p.freezeLeader, p.jumpClock))
	}
	// A node whose kubelet and agent are both down cannot be told from a lost one, so each has one such fault.
	for _, m := range p.machines {
		if fault := pick(p.loop, p.stopKubelet, p.stopAgent, p.starve, nil); fault != nil {
			p.strike(span, func() { fault(m, p.outage()) })
		}
	}
	p.run(span + p.seconds(20, 60))
	p.endAll()
	p.run(20 * time.Second)
	p.expect(2*time.Minute, "the faults ended", p.leftOver)
}

// massLoss cuts off more nodes at once than the brake allows.
func (p *plot) massLoss() {
	p.mustNotMove = "too many nodes were lost at once"
	p.settled()
	for range p.IntN(3) {
		p.strike(time.Minute, pick(p.loop, p.flakyAPI, p.breakWatches, p.crashLeader, p.freezeLeader))
	}
	d, count := p.seconds(15, 100), len(p.machines)/2+1+p.IntN(2)
	for _, i := range p.Perm(len(p.machines))[:count] {
		// They come back one by one, as their clients try again.
		m := p.machines[i]
		p.holds(d+p.seconds(0, 5), "node "+m.name+" is cut from the API server", &m.noAPI)
	}
	p.run(d + 30*time.Second)
	p.endAll()
	p.expect(2*time.Minute, "the faults ended", p.leftOver)
}

// contention has several workloads want one export, and their pods come and go quickly.
func (p *plot) contention() {
	const span = 30 * time.Second
	p.startTime = pick(p.loop, 1.0, 10.0)
	p.turnFencingOn()
	p.deployRivals(2+p.IntN(3), span)
	if p.oneIn(2) {
		p.flakyAPI()
	}
	for range 1 + p.IntN(6) {
		p.strike(span, pick(p.loop, p.flakyAPI, p.slowAPI, p.stallWrites, p.staleWatch, p.staleWatch, p.breakWatches, p.crashLeader, p.freezeLeader, p.cutFromAPI))
	}
	for range 4 + p.IntN(12) {
		p.strike(span, pick(p.loop, p.deletePod, p.deletePod, p.rollOut, p.deleteByForce, p.taintByMistake))
	}
	p.run(span + p.seconds(10, 30))
	p.endAll()
	p.expect(p.recoveryTime(), "the faults ended", p.leftOver)
}

// troubledFailover cuts off the node of a Safe pod, and has its faults just as the manager acts on that.
func (p *plot) troubledFailover() {
	p.settled()
	if p.failure != "" {
		return
	}
	m, quiet := p.machine(p.podsOf(p.db())[0].Spec.NodeName), p.seconds(0, 10)
	if p.focus = m; p.oneIn(4) {
		// With no heartbeat, the manager waits for Kubernetes' verdict.
		p.stopAgent(m, time.Hour)
		p.run(15 * time.Second)
		quiet += 50 * time.Second
	}
	if p.oneIn(4) {
		p.strike(time.Second, pick(p.loop, p.rollOut, p.deletePod, p.drain, p.staleWatch))
		p.run(p.seconds(0, 3))
	}
	p.holds(time.Hour, "node "+m.name+" is cut from the API server", &m.noAPI)
	p.run(quiet)
	for range 1 + p.IntN(5) {
		fault := pick(p.loop, p.flakyAPI, p.flakyAPI, p.slowAPI, p.stallWrites, p.stopAPI, p.staleWatch, p.staleWatch, p.breakWatches, p.crashLeader, p.crashLeader, p.cutLeader, p.freezeLeader,
			p.mendAll, p.mendAll, p.cutFromAPI, p.rollOut, p.deletePod, p.deleteByForce)
		if p.oneIn(2) {
			p.strike(15*time.Second, fault)
		} else {
			p.traps = append(p.traps, trap{writes: 1 + p.IntN(6), requests: p.IntN(12), fault: fault})
		}
	}
	p.run(p.seconds(25, 70))
	p.mend()
}

// chaos has any faults.
func (p *plot) chaos() {
	span := p.seconds(20, 90)
	p.startTime = pick(p.loop, 1.0, 10.0)
	p.deploySafe()
	p.deployHeld()
	if p.oneIn(8) {
		// These pods are older than their fencing, and the manager gets a moment to see to them.
		p.run(15 * time.Second)
		p.turnFencingOn()
		p.run(15 * time.Second)
	} else {
		p.turnFencingOn()
	}
	if p.oneIn(2) {
		p.deployRivals(2, span)
	}
	if !p.oneIn(4) {
		p.run(p.seconds(20, 30))
	}
	p.focus = p.victim()
	ofNodes := []func(){p.cutFromAPI, p.cutFromAPI, p.cutFromAPI, p.cutFromBoth, p.cutFromStorage, p.powerCut, p.restartKubelet, p.restartAgent}
	others := []func(){
		p.stopAPI, p.slowAPI, p.flakyAPI, p.flakyAPI, p.stallWrites, p.staleWatch, p.staleWatch, p.breakWatches, p.crashLeader, p.crashLeader, p.cutLeader, p.freezeLeader, p.jumpClock,
		p.rollOut, p.drain, p.deletePod, p.releaseNode, p.mendAll,
		p.deleteByForce, p.deleteByForce, p.deleteNode,
	}
	// A few sorts of fault in each schedule meet each other more often than all would.
	p.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	others = others[:2+p.IntN(5)]
	for range 1 + p.IntN(3) {
		p.strike(span/2, pick(p.loop, ofNodes...))
	}
	for range 2 + p.IntN(10) {
		p.strike(span, pick(p.loop, others...))
	}
	p.run(span + p.seconds(0, 60))
	p.mend()
}

// mend ends the faults. One machine may stay away, until a person releases it.
func (p *plot) mend() {
	away := slices.IndexFunc(p.machines, func(m *machine) bool { return m.noAPI > 0 && !outOfService(m.node()) })
	if away < 0 || p.oneIn(2) {
		p.endAll()
		p.expect(p.recoveryTime(), "the faults ended", p.leftOver)
		return
	}
	m := p.machines[away]
	m.noAPI++
	p.endAll()
	p.log("FAULT", "node %s stays away", m.name)
	p.expect(p.recoveryTime(), "all faults but one node's loss ended", p.safeDown)
	p.run(p.seconds(0, 20))
	p.byHand("node "+m.name+" is powered off and released", m.release)
	p.expect(p.recoveryTime(), "the node was released", p.anyDown)
	m.noAPI--
	m.restore()
	if leader := p.leader(); leader != nil && p.oneIn(2) {
		// The node gets pods again, while the leader still takes it for out of service.
		leader.staleUntil["Node"] = p.now() + time.Minute
		p.log("FAULT", "for 60s the leader hears nothing of Nodes")
		for range 8 {
			p.run(p.seconds(1, 8))
			p.deletePod()
		}
	}
	p.expect(p.recoveryTime(), "the node returned", p.leftOver)
}

// recoveryTime allows for a stale watch, Kubernetes' own verdict and a backoff. It is less than Kubernetes takes to detach by force.
func (p *plot) recoveryTime() time.Duration {
	if p.nodeDeleted {
		return forceDetachAfter + 4*time.Minute
	}
	return 4 * time.Minute
}
