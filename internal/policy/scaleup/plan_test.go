package scaleup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	gi         = int64(1) << 30
	driverKey  = "driver.example/node"
	datasetUID = "11111111-2222-3333-4444-555555555555"
)

var now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// A scene is a pod that has waited an hour for 50Gi in the pool data, which the node old lacks.
type scene struct {
	Cluster
	Wait
}

func newScene() *scene {
	s := &scene{Cluster: Cluster{Now: now, Reports: map[string]*v1alpha1.NodeDiskStatus{}}, Wait: Wait{Sighting: &Sighting{}, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "tenant", Name: "app", UID: "uid", CreationTimestamp: metav1.NewTime(now.Add(-time.Hour)),
			Labels: map[string]string{"app": "app"}, Annotations: map[string]string{v1alpha1.AnnotationDisk: "data=50Gi"},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
	}}}
	s.refuser("old", 24*time.Hour, NoRoom)
	return s
}

// node adds one whose pool data has a disk of its own.
func (s *scene) node(name, kind string, age time.Duration, size int64) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age)), Labels: map[string]string{
		corev1.LabelHostname: name, driverKey: name, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: "a", corev1.LabelInstanceTypeStable: kind,
	}}}
	s.Nodes = append(s.Nodes, node)
	s.Reports[name] = &v1alpha1.NodeDiskStatus{Filesystems: []v1alpha1.Filesystem{
		{Space: v1alpha1.Space{CapacityBytes: 20 * gi}, Pools: []v1alpha1.Pool{{Name: "node"}}},
		{Space: v1alpha1.Space{CapacityBytes: size, MarginBytes: gi}, Pools: []v1alpha1.Pool{{Name: "data"}}},
	}}
	return node
}

func (s *scene) refuser(name string, age time.Duration, refusal Refusal) *Refuser {
	s.Sighting.Refusers = append(s.Sighting.Refusers,
		Refuser{Node: s.node(name, "large", age, 100*gi), Refusal: refusal, Free: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}})
	return &s.Sighting.Refusers[len(s.Sighting.Refusers)-1]
}

func (s *scene) claim(size string) *Volume {
	s.Volumes = append(s.Volumes, Volume{Class: &storagev1.StorageClass{}, Claim: &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "claim"},
		Spec:       corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}}},
	}})
	return &s.Volumes[len(s.Volumes)-1]
}

func (s *scene) volume(r corev1.NodeSelectorRequirement) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: allOf(r)}}}}
	s.claim("1Gi").Volume = pv
	return pv
}

func (s *scene) answer() Answer {
	answer := Plan(s.Cluster, []Wait{s.Wait})[0]
	s.History = answer.History
	return answer
}

// summary gives the reason, or else what the Cluster Autoscaler's placeholder requires beyond what every one does.
func summary(a Answer) string {
	if a.Request == nil {
		return string(a.Reason)
	}
	var terms []string
	for _, term := range a.Request.Placeholder(ClusterAutoscaler, "image").Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		var parts []string
		for _, r := range term.MatchExpressions {
			if r.Key != corev1.LabelOSStable && r.Key != labelNodePool {
				parts = append(parts, fmt.Sprint(r.Key[strings.LastIndex(r.Key, "/")+1:], " ", r.Operator, " ", r.Values))
			}
		}
		terms = append(terms, strings.Join(parts, ", "))
	}
	return strings.Join(terms, " or ")
}

func TestAnswers(t *testing.T) {
	const zone, in = corev1.LabelTopologyZone, corev1.NodeSelectorOpIn
	affine := func(s *scene, terms ...corev1.NodeSelectorTerm) {
		s.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
	}
	named := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{requirement(metav1.ObjectNameField, in, "old")}}
	for name, c := range map[string]struct {
		edit func(*scene)
		want string
	}{
		"a full disk":               {func(*scene) {}, "hostname NotIn [old]"},
		"a preemption":              {func(s *scene) { s.Pod.Status.NominatedNodeName = "old" }, ""},
		"a node that is starting":   {func(s *scene) { s.refuser("new", time.Minute, Other) }, "hostname NotIn [old]"},
		"a node that never reports": {func(s *scene) { s.refuser("new", settling, Other) }, "hostname NotIn [new old]"},
		"a new node that is full":   {func(s *scene) { s.refuser("new", time.Minute, NoRoom) }, "hostname NotIn [new old]"},
		"a kind that is too small":  {func(s *scene) { s.node("tiny", "small", time.Hour, 50*gi) }, "hostname NotIn [old], instance-type NotIn [small]"},
		"a need beyond every disk":  {func(s *scene) { s.claim("50Gi").Pool = "data" }, "TooLarge"},
		"a larger kind that is busy": {
			func(s *scene) { s.claim("50Gi").Pool = "data"; s.node("busy", "huge", time.Hour, 500*gi) }, "hostname NotIn [old], instance-type NotIn [large]",
		},
		"a larger kind that is tainted": {func(s *scene) {
			s.claim("50Gi").Pool = "data"
			s.node("gpu", "huge", time.Hour, 500*gi).Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		}, "TooLarge"},
		"a cap":                  {func(s *scene) { s.Reports["old"].Filesystems[1].Pools[0].Cap = &v1alpha1.Space{CapacityBytes: gi} }, "TooLarge"},
		"a pool that none has":   {func(s *scene) { s.Pod.Annotations[v1alpha1.AnnotationDisk] = "dta=1Gi" }, "TooLarge"},
		"a hostname":             {func(s *scene) { s.Pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "old"} }, "Pinned"},
		"a DaemonSet's affinity": {func(s *scene) { affine(s, named) }, "Pinned"},
		"a node or a zone":       {func(s *scene) { affine(s, named, allOf(requirement(zone, in, "a"))[0]) }, "zone In [a], hostname NotIn [old]"},
		"a Dataset's mover": {func(s *scene) {
			affine(s, allOf(requirement(datasetdir.NodeKey(datasetUID), corev1.NodeSelectorOpDoesNotExist))...)
			s.refuser("holder", time.Minute, Other).Node.Labels[datasetdir.NodeKey(datasetUID)] = "ready"
		}, "hostname NotIn [holder old]"},
		"a zonal volume":         {func(s *scene) { s.volume(requirement(zone, in, "a")) }, "zone In [a], hostname NotIn [old]"},
		"a driver's node volume": {func(s *scene) { s.volume(requirement(driverKey, in, "old")) }, "Pinned"},
		"a local volume": {func(s *scene) {
			s.volume(requirement(zone, in, "a")).Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt"}
		}, "Pinned"},
		"a class with no provisioner": {func(s *scene) { s.claim("1Gi").Class.Provisioner = "kubernetes.io/no-provisioner" }, "Pinned"},
		"a class of two zones": {func(s *scene) {
			class := s.claim("1Gi").Class
			for _, name := range []string{"a", "b"} {
				class.AllowedTopologies = append(class.AllowedTopologies,
					corev1.TopologySelectorTerm{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: zone, Values: []string{name}}}})
			}
		}, "zone In [a], hostname NotIn [old] or zone In [b], hostname NotIn [old]"},
		"a full zone": {func(s *scene) {
			s.Pod.Labels[v1alpha1.LabelReplicaGroup], s.Pod.Annotations[v1alpha1.AnnotationSpreadBy], s.Sighting.FullDomains = "store", zone, []string{"a"}
		}, "zone Exists [], zone NotIn [a]"},
		"a topology constraint": {func(s *scene) {
			s.Pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: zone, WhenUnsatisfiable: corev1.DoNotSchedule}}
		}, "zone In [a], hostname NotIn [old]"},
		"a device":                {func(s *scene) { s.Pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }, "Unsupported"},
		"no place to be imagined": {func(s *scene) { s.Sighting.Refusers[0].Free = corev1.ResourceList{} }, "NotNeeded"},
		"an earlier scheduler gave up": {func(s *scene) {
			s.Pod.Status.Conditions = []corev1.PodCondition{{Type: v1alpha1.PodNodeRequested, Reason: "GaveUp"}}
		}, "GaveUp"},
	} {
		s := newScene()
		c.edit(s)
		if got := summary(s.answer()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTriesAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Refuser)
		want Reason
	}{
		"each is too small":           {func(*Refuser) {}, GaveUp},
		"each goes to another pod":    {func(n *Refuser) { n.Served = true }, Requested},
		"each goes to another member": {func(n *Refuser) { n.Refusal = NoSlot }, Requested},
		"each was there before":       {func(n *Refuser) { n.Node.CreationTimestamp.Time = now.Add(-2 * time.Hour) }, Requested},
	} {
		s := newScene()
		for i := range maxWasted {
			// A second look at the same nodes is no try.
			if first, second := s.answer(), s.answer(); first.Reason != Requested || second.Reason != Requested {
				t.Fatalf("%s: after %d nodes: got %s and %s", name, i, first.Reason, second.Reason)
			}
			// The autoscaler has removed the last one, which was empty.
			s.Sighting.Refusers = s.Sighting.Refusers[:1]
			c.edit(s.refuser(fmt.Sprint("new-", i), time.Minute, NoRoom))
		}
		if got := s.answer().Reason; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAPlaceholderHasOnlyWhatPlacesThePod(t *testing.T) {
	s := newScene()
	gpu := corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	s.Sighting.Refusers[0].Free["example.com/gpu"] = resource.MustParse("1")
	s.Pod.Spec.Containers[0].Resources.Requests, s.Pod.Spec.PriorityClassName = gpu, "low"
	s.Pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "rack", MatchLabelKeys: []string{"app"}}},
	}}
	s.Reports["old"].Filesystems = []v1alpha1.Filesystem{{Pools: []v1alpha1.Pool{{Name: "node"}, {Name: "data"}}}}
	before := s.Pod.DeepCopy()

	pod := s.answer().Request.Placeholder(ClusterAutoscaler, "image")
	resources := pod.Spec.Containers[0].Resources
	if resources.Requests.StorageEphemeral().Value() != 50*gi || !cmp.Equal(resources.Limits, gpu) || pod.Spec.PriorityClassName != "low" || pod.Labels["app"] != "" {
		t.Errorf("got %+v", pod)
	}
	want := []corev1.PodAffinityTerm{{TopologyKey: "rack", Namespaces: []string{"tenant"}}}
	if diff := cmp.Diff(want, pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution); diff != "" {
		t.Errorf("anti-affinity (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(before, s.Pod); diff != "" {
		t.Errorf("the pod, which is a cache's, has changed:\n%s", diff)
	}
}

func TestTheDigestDoesNotDependOnOrder(t *testing.T) {
	s := newScene()
	s.refuser("other", time.Hour, NoRoom)
	digest := func() string {
		return s.answer().Request.Placeholder(ClusterAutoscaler, "image").Annotations[AnnotationDigest]
	}
	first := digest()
	if slices.Reverse(s.Sighting.Refusers); digest() != first {
		t.Error("the same nodes give another digest")
	}
	if s.refuser("third", time.Hour, NoRoom); digest() == first {
		t.Error("other nodes give the same digest")
	}
}

func TestTheBudgetLeavesRoomForOtherNamespaces(t *testing.T) {
	for nodes, want := range map[int]int{3: 50, 5000: 5} {
		var b Budget
		taken := 0
		for b.Take("greedy", nodes) {
			taken++
		}
		if taken != want || !b.Take("other", nodes) {
			t.Errorf("%d nodes: one namespace gets %d pods, want %d and room for another", nodes, taken, want)
		}
		if b.Return("greedy", nodes); !b.Take("greedy", nodes) {
			t.Errorf("%d nodes: what is returned cannot be taken again", nodes)
		}
	}
}
