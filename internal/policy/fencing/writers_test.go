package fencing_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// disks binds each claim to a ReadWriteOnce volume of the CSI driver of its name.
type disks struct{}

func (disks) Claim(_, name string) (*corev1.PersistentVolumeClaim, error) {
	return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name}}, nil
}

func (disks) Volume(name string) (*corev1.PersistentVolume, error) {
	volume := &corev1.PersistentVolume{}
	volume.Spec.AccessModes, volume.Spec.CSI = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, &corev1.CSIPersistentVolumeSource{Driver: name}
	return volume, nil
}

func (disks) Classes() ([]storagev1.StorageClass, error) { return nil, nil }

func testGate() fencing.Gate {
	selector := &v1alpha1.PodSelector{MatchLabels: map[string]v1alpha1.LabelValue{"selected": "yes"}}
	return fencing.Gate{
		Settings: &v1alpha1.Fencing{PodSelector: selector, Fenced: []v1alpha1.FencedStorage{{Driver: "fenced"}}}, Storage: disks{},
		Node: func(name string) (fencing.NodeState, error) {
			return map[string]fencing.NodeState{"lost": fencing.NodeLost, "off": fencing.NodeOutOfService}[name], nil
		},
	}
}

// podsOf makes a pod of each text, each younger than the last. A text is a name and
// then traits: /path for NFS, +claim, @node, and words. "ro" applies to the volume before it.
func podsOf(texts ...string) []*corev1.Pod {
	var pods []*corev1.Pod
	for age, text := range texts {
		words := strings.Fields(text)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: words[0], CreationTimestamp: metav1.Unix(int64(age), 0), Labels: map[string]string{"selected": "yes"}}}
		spec := &pod.Spec
		for _, word := range words[1:] {
			volume := corev1.Volume{Name: strings.Trim(word, "/+")}
			switch {
			case word[0] == '/':
				volume.NFS = &corev1.NFSVolumeSource{Server: "s", Path: word}
				spec.Volumes = append(spec.Volumes, volume)
			case word[0] == '+':
				volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: word[1:]}
				spec.Volumes = append(spec.Volumes, volume)
			case word[0] == '@':
				spec.NodeName = word[1:]
			case word == "ro" && spec.Volumes[len(spec.Volumes)-1].NFS != nil:
				spec.Volumes[len(spec.Volumes)-1].NFS.ReadOnly = true
			case word == "ro":
				spec.Volumes[len(spec.Volumes)-1].PersistentVolumeClaim.ReadOnly = true
			case word == "reading":
				spec.Containers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: spec.Volumes[len(spec.Volumes)-1].Name, ReadOnly: true}}}}
			case word == "shared":
				pod.Annotations = map[string]string{v1alpha1.AnnotationSharedVolumes: spec.Volumes[len(spec.Volumes)-1].Name}
			case word == "gated":
				spec.SchedulingGates = append(spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.GateFencing})
			case word == "importing":
				spec.SchedulingGates = append(spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.GateImport})
			case word == "unselected":
				pod.Labels = nil
			case word == "held":
				pod.Annotations = map[string]string{v1alpha1.AnnotationFencing: "Unfenced", v1alpha1.AnnotationApplied: "hold"}
			case word == "guest":
				pod.Labels, pod.Annotations = nil, map[string]string{v1alpha1.AnnotationApplied: "turn"}
			case word == "foreign":
				pod.Namespace = "other"
			case word == "sync":
				pod.Labels = map[string]string{moverpod.LabelKind: "Sync"}
			case word == "deleting":
				pod.DeletionTimestamp = &pod.CreationTimestamp
			default:
				pod.Status.Phase = corev1.PodPhase(word)
			}
		}
		pods = append(pods, pod)
	}
	return pods
}

func TestGateTurns(t *testing.T) {
	off := func(g *fencing.Gate) { g.Settings = nil }
	gone := func(g *fencing.Gate) { g.Settings, g.MissingProfile = nil, "p" }
	for name, c := range map[string]struct {
		pods, want string
		change     func(*fencing.Gate)
	}{
		"oldest first":                 {pods: "z /x gated, a /x gated", want: "z a<z"},
		"one path, written two ways":   {pods: "a /x/ @n, b /x gated", want: "b<a"},
		"different volumes":            {pods: "a /x @n, b /y gated", want: "b"},
		"not yet scheduled":            {pods: "a /x, b /x gated", want: "b<a"},
		"terminating":                  {pods: "a /x @n deleting, b /x gated", want: "b<a"},
		"phase Unknown":                {pods: "a /x @lost Unknown, b /x gated", want: "b<a"},
		"ended":                        {pods: "a /x @lost Failed, b /x @n Succeeded, c /x gated", want: "c"},
		"out of service":               {pods: "a /x @off, b /x gated", want: "b"},
		"a lost writer is named":       {pods: "a /x @n, b /x @lost, c /x gated", want: "c<b"},
		"an unselected writer":         {pods: "a /x @n unselected, b /x gated", want: "b<a"},
		"a reader":                     {pods: "a /x ro @lost, b /x gated", want: "b"},
		"a reader only in name":        {pods: "a +disk ro @n, b +disk gated", want: "b<a"},
		"both share":                   {pods: "a /x shared /a @n, b /x shared /b gated", want: "b"},
		"only the writer shares":       {pods: "a /x shared @n, b /x gated", want: "b<a"},
		"a fenced volume":              {pods: "a +fenced @n, b +fenced /x gated", want: "b"},
		"all or none":                  {pods: "a /x @n, b /x /y gated, c /y gated", want: "b<a c"},
		"crosswise":                    {pods: "a /x /y gated, b /y /x gated", want: "a b<a"},
		"behind another gate":          {pods: "a /x gated importing, b /x importing, c /x gated", want: "a<gates c"},
		"deleted while it waits":       {pods: "a /x gated deleting, b /x gated", want: "b"},
		"a sender":                     {pods: "a +disk ro sync @n, b +disk gated", want: "b"},
		"a sender on a lost node":      {pods: "a +disk ro sync @lost, b +disk gated", want: "b<a"},
		"a sender by its mount":        {pods: "a +disk reading sync @n, b +disk gated", want: "b"},
		"a reader only by its mount":   {pods: "a +disk reading @n, b +disk gated", want: "b<a"},
		"a receiver":                   {pods: "a +disk sync @n, b +disk gated", want: "b<a"},
		"no longer selected":           {pods: "a /x @n, b /x gated unselected", want: "b"},
		"a guest of a held pod":        {pods: "a /x @n held, b /x gated guest", want: "b<a"},
		"a guest among guests":         {pods: "a /x @lost guest, b /x gated guest, c /x gated guest", want: "b c"},
		"a guest behind a held pod":    {pods: "a /x gated held, b /x gated guest", want: "a b<a"},
		"another namespace's claim":    {pods: "a +disk @n foreign, b +disk gated", want: "b"},
		"another namespace's turn":     {pods: "a /x gated foreign, b /x gated", want: "b"},
		"a stranger that may start":    {pods: "a /x foreign, b /x gated", want: "b<a"},
		"a directory below":            {pods: "a /x @lost held, b /x/y gated held", want: "b<a"},
		"a directory above":            {pods: "a /x/y/z @lost held foreign, b /x gated held", want: "b<a"},
		"a directory beside":           {pods: "a /x/y @n held, b /x/z gated held, c /x/yy gated held", want: "b c"},
		"a node agent above":           {pods: "a / @n guest, b /x gated held, c / gated guest", want: "b c"},
		"fencing is off":               {pods: "a /x @n, b /x gated, c /y @lost, d /y gated", want: "b d<c", change: off},
		"the Profile no longer exists": {pods: "a +fenced @n, b +fenced gated, c /y gated", want: "b<a c", change: gone},
	} {
		gate := testGate()
		if c.change != nil {
			c.change(&gate)
		}
		pods := podsOf(strings.Split(c.pods, ",")...)
		slices.Reverse(pods)
		turns, err := gate.Turns(pods)
		var got []string
		for _, turn := range turns {
			switch {
			case turn.Passes():
				got = append(got, turn.Pod.Name)
			case turn.Blocker != nil:
				got = append(got, turn.Pod.Name+"<"+turn.Blocker.Pod.Name)
			default:
				got = append(got, turn.Pod.Name+"<gates")
			}
		}
		if diff := cmp.Diff(c.want, strings.Join(got, " ")); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestGateHasOneWriterAndNoDeadlock(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var texts []string
		for i := range 8 {
			texts = append(texts, fmt.Sprintf("p%d gated /v%d /v%d", i, random.IntN(3), 3+random.IntN(3)))
		}
		for pods := podsOf(texts...); len(pods) > 0; {
			turns, err := testGate().Turns(pods)
			if err != nil {
				t.Fatal(err)
			}
			for _, turn := range turns {
				if turn.Passes() {
					turn.Pod.Spec.SchedulingGates = nil
				}
			}
			running, writers := slices.DeleteFunc(slices.Clone(pods), fencing.IsGated), map[string]int{}
			for _, pod := range running {
				for _, volume := range pod.Spec.Volumes {
					if writers[volume.Name]++; writers[volume.Name] > 1 {
						t.Fatalf("seed %d: %s has two writers", seed, volume.Name)
					}
				}
			}
			if len(running) == 0 {
				t.Fatalf("seed %d: %d pods wait, and none runs", seed, len(pods))
			}
			ended := running[random.IntN(len(running))]
			pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod == ended })
		}
	}
}

func TestIdentityKnowsEveryVolumeType(t *testing.T) {
	seen := map[string]string{}
	for field := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		volume := corev1.Volume{Name: "v"}
		reflect.ValueOf(&volume.VolumeSource).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		identity := fencing.Identity(&corev1.Pod{}, &volume)
		if strings.HasPrefix(identity, "unknown") || identity != "" && seen[identity] != "" {
			t.Errorf("%s has the identity %q, as has %q", field.Name, identity, seen[identity])
		}
		seen[identity] = field.Name
	}
}

func TestStateOfNode(t *testing.T) {
	for ready, want := range map[corev1.ConditionStatus][2]fencing.NodeState{
		corev1.ConditionTrue:    {fencing.NodeReporting, fencing.NodeReporting},
		corev1.ConditionFalse:   {fencing.NodeReporting, fencing.NodeOutOfService},
		corev1.ConditionUnknown: {fencing.NodeLost, fencing.NodeOutOfService},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}}}
		plain := fencing.StateOfNode(node)
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}
		if got := [2]fencing.NodeState{plain, fencing.StateOfNode(node)}; got != want {
			t.Errorf("Ready=%s, without and with the taint: got %v, want %v", ready, got, want)
		}
	}
}

func TestIsPiraeusHAController(t *testing.T) {
	for image, want := range map[string]bool{
		"quay.io/piraeusdatastore/piraeus-ha-controller:v1.3.0": true,
		"mirror.example:5000/piraeus-ha-controller@sha256:00":   true,
		"drbd.io/linstor-k8s-ha-controller:v0.3.0":              true,
		"quay.io/piraeusdatastore/piraeus-csi:v1":               false,
		"example/piraeus-ha-controller/other:1":                 false,
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ha-controller", Image: image}}}}
		if got := fencing.IsPiraeusHAController(pod); got != want {
			t.Errorf("%s: got %t", image, got)
		}
	}
}
