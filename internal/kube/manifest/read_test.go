package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

const (
	podA  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  containers: []\n"
	podB  = "apiVersion: v1\nkind: Pod\nmetadata: {name: b, namespace: shop}\nspec: {}\n"
	jsonA = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":{}}`
	jsonB = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b","namespace":"shop"},"spec":{}}`
	both  = "Pod default/a, Pod shop/b"
)

func readText(text string) (Set, error) {
	return Read(Options{Paths: []string{Stdin}, Stdin: strings.NewReader(text)})
}

func names(set Set) string {
	var all []string
	for _, o := range set.Objects {
		all = append(all, fmt.Sprintf("%s %s/%s", reflect.TypeOf(o).Elem().Name(), o.GetNamespace(), o.GetName()))
	}
	return strings.Join(all, ", ")
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestForms(t *testing.T) {
	plain := podA + "---\n" + podB
	for name, text := range map[string]string{
		"documents":         plain,
		"CRLF and a BOM":    "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"joined with BOMs":  "\uFEFF" + podA + "\uFEFF---\n" + podB,
		"UTF-16LE":          utf16(t, unicode.LittleEndian, strings.ReplaceAll(plain, "\n", "\r\n")),
		"UTF-16BE JSON":     utf16(t, unicode.BigEndian, jsonA+jsonB),
		"a Latin-1 comment": "# caf\xe9\n" + plain,
		"Helm":              "Pulled: example/chart:1\nDigest: sha256:00\n---\n# Source: a.yaml\n---\n---\n" + podA + "...\n--- # b\n" + podB + "---\n",
		"JSON stream":       jsonA + "\n\t" + jsonB,
		"JSON array":        "[" + jsonA + ", null, " + jsonB + "]",
		"JSON documents":    jsonA + "\n---\n" + jsonB,
		"flow style":        "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {}}\n--- " + jsonB,
		"nested Lists":      `{"apiVersion":"v1","kind":"List","items":[` + jsonA + `,{"apiVersion":"v1","kind":"List","items":[` + jsonB + `]}]}`,
		"typed list":        "apiVersion: v1\nkind: PodList\nitems:\n- {metadata: {name: a}, spec: {}}\n- " + jsonB,
		"empty list":        plain + "---\n{apiVersion: v1, kind: List, items: null}",
		"anchors":           "apiVersion: v1\nkind: List\nitems:\n- &a " + jsonA + "\n- <<: *a\n  metadata: {name: b, namespace: shop}\n",
		"a repeated label":  strings.Replace(plain, "name: a", "name: a\n  labels: {x: a, x: b}", 1),
		"the same twice":    plain + "---\n" + podA,
		"other kinds":       plain + "---\n{apiVersion: v1, kind: ConfigMap, data: {1: .nan}}\n---\n{apiVersion: a.example/v1, kind: AllowList, items: [x]}",
	} {
		if set, err := readText(text); err != nil || names(set) != both || len(set.Notes) > 0 {
			t.Errorf("%s: got %q, notes %q, %v", name, names(set), set.Notes, err)
		}
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n": "standard input is empty",
		"{apiVersion: kubeflow.org/v1, kind: Profile, metadata: {name: p}}":                             `standard input: document 1: Profile "p" is not checked: this kind of kubeflow.org/v1 is not known`,
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {template: {spec: {containers: []}}}}": `standard input: document 1: Rollout "" is not checked: this kind of argoproj.io/v1alpha1 is not known`,
		podA + "  volume: []\n": `standard input: document 1: Pod "a" has unknown fields: spec.volume`,
	} {
		set, err := readText(text)
		if diff := cmp.Diff([]string{want}, set.Notes); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestOnlyAVolumeWithNoSourceIsAnEmptyDir(t *testing.T) {
	set, err := readText(podA + "  volumes: [{name: a}, {name: b, emptyDir: }, {name: c, persistentVolumeclaim: {}}, {name: d, nfs: {readOnly: yes}}]")
	if err != nil {
		t.Fatal(err)
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	want := []corev1.Volume{
		{Name: "a", VolumeSource: empty}, {Name: "b", VolumeSource: empty}, {Name: "c"},
		{Name: "d", VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{ReadOnly: true}}},
	}
	if diff := cmp.Diff(want, PodTemplate(set.Objects[0]).Spec.Volumes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestErrors(t *testing.T) {
	const profile = "apiVersion: kubestow.io/v1alpha1\nkind: Profile\nmetadata: {name: p}\nspec:\n  "
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, tc := range []struct{ text, want string }{
		{podA + "---\na: b: c", "document 2: yaml: line 8: mapping values are not allowed"},
		{podA + "\tvolumes: []", "YAML cannot be indented with tabs"},
		{"metadata:\n  name: {{ .Release.Name }}-db\n", "helm template"},
		{jsonA + "\n{\"a\": 1,,}", "document 2: invalid JSON: line 2: invalid character ','"},
		{jsonA[:30], "document 1: invalid JSON: unexpected EOF"},
		{"a\x00b\x00", "not text in UTF-8"},
		{"hello", "document 1: not a Kubernetes object: it has no kind"},
		{podA + "---\nvolumes: []", "document 2: not a Kubernetes object"},
		{"kind: Pod", "it has no apiVersion"},
		{podA + podB, "kind is given twice; is a --- missing"},
		{"{apiVersion: v1, kind: List, items: {}}", "the items of a List must be a list"},
		{"{apiVersion: v1, kind: List, items: [" + jsonA + ", {apiVersion: v1, kind: Pod}]}", `document 1, items[1]: Pod "": it has no metadata.name`},
		{"{apiVersion: batch/v1beta1, kind: CronJob}", "write apiVersion: batch/v1 and kind: CronJob"},
		{"{apiVersion: kubestow.io/v1, kind: Profile}", "write apiVersion: kubestow.io/v1alpha1 and kind: Profile"},
		{"{apiVersion: apps/v1, kind: Deploymnet, spec: {template: {spec: {containers: []}}}}", "no cluster serves Deploymnet"},
		{"{apiVersion: apps/v1, kind: ' Deployment'}", `" Deployment" cannot be a kind`},
		{"{apiVersion: v1, kind: ReplicationController, metadata: {name: a}}", "it has no spec.template.spec"},
		{podA + "  volumes: [{name: a, nfs: {readOnly: 'true'}}]", "spec.volumes.nfs.readOnly: found string, want true or false"},
		{podA + "  volumes: [null]", "spec.volumes[0] has no name"},
		{strings.Replace(podA, "name: a", "name: a\n  labels: {kubestow.io/failover: true}", 1), "metadata.labels: found bool, want a string, in quotes"},
		{podA + "---\n" + podA + "  hostname: x", `document 2: Pod "a": it is also in standard input: document 1, and differs`},

		{profile + "fenceing: {}", `Profile "p": unknown field "spec.fenceing"`},
		{profile + "fencing: {Fenced: []}", `unknown field "spec.fencing.Fenced"`},
		{profile + "fencing: {fenced: [{driver: a, storageClass: b}]}", `unknown field "spec.fencing.fenced[0].storageClass"`},
		{profile + "fencing: {deny: [Mixed], deny: []}", `the field "spec.fencing.deny" is given twice`},
		{`[{"apiVersion":"kubestow.io/v1alpha1","kind":"Profile","metadata":{"name":"p"},"spec":{"mode":"Warn","mode":"Warn"}}]`, `the field "spec.mode" is given twice`},
		{profile + "fencing: {deny: [mixed]}", `spec.fencing.deny[0]: Unsupported value: "mixed"`},
		{profile + "fencing: {fenced: [{storageClasses: [a]}]}", "spec.fencing.fenced[0].driver"},
		{profile + "fencing: {podSelector: {matchExpressions: [{key: a, operator: in, values: [b]}]}}", "not a valid selector operator"},
		{strings.Replace(profile, "Profile", "Profil", 1) + "fencing: {}", "write kind: Profile"},

		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested more than 200 levels"},
		{strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "nested more than 200 levels"},
		{strings.Repeat("[", 100_000), "exceeded max depth"},
		{laughs, "excessive aliasing"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 40) + "]", "its aliases make the file larger than 32 MiB"},
		{podA + "  overhead: {cpu: '1e-999999999'}", `spec.overhead.cpu: the quantity "1e-999999999" is out of range`},

		{"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads}, spec: {resources: {requests: {storage: 10GB}}}}",
			`PersistentVolumeClaim "uploads": spec.resources.requests.storage: "10GB" is not a quantity; write one such as 10Gi`},
		{podA + "  initContainers: [{name: a}, {name: b, resources: {limits: {cpu: 1, memory: 1 Gi}}}]", `spec.initContainers[1].resources.limits.memory: "1 Gi" is not a quantity`},
		{podA + "  volumes: [{name: a, emptyDir: {sizeLimit: {size: 1Gi}}}]", `spec.volumes[0].emptyDir.sizeLimit: {"size":"1Gi"} is not a quantity`},
		{podA + "  overhead: {cpu: 1ki}", `spec.overhead.cpu: "1ki" is not a quantity`},
		{profile + "fencing: {failoverAfter: 1d}", `spec.fencing.failoverAfter: "1d" is not a duration; write one such as 10s`},
		{profile + "fencing: {failoverAfter: 10}", "spec.fencing.failoverAfter: found number"},
		{strings.Replace(podA, "name: a", "name: a\n  creationTimestamp: yesterday", 1), `metadata.creationTimestamp: "yesterday" is not a time`},
		{podA + "  hostUsers: true\n  priority: .inf", "spec.priority: "},
	} {
		if _, err := readText(tc.text); err == nil || !strings.HasPrefix(err.Error(), "standard input: ") || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.200s:\ngot %v, want %q in it", tc.text, err, tc.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestSizeLimits(t *testing.T) {
	if _, err := Read(Options{Paths: []string{Stdin}, Stdin: endless{}}); err == nil || !strings.Contains(err.Error(), "larger than 32 MiB") {
		t.Errorf("endless input: got %v", err)
	}
	r := &reader{bytes: maxTotalBytes}
	if err := r.readStream("last", io.LimitReader(endless{}, 1), true); err == nil || !strings.Contains(err.Error(), "256 MiB in all") {
		t.Errorf("one byte too many: got %v", err)
	}
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"d/a.YML":              podA,
		"d/sub/b.json":         jsonB,
		"d/Chart.yaml":         "apiVersion: v2\nname: shop\n",
		"d/values.yaml":        "kind: DaemonSet\nreplicas: 1\n",
		"d/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"d/patch.json":         `[{"op":"remove","path":"/spec"}]`,
		"d/README.md":          "a: b: c",
		"d/.git/x.yaml":        "a: b: c",
		"d/._a.yaml":           "\x00",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("..", "d/sub/loop"); err != nil {
		t.Fatal(err)
	}

	set, err := Read(Options{Paths: []string{"d", "d/a.YML"}, Recursive: true})
	if err != nil || names(set) != both {
		t.Errorf("got %q, %v", names(set), err)
	}
	if diff := cmp.Diff([]string{
		"skipped d/._a.yaml: it is hidden",
		"skipped d/Chart.yaml: it contains no Kubernetes object",
		"skipped d/patch.json: it contains no Kubernetes object",
		"skipped d/sub/loop: it is a link to a folder",
		"skipped d/values.yaml: it contains no Kubernetes object",
	}, set.Notes); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
	set, err = Read(Options{Paths: []string{"d"}, Namespace: "mine"})
	if err != nil || names(set) != "Pod mine/a" || !strings.Contains(strings.Join(set.Notes, "\n"), "skipped the folder d/sub: -R reads it") {
		t.Errorf("without -R: got %q, %q, %v", names(set), set.Notes, err)
	}
	for path, want := range map[string]string{
		"d/Chart.yaml":             "d/Chart.yaml: document 1: not a Kubernetes object: it has no kind",
		"absent":                   "absent: no such file or directory",
		"https://a.example/a.yaml": "https://a.example/a.yaml: URLs are not fetched; download it, or pipe it to -f -",
	} {
		if _, err := Read(Options{Paths: []string{path}}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
