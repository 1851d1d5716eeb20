package webhook

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// author writes random YAML from few enough words that pods and Profiles often collide.
type author struct{ *rand.Rand }

func (a author) oneOf(choices ...string) string { return choices[a.IntN(len(choices))] }

// some returns a random subset in random order.
func (a author) some(items ...string) string {
	items = slices.DeleteFunc(items, func(string) bool { return a.IntN(5) < 2 })
	a.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items, ", ")
}

func (a author) resources() string {
	amounts := func(sizes ...string) string {
		return "{" + a.some("cpu: "+a.oneOf(sizes...), "memory: "+a.oneOf(sizes...)+"Gi", "ephemeral-storage: "+a.oneOf(sizes...)+"Gi") + "}"
	}
	sizes := [][]string{{"1"}, {"1", "2"}, {"2", "3"}, {"3", "4"}, {"4"}}
	low := a.IntN(3)
	return "resources: {" + a.some("requests: "+amounts(sizes[low]...), "limits: "+amounts(sizes[low+1+a.IntN(2)]...)) + "}"
}

func (a author) env() string {
	var variables []string
	for _, name := range []string{"A", "B", "HTTPS_PROXY", "https_proxy", "no_proxy"} {
		variables = append(variables, "{name: "+name+a.oneOf("", ", value: x", ", value: $(A)", ", value: $(B)", ", valueFrom: {secretKeyRef: {name: s, key: k}}")+"}")
	}
	return "env: [" + a.some(variables...) + "]"
}

func (a author) placement() []string {
	lost := func(how string) string {
		return "{key: node.kubernetes.io/" + how + ", operator: Exists, effect: NoExecute, tolerationSeconds: " + a.oneOf("300", "300", "60") + "}"
	}
	return []string{
		"tolerations: [" + a.some(lost("not-ready"), lost("unreachable"), "{key: a, value: x}", a.oneOf("{key: a, operator: Exists}", "{key: b}", "{operator: Exists}")) + "]",
		"nodeSelector: {" + a.some("example.com/disk: "+a.oneOf("ssd", "hdd"), a.oneOf("zone: a", "zone: b", "kubernetes.io/hostname: one")) + "}",
		"priorityClassName: " + a.oneOf("movers", "usual", "absent"),
	}
}

func (a author) container(name string) string {
	return "{name: " + name + ", " + a.some(a.pullPolicy(), a.resources(), a.env()) + "}"
}

func (a author) pullPolicy() string {
	return "imagePullPolicy: " + a.oneOf("Always", "IfNotPresent", "Never")
}

func (a author) profile() string {
	settings := func() string { return a.some(append(a.placement(), a.pullPolicy(), a.resources(), a.env())...) }
	return fmt.Sprintf("{metadata: {name: prod}, spec: {peers: [%s], scheduling: {pods: %s}, mover: {%s}, importer: {%s}}}",
		a.some("VolSync", "CDI", "Velero"), a.oneOf("Storage", "All", "None"), settings(), settings())
}

func (a author) pod() string {
	labels := a.oneOf("app: db", "kubestow.io/role: mover", "kubestow.io/role: importer",
		"app.kubernetes.io/created-by: volsync", "cdi.kubevirt.io: importer", "velero.io/data-upload: u")
	annotations := a.some("a/b~c: d", `kubernetes.io/limit-ranger: "LimitRanger plugin set: `+
		a.oneOf("cpu, memory request for container importer", "cpu request for container restic; cpu, memory limit for container restic")+`"`)
	return fmt.Sprintf("{metadata: {labels: {%s}, %s}, spec: {containers: [%s], %s}}", labels, a.some("annotations: {"+annotations+"}"),
		a.some(a.container("restic"), a.container("importer"), a.container("istio-proxy")),
		a.some(append(a.placement(), "initContainers: ["+a.container("init")+"]", "schedulerName: "+a.oneOf("default-scheduler", "other"))...))
}

// plant puts an unknown field in every object that is not a map of the user's.
// A list item's says which item it was put in.
func plant(node any, key string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			plant(item, key)
		}
	case map[string]any:
		if slices.Contains([]string{"labels", "annotations", "nodeSelector", "requests", "limits"}, key) {
			return
		}
		for key, child := range node {
			plant(child, key)
		}
		node["future"] = identity(node)
	}
}

func identity(node map[string]any) string {
	return fmt.Sprint(node["name"], node["key"], node["value"], node["tolerationSeconds"])
}

// harvest lists the unknown fields by path, and fails on one that has moved to another item.
func harvest(t *testing.T, node any, path string, found map[string]bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			harvest(t, item, path+"/"+identity(item.(map[string]any)), found)
		}
	case map[string]any:
		if value, ok := node["future"]; ok {
			if found[path] = true; value != identity(node) {
				t.Errorf("%s has the unknown field of %s", path, value)
			}
		}
		for key, child := range node {
			harvest(t, child, path+"/"+key, found)
		}
	}
}

func parseYAML[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := yaml.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestMutationProperties(t *testing.T) {
	classes := []schedulingv1.PriorityClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "movers"}, Value: 9, PreemptionPolicy: new(corev1.PreemptNever)},
		{ObjectMeta: metav1.ObjectMeta{Name: "usual"}, GlobalDefault: true},
	}
	exercised := map[string]int{}
	for seed := range uint64(60) {
		a := author{rand.New(rand.NewPCG(seed, 0))}
		profileText := a.profile()
		stored := parseYAML[v1alpha1.Profile](t, []byte(profileText))
		cluster := objects{team("prod"), stored.DeepCopy(), classes[0].DeepCopy(), classes[1].DeepCopy()}
		hooks, _ := testAdmitter(t, cluster, nil)
		hooks.lookup.Live = hooks.lookup.Cached
		spec := profile.Effective(&stored)

		for range 25 {
			tree := parseYAML[any](t, []byte(a.pod()))
			plant(tree, "")
			before, err := json.Marshal(tree)
			if err != nil {
				t.Fatal(err)
			}
			after, patched := patchPod(t, hooks, before)

			want := parseYAML[corev1.Pod](t, before)
			changed := profile.Apply(&want, &spec, profile.Facts{PriorityClasses: classes})
			for _, name := range changed {
				exercised[name]++
			}
			if diff := cmp.Diff(want, parseYAML[corev1.Pod](t, after), cmpopts.EquateEmpty()); diff != "" || patched != (len(changed) > 0) {
				t.Errorf("patched is %t for the changes %v (-Apply +patch):\n%s", patched, changed, diff)
			}
			if _, again := patchPod(t, hooks, after); again {
				t.Error("the second call gave a patch")
			}
			checkRequestsFitLimits(t, &want)
			checkUnknownFieldsKept(t, tree, parseYAML[any](t, after))
			if t.Failed() {
				t.Fatalf("seed %d\nProfile: %s\nbefore: %s\nafter: %s", seed, profileText, before, after)
			}
		}
		if diff := cmp.Diff(parseYAML[v1alpha1.Profile](t, []byte(profileText)), stored); diff != "" {
			t.Fatalf("seed %d changed the Profile:\n%s", seed, diff)
		}
	}
	for _, name := range []string{"schedulerName", "imagePullPolicy", "priorityClassName", "resources", "tolerations", "nodeSelector", "env"} {
		if exercised[name] < 20 {
			t.Errorf("only %d pods had %s changed", exercised[name], name)
		}
	}
}

func checkRequestsFitLimits(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for name, limit := range c.Resources.Limits {
			if request := c.Resources.Requests[name]; request.Cmp(limit) > 0 {
				t.Errorf("container %s requests more %s than its limit", c.Name, name)
			}
		}
	}
}

func checkUnknownFieldsKept(t *testing.T, before, after any) {
	t.Helper()
	planted, kept := map[string]bool{}, map[string]bool{}
	harvest(t, before, "", planted)
	harvest(t, after, "", kept)
	for path := range planted {
		// These two kinds of item are removed whole.
		stockToleration := strings.HasPrefix(path, "/spec/tolerations/") && strings.HasSuffix(path, " 300")
		blankProxy := strings.HasPrefix(path, "/spec/containers/importer") && strings.HasSuffix(strings.ToLower(path), "_proxy<nil> <nil> <nil>")
		if !kept[path] && !stockToleration && !blankProxy {
			t.Errorf("the unknown field of %s is gone", path)
		}
	}
}

func TestMoversNeedNoAPICall(t *testing.T) {
	stored := parseYAML[v1alpha1.Profile](t, []byte(`{metadata: {name: prod}, spec: {mover: {priorityClassName: movers, resources: {requests: {cpu: 1}}}}}`))
	hooks, calls := testAdmitter(t, objects{team("prod"), &stored, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "movers"}}}, nil)
	after, _ := patchPod(t, hooks, []byte(`{"metadata":{"namespace":"team","labels":{"kubestow.io/role":"mover"}},"spec":{"containers":[{"name":"c"}]}}`))
	pod := parseYAML[corev1.Pod](t, after)
	got, err := hooks.judgePod(t.Context(), rules.Subject{Pod: &pod})
	if applied := pod.Annotations[v1alpha1.AnnotationApplied]; applied != "schedulerName,priorityClassName,resources" || got.Reason != "" || err != nil || *calls != 0 {
		t.Errorf("applied %q, then %q with error %v, after %d calls", applied, got.Reason, err, *calls)
	}
}
