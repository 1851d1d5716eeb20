package demand

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"object.status.ready":                              "cannot use object.status",
		"has(object.status)":                               "cannot use object.status",
		"object.?status.hasValue()":                        "cannot use object.status",
		"object['status'].ready":                           "cannot use object.status",
		".object.status.ready":                             "cannot use object.status",
		"object.spec.a.exists(x, x == object.status.a)":    "cannot use object.status",
		"object['sta' + 'tus'].ready":                      "as a whole",
		"dyn(object).status.ready":                         "as a whole",
		"[object].exists(o, o.status.ready)":               "as a whole",
		"object.metadata.generation > 1":                   "cannot use object.metadata.generation",
		"size(object.metadata) > 1":                        "cannot use object.metadata;",
		"self.spec.a":                                      "undeclared reference",
		"'yes'":                                            "must be true or false",
		"object.spec.a.matches('(')":                       "matches",
		"object.spec.a.all(x, x.all(y, y.all(z, z == 1)))": "nest fewer loops",
	} {
		if _, err := Compile(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func example(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON([]byte(`{"apiVersion": "a/v1", "kind": "A",
		"metadata": {"name": "n", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}},
		"spec": {"on": true, "status": "x", "copies": 2, "none": null, "pools": [{"tags": ["a"]}], "long": [` + strings.Repeat("1,", 2000) + `1]}}`)); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestJudge(t *testing.T) {
	for text, want := range map[string]Answer{
		"":                          Asks,
		"object.spec.on":            Asks,
		"object.spec.status == 'x'": Asks,
		"object.spec.copies > 1.5":  Asks,
		"object.spec.pools.exists(p, p.tags.exists(t, t == 'a'))":        Asks,
		"object.metadata.name == 'n' && object.metadata.namespace == ''": Asks,
		"object.spec.absent == 1 || object.spec.on":                      Asks,
		"!object.spec.?off.orValue(false)":                               Asks,
		"object.spec.none == true":                                       Declines,
		"size(object.metadata.annotations) > 0":                          Declines,
		"object.spec.mirroring == true":                                  Lacks,
		"object.spec.mirroring.enabled":                                  Lacks,
		"object.metadata.labels['a'] == 'b'":                             Lacks,
		"object.spec.status > 1":                                         Fails,
		"object.spec.copies":                                             Fails,
		"object.spec.long.all(a, object.spec.long.all(b, a == b))":       Fails,
	} {
		expression, err := Compile(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := expression.Judge(example(t), Verdict{}); got.Answer != want {
			t.Errorf("%s: got %d (%s), want %d", text, got.Answer, got.Detail, want)
		}
	}
}

func TestJudgeSkipsWhatItCannotSee(t *testing.T) {
	expression, err := Compile("object.spec.on")
	if err != nil {
		t.Fatal(err)
	}
	object := example(t)
	marked := expression.Judge(object, Verdict{})
	marked.Detail = "kept"
	object.Object["status"] = "new"
	object.SetResourceVersion("2")
	if got := expression.Judge(object, marked); got != marked {
		t.Error("a change of status was evaluated")
	}
	object.SetLabels(map[string]string{"a": "b"})
	if got := expression.Judge(object, marked); got == marked {
		t.Error("a change of labels was not evaluated")
	}
}

func TestCountListsTheFirst(t *testing.T) {
	verdicts := map[types.NamespacedName]Verdict{{Name: "bad"}: {Answer: Fails}}
	if level := Count(maps.All(verdicts)).Level(); level != Unknown {
		t.Errorf("a failure alone gives level %d", level)
	}
	for i := range 1000 {
		verdicts[types.NamespacedName{Name: fmt.Sprintf("%03d", i)}] = Verdict{Answer: Asks}
	}
	tally := Count(maps.All(verdicts))
	if tally.Level() != Some || tally.Asking.Count != 1000 || len(tally.Listed) != MaxListed {
		t.Fatalf("got %+v", tally)
	}
	for i, name := range tally.Listed {
		if name.Name != fmt.Sprintf("%03d", i) {
			t.Fatalf("item %d is %s", i, name)
		}
	}
}

func TestNext(t *testing.T) {
	// One letter a minute, with a wait of two: Some, None, Unknown, or unRead.
	levels := map[rune]Level{'S': Some, 'N': None, 'U': Unknown, 'R': Unread}
	for history, want := range map[string]string{
		"NURS":     "---+",
		"SNNNN":    "+++--",
		"SNNSNNSN": "++++++++",
		"SNNUNNN":  "++++++-",
		"SUUUU":    "+++++",
		"SNRRRN":   "+++++-",
	} {
		var w sidecarapi.Want
		got := ""
		for i, letter := range history {
			w = Next(w, levels[letter], 2*time.Minute, time.Unix(int64(60*i), 0))
			got += map[bool]string{true: "+", false: "-"}[w.Wanted]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", history, got, want)
		}
	}
}
