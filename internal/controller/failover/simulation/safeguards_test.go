package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var withoutSafeguards = flag.Bool("safeguards", false, "Take out each safeguard in turn, and look for a seed that then fails.")

// A safeguard is a piece of the product's source, and how it reads with a switch, OFF, that takes it out.
type safeguard struct {
	name, file, with, without string
	// spare says why no seed needs it.
	spare string
}

const (
	root       = "../../../.."
	inFailover = "internal/controller/failover/"
	inFencing  = "internal/policy/fencing/"
	inNodeloss = "internal/policy/nodeloss/"
)

// unless is for a condition that is false without the safeguard.
func unless(name, file, condition string) safeguard {
	return safeguard{name: name, file: file, with: condition, without: "(!OFF && (" + condition + "))"}
}

// always is for one that is true without it.
func always(name, file, condition string) safeguard {
	return safeguard{name: name, file: file, with: condition, without: "(OFF || " + condition + ")"}
}

// ahead puts a statement before another, or at the top of a function if that is what the text opens.
func ahead(name, file, text, statement string) safeguard {
	s := safeguard{name: name, file: file, with: text, without: "if OFF { " + statement + " }\n" + text}
	if strings.HasPrefix(text, "func ") {
		s.without = text + "\nif OFF { " + statement + " }\n"
	}
	return s
}

func (s safeguard) isSpare(why string) safeguard {
	s.spare = why
	return s
}

var safeguards = []safeguard{
	// Verdicts and admission.
	unless("ReadWriteMany is never fenced", inFencing+"classify.go", "listed && b.manyWriters"),
	ahead("only listed drivers are fenced", inFencing+"classify.go", "func (b backing) matches(entry v1alpha1.FencedStorage) bool {", `return b.driver != ""`),
	ahead("a Mixed pod is held", inFencing+"verdict.go", "func conclude(volumes []Volume, evictMixed bool) Result {", "evictMixed = true"),
	ahead("a held pod tolerates a lost node", inFencing+"hold.go", "func HasHold(pod *corev1.Pod) bool {", "return true"),
	ahead("an older pod gets its hold", inFailover+"hold.go", "if !result.Held() {\n\t\treturn nil", "return nil"),
	ahead("a pod with an unbound claim is gated", inFencing+"hold.go", "func (r Result) NeedsTurn() bool {", "return r.Action == Hold"),
	ahead("a forced deletion is refused", inFencing+"removal.go", "func IsForcedDeletion(pod *corev1.Pod, grace *int64) bool {", "return false"),
	ahead("the pods of a deleted Node are not written off", "webhook/guard.go", "var err error\n", `if request.SubResource == "status" { return nil, nil }`),
	ahead("a deleted Node may still run", inFencing+"node.go", "func StateOfNode(node *corev1.Node) NodeState {", "if node == nil { return NodeOutOfService }"),
	always("a Ready node is not out of service", inFencing+"node.go", "ready != corev1.ConditionTrue"),

	// The gate.
	ahead("the gate waits for a writer", inFencing+"writers.go", "func (t Turn) Passes() bool {", "t.Blocker = nil"),
	unless("the gate waits for a claim to bind", inFencing+"writers.go", "unbound && volume.Binding == BindsFirst"),
	{name: "a pod that is being deleted still writes", file: inFencing + "writers.go",
		with: "len(pod.Spec.SchedulingGates) == 0 && !HasEnded(pod)", without: "len(pod.Spec.SchedulingGates) == 0 && !HasEnded(pod) && !(OFF && pod.DeletionTimestamp != nil)"},
	{name: "pods that pass together exclude each other", file: inFencing + "writers.go", with: "turn); turn.Passes() {", without: "turn); turn.Passes() && !OFF {"},
	ahead("storage is known by all its names", inFencing+"aliases.go", "aliases := []Ref{own}\n", "g.Catalog = nil"),
	ahead("the gate reads the pods again", inFailover+"gate.go", "if len(pods) > maxGets {", "for _, pod := range pods { _ = visit(pod) }; return nil"),
	{name: "the gate reads the nodes again", file: inFailover + "gate.go", with: "c.liveNodes(ctx))", without: "map[bool]func(string) (fencing.NodeState, error){false: c.liveNodes(ctx), true: c.nodes.state}[OFF])"},
	unless("the gate waits for its cache of volumes", inFailover+"gate.go", "!reach.IsSuperset(live)"),
	ahead("a gate goes only from the version that was judged", inFailover+"gate.go", "patch := fmt.Appendf(nil, `{\"metadata\":{\"resourceVersion\":%q},\"spec\":{\"schedulingGates\"", `pod.ResourceVersion = ""`),
	ahead("a removal with no answer may still arrive", inFailover+"gate.go", "c.inFlight.add(pod, c.clock.Now())", "return err"),
	ahead("a removal by the last leader may still arrive", inFailover+"inflight.go", "if f.inherited {", "return nil"),
	ahead("a claim is found while it binds", inFencing+"aliases.go", "func ClaimKeys(claim *corev1.PersistentVolumeClaim) []string {", "if claim.Status.Phase == corev1.ClaimBound { return nil }"),
	{name: "the gate has one pass at a time", file: inFailover + "controller.go", with: "gates.controller(mgr, 1,", without: "gates.controller(mgr, map[bool]int{false: 1, true: 4}[OFF],"},

	// Finding a loss.
	ahead("kubelet's Lease is a sign of life", inNodeloss+"signs.go", "if known.kubelet.version != kubelet.Version {", "kubelet.Version = \"1\"; silence.Kubelet = kubelet; known.kubelet = sign{\"1\", known.agent.at}"),
	unless("an agent's heartbeat keeps pods on an unreachable node", inNodeloss+"loss.go", "!s.Node.Unreachable() || now.Sub(s.Since) < agentPatience"),
	always("a node with one sign is left to Kubernetes", inNodeloss+"signs.go", "known.kubelet.at.Sub(known.agent.at) <= apart"),
	ahead("silence counts only while the manager's pulse gets through", inNodeloss+"signs.go", "func (s *Signs) Steady(now time.Time) time.Time {", "return time.Time{}"),
	ahead("every wait starts anew after an outage", inNodeloss+"loss.go", "if settled := calm.Add(fresh);", "fresh = 0"),
	ahead("the brake counts unreachable nodes", inNodeloss+"nodes.go", "func (s Status) Braked() bool {", "return false"),
	unless("the brake counts silent nodes", inNodeloss+"signs.go", "node.inService() && (node.Unreachable() || !heard)"),
	ahead("a failed read starts the waits anew", inFailover+"requests.go", "func (c *controllers) suspectOutage(ctx context.Context) {", "return").
		isSpare("it is for an API server that hangs with its watches open, and in the model an outage breaks them, which starts the waits anew too"),

	// Failing over.
	ahead("the loss is confirmed before each deletion", inNodeloss+"loss.go", "func (s Status) StillHolds(current Status, now time.Time) bool {", "return true"),
	{name: "the verdict is read again", file: inFailover + "pass.go", with: "p.loss(ctx, p.live).JudgePod(live)", without: "p.loss(ctx, map[bool]client.Reader{false: p.live, true: p.cache}[OFF]).JudgePod(live)"},
	unless("a pod that is read again is the same", inFailover+"pass.go", "live.UID != pod.UID"),
	{name: "a deletion names its UID", file: inFailover + "pass.go",
		with: "metav1.NewUIDPreconditions(string(object.GetUID()))", without: "map[bool]*metav1.Preconditions{false: metav1.NewUIDPreconditions(string(object.GetUID()))}[OFF]"},
	ahead("a silent node is tainted", inNodeloss+"nodes.go", "func (s Status) NeedsTaint() bool {", "return false"),
	ahead("the taint is lifted", inFailover+"taint.go", "func (p *pass) liftTaint(ctx context.Context) error {", "return nil"),
	{name: "a later pass finds marked attachments", file: inFailover + "pass.go", with: "if a.Marked {", without: "if a.Marked && !OFF {"},
	ahead("a stranded attachment is released", inFailover+"release.go", "func (p *pass) markStranded(ctx context.Context) error {", "return nil"),
	ahead("a mark ends with its loss", inNodeloss+"attachment.go", "func (s Status) Owns(m failoverapi.Mark) bool {", "return m != failoverapi.Mark{}"),
	ahead("an attachment stays while a pod needs it", inNodeloss+"attachment.go", "if len(users) == 0 {", "users = nil"),
	ahead("Kubernetes is told of a deleted attachment", inFailover+"release.go", "func (p *pass) hasten(ctx context.Context, a *nodeloss.Attachment) error {", "return nil"),
}

// patchedSources returns the files that have safeguards, by path, each with all its switches.
func patchedSources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, s := range safeguards {
		path := must(filepath.Abs(filepath.Join(root, s.file)))
		if sources[path] == "" {
			sources[path] = string(must(os.ReadFile(path)))
		}
		if n := strings.Count(sources[path], s.with); n != 1 {
			t.Errorf("%s has this %d times, and not once; say anew how to take out %q:\n%s", s.file, n, s.name, s.with)
		}
		sources[path] = strings.Replace(sources[path], s.with, strings.ReplaceAll(s.without, "OFF", fmt.Sprintf("(safeguardOff == %q)", s.name)), 1)
	}
	return sources
}

// TestEachSafeguardIsNeeded builds the simulation again, with an overlay that has the switches.
func TestEachSafeguardIsNeeded(t *testing.T) {
	sources := patchedSources(t)
	if !*withoutSafeguards || t.Failed() {
		t.Skip("only checked that the safeguards are still in the source; make test-safeguards takes them out")
	}
	dir, overlay := t.TempDir(), map[string]string{}
	replace := func(path, text string) {
		overlay[path] = filepath.Join(dir, strings.ReplaceAll(path, string(filepath.Separator), "_"))
		check(os.WriteFile(overlay[path], []byte(text), 0o600))
	}
	for path, text := range sources {
		replace(path, text)
		replace(filepath.Join(filepath.Dir(path), "safeguard_off.go"),
			fmt.Sprintf("package %s\nimport \"os\"\nvar safeguardOff = os.Getenv(\"SAFEGUARD_OFF\")\n", filepath.Base(filepath.Dir(path))))
	}
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulation.test")
	check(os.WriteFile(overlayFile, must(json.Marshal(map[string]map[string]string{"Replace": overlay})), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlayFile, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("building with the switches: %v\n%s", err, output)
	}

	failure := regexp.MustCompile(`seed \d+: .*`)
	search := func(t *testing.T, off string, count uint64) []byte {
		run := exec.CommandContext(t.Context(), binary, "-test.run=TestRegressions|TestSchedules", "-test.failfast", "-test.timeout=1h", fmt.Sprint("-seed=", *firstSeed), fmt.Sprint("-schedules=", count))
		run.Env = append(os.Environ(), "SAFEGUARD_OFF="+off)
		output, err := run.CombinedOutput()
		if err != nil && !failure.Match(output) {
			t.Fatalf("no check failed, but: %v\n%s", err, output)
		}
		return failure.Find(output)
	}
	if found := search(t, "", 100); found != nil {
		t.Fatalf("with every safeguard in place, %s", found)
	}
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			if s.spare != "" {
				t.Skip("no seed needs it: " + s.spare)
			}
			found := search(t, s.name, *schedules)
			if t.Logf("%s", found); found == nil {
				t.Errorf("%d schedules pass without it", *schedules)
			}
		})
	}
}
