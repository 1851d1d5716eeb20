package simulation

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// What a seed does changes with the product, so what seeds have found, or seldom find, is kept as scripts.
func TestRegressions(t *testing.T) {
	for name, play := range map[string]func(*plot){
		"a Safe pod is deleted by force from a lost node": func(p *plot) {
			p.settled()
			pod := p.podsOf(p.db())[0]
			m := p.machine(pod.Spec.NodeName)
			edit(p.store, m.node(), func(node *corev1.Node) { node.Spec.Unschedulable = true })
			m.noAPI++
			p.forceDelete(pod)
			p.expect(30*time.Second, "the deletion", p.safeDown)
		},
		"a node is lost between a Safe pod's end and its removal": func(p *plot) {
			p.settled()
			pod := p.podsOf(p.db())[0]
			m := p.machine(pod.Spec.NodeName)
			edit(p.store, m.node(), func(node *corev1.Node) { node.Spec.Unschedulable = true })
			m.noAPI++
			edit(p.store, pod, func(pod *corev1.Pod) {
				pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds, pod.Status.Phase = new(metav1.Now()), new(int64(30)), corev1.PodFailed
			})
			p.expect(30*time.Second, "the loss", p.safeDown)
		},
		"a Safe pod is replaced in the middle of its failover": func(p *plot) {
			p.turnFencingOn()
			p.deploy("shop", "db", true, p.fencedClaim("db")).kind = statefulSet
			p.run(40 * time.Second)
			m := p.machine(p.podsOf(p.db())[0].Spec.NodeName)
			m.noAPI++
			p.runUntil(time.Minute, func() bool { return len(m.node().Spec.Taints) > 0 })
			p.traps = append(p.traps, trap{requests: p.IntN(8), fault: func() {
				p.leader().frozenUntil = p.now() + time.Second
				for _, pod := range m.pods() {
					p.byHand("the pod is deleted by force", func() { p.forceDelete(pod) })
				}
			}})
			p.expect(30*time.Second, "the deletion", p.safeDown)
		},
		"the leader has not heard that a driver is no longer fenced": func(p *plot) {
			p.settled()
			p.mustNotMove, p.leader().staleUntil["Profile"] = "its driver is not listed", p.now()+time.Minute
			edit(p.store, find[*v1alpha1.Profile](p.store, "", "fencing"), func(profile *v1alpha1.Profile) { profile.Spec.Fencing = &v1alpha1.Fencing{} })
			p.machine(p.podsOf(p.db())[0].Spec.NodeName).noAPI++
			p.run(30 * time.Second)
		},
		"the removal of a gate arrives after it has timed out": func(p *plot) {
			p.twoNamespaces(func() { p.stalledUntil = p.now() + time.Second })
		},
		"the removal of a gate arrives after its pod was replaced": func(p *plot) {
			p.turnFencingOn()
			claim := p.claim("shop", "export", p.nfs("export"))
			p.run(5 * time.Second)
			p.startTime, p.stalledUntil = 1, p.now()+time.Second/2
			first := p.deploy("shop", "first", false, claim)
			first.group, first.kind = "export", statefulSet
			p.run(2 * time.Second)
			p.deploy("shop", "second", false, claim).group = "export"
			p.run(time.Second)
			first.revision++
			p.stir()
			p.run(2 * latest)
		},
		"two namespaces reach the gate together": func(p *plot) {
			p.twoNamespaces(func() {
				p.lasts(latest, "the API server is slow", func() { p.slowness = time.Second / 2 }, func() { p.slowness = 0 })
			})
		},
		"the leader has not heard of a second PersistentVolume": func(p *plot) {
			p.turnFencingOn()
			export := p.nfs("export")
			p.deploy("shop", "shop", false, p.claim("shop", "shop", export)).group = "export"
			p.expect(time.Minute, "the start", p.anyDown)
			p.leader().staleUntil["PersistentVolume"] = p.now() + latest
			p.offer("lab", exportClass, export)
			claim := p.ask("lab", "lab")
			p.run(time.Second)
			p.leader().staleUntil["PersistentVolumeClaim"] = p.now() + latest
			p.bind(find[*corev1.PersistentVolumeClaim](p.store, "lab", "lab"))
			p.deploy("lab", "lab", false, claim).group = "export"
			p.run(2 * latest)
		},
		"a claim binds while the gate judges its rival": func(p *plot) {
			p.turnFencingOn()
			export := p.nfs("export")
			p.offer("lab", exportClass, export)
			first, second := p.ask("lab", "lab"), p.claim("shop", "shop", export)
			p.run(5 * time.Second)
			p.leader().staleUntil["PersistentVolume"] = p.now() + latest
			p.deploy("lab", "lab", false, first).group = "export"
			p.run(p.seconds(0, 0.3))
			p.deploy("shop", "shop", false, second).group = "export"
			p.run(2 * latest)
		},
		"the removal of a gate arrives after its leader has gone": func(p *plot) {
			p.twoNamespaces(func() {
				p.stalledUntil = p.now() + time.Second
				p.run(time.Second / 2)
				p.leader().kill()
				p.startManager()
				p.after(time.Second/2, p.elect)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				if failure := script(t, seed, false, play).failure; failure != "" {
					t.Fatalf("seed %d: scripted, %s\n%s", seed, failure, strings.Join(script(t, seed, true, play).history, "\n"))
				}
			}
		})
	}
}

// twoNamespaces has a workload in each want one export. The fault begins as they are deployed.
func (p *plot) twoNamespaces(fault func()) {
	p.turnFencingOn()
	export := p.nfs("export")
	p.run(5 * time.Second)
	for _, namespace := range []string{"shop", "lab"} {
		p.deploy(namespace, namespace, false, p.claim(namespace, namespace, export)).group = "export"
	}
	fault()
	p.run(latest)
	p.expect(2*time.Minute, "the fault", p.anyDown)
}
