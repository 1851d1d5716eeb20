package fencing_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func TestBoundClaims(t *testing.T) {
	on := func(terms string) string { return ", nodeAffinity: {required: {nodeSelectorTerms: [" + terms + "]}}" }
	term := func(key, operator, values string) string {
		return "{matchExpressions: [{key: " + key + ", operator: " + operator + ", values: [" + values + "]}]}"
	}
	host := func(values string) string { return term(corev1.LabelHostname, "In", values) }
	const drbd, san = "csi: {driver: drbd}", "csi: {driver: san}"
	for name, c := range map[string]struct{ volume, source, use, want string }{
		"listed driver":    {drbd + ", storageClassName: any", claimed, writes, "Fenced: CSI driver drbd, class any, listed as fenced"},
		"many writers":     {drbd + ", accessModes: [ReadWriteMany]", claimed, writes, "Unfenced: ReadWriteMany lets a lost node"},
		"many, later":      {drbd + ", accessModes: [ReadWriteOnce, ReadWriteMany]", claimed, maps, "Unfenced"},
		"many, reading":    {drbd + ", accessModes: [ReadWriteMany]", claimedReadOnly, reads, "Harmless"},
		"listed class":     {san + ", storageClassName: quorum", claimed, writes, "Fenced"},
		"another class":    {san + ", storageClassName: plain", claimed, writes, "Unfenced: CSI driver san, class plain, not listed"},
		"no class":         {san, claimed, writes, "Unfenced"},
		"only the class":   {"nfs: {}, storageClassName: quorum", claimed, writes, "Unfenced: nfs, which nothing fences"},
		"mounts, block":    {"iscsi: {}", claimed, reads, "Unfenced: unless the volume itself has readOnly: true"},
		"flag, one node":   {san + ", accessModes: [ReadWriteOncePod]", claimedReadOnly, reads, "Unfenced: first access mode"},
		"flag, many":       {san + ", accessModes: [ReadWriteMany]", claimedReadOnly, writes, "Harmless: read-only"},
		"flag, many later": {san + ", accessModes: [ReadWriteOnce, ReadOnlyMany]", claimedReadOnly, reads, "Unfenced"},
		"flag, GCE":        {"gcePersistentDisk: {}, accessModes: [ReadOnlyMany, ReadWriteOnce]", claimedReadOnly, reads, "Unfenced: the one access mode"},
		"device":           {"fc: {}, volumeMode: Block", claimed, maps, "Unfenced"},
		"device, flag":     {"fc: {}, volumeMode: Block", claimedReadOnly, maps, "Harmless"},
		"device, fenced":   {drbd + ", volumeMode: Block", claimed, maps, "Fenced"},
		"one node":         {"hostPath: {}" + on(host("a")), claimed, writes, "Pinned: hostPath, tied to node a"},
		"one node, twice":  {san + on(host("a")+","+host("a")), claimed, writes, "Pinned"},
		"one node, fenced": {drbd + on(term("linbit.com/hostname", "In", "a")), claimed, writes, "Pinned"},
		"two nodes":        {drbd + on(host("a, b")), claimed, writes, "Fenced"},
		"two terms":        {san + on(host("a")+","+host("b")), claimed, writes, "Unfenced"},
		"a node or a zone": {san + on(host("a")+","+term(corev1.LabelTopologyZone, "In", "z")), claimed, writes, "Unfenced"},
		"all but one node": {san + on(term(corev1.LabelHostname, "NotIn", "a")), claimed, writes, "Unfenced"},
		"unenforced field": {san + on("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}"), claimed, writes, "Unfenced"},
	} {
		w := newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, c.volume))
		wantVolume(t, name, w.classify(t, podWith(t, c.source, c.use)), c.want)
	}
}

func TestInlineCSIIsNeverReadOnly(t *testing.T) {
	const advice = "Unfenced: name it in kubestow.io/shared-volumes"
	for source, want := range map[string]string{
		"csi: {driver: san, readOnly: true}":  advice,
		"csi: {driver: san}":                  advice,
		"csi: {driver: drbd, readOnly: true}": "Fenced",
		"cinder: {readOnly: true}":            advice,
		"gcePersistentDisk: {}":               "Unfenced: unless the volume itself has readOnly: true",
	} {
		wantVolume(t, source, newFakeStorage().classify(t, podWith(t, source, reads)), want)
	}
}

func TestDatalessDrivers(t *testing.T) {
	settings := &v1alpha1.Fencing{DatalessDrivers: []string{"keys.example"}}
	w := newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, "csi: {driver: keys.example}"))
	for source, want := range map[string]string{
		"csi: {driver: secrets-store.csi.k8s.io, readOnly: true}": "Harmless: ends with the pod",
		"csi: {driver: csi.cert-manager.io, readOnly: true}":      "Harmless",
		"csi: {driver: csi.spiffe.io, readOnly: true}":            "Harmless",
		"csi: {driver: keys.example}":                             "Harmless: listed as holding no data",
		"csi: {driver: smb.csi.k8s.io, readOnly: true}":           "Unfenced: fencing.datalessDrivers",
		claimed: "Unfenced",
	} {
		result, err := fencing.Classify(podWith(t, source, reads), settings, w)
		if err != nil {
			t.Fatal(err)
		}
		wantVolume(t, source, result, want)
	}
}

func TestClaimsWithoutVolumes(t *testing.T) {
	dataset := func(name string) string {
		return "metadata: {ownerReferences: [{apiVersion: kubestow.io/v1alpha1, kind: Dataset, name: " + name + "}]}, spec: {volumeName: gone}"
	}
	for claim, want := range map[string]string{
		``:                                     "Fenced: class replicated",
		`spec: {storageClassName: quorum}`:     "Fenced",
		`spec: {accessModes: [ReadWriteMany]}`: "Unfenced: ReadWriteMany",
		`spec: {storageClassName: plain}`:      "Unfenced: not listed",
		`spec: {storageClassName: gp2}`:        "Fenced: migrated to CSI driver ebs.csi.aws.com",
		`spec: {storageClassName: static}`:     "Unfenced: does not tell its type",
		`spec: {storageClassName: missing}`:    "Unfenced: its storage class missing was not found",
		`spec: {storageClassName: ""}`:         "Unfenced: has no storage class",
		`spec: {volumeName: gone}`:             "Unfenced: PersistentVolume gone of claim data was not found",
		`metadata: {annotations: {volume.beta.kubernetes.io/storage-class: plain}}`: "Unfenced: class plain",
		`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`:                     "Unfenced: is being deleted",
		dataset("data"):  "Harmless: Dataset data",
		dataset("other"): "Unfenced",
	} {
		w := newFakeStorage()
		w.claims["data"] = parse[corev1.PersistentVolumeClaim](t, claim)
		w.claims["data"].Name = "data"
		wantVolume(t, claim, w.classify(t, podWith(t, claimed, writes)), want)
	}
	wantVolume(t, "no claim", newFakeStorage().classify(t, podWith(t, claimedReadOnly, reads)), "Unfenced: claim data was not found")
}

func TestAPlacedPodKeepsItsDeletedClaim(t *testing.T) {
	w, pod := newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, "csi: {driver: drbd}")), podWith(t, claimed, writes)
	w.claims["data"].DeletionTimestamp, pod.Spec.NodeName = &pod.CreationTimestamp, "a"
	want := fencing.Volume{Name: "v", Class: fencing.Fenced, Reason: "CSI driver drbd, listed as fenced", Claim: "data", PersistentVolume: "pv-data", Driver: "drbd"}
	if diff := cmp.Diff(want, w.classify(t, pod).Volumes[0]); diff != "" {
		t.Error(diff)
	}
}

func TestEphemeralVolumes(t *testing.T) {
	pod := podWith(t, "ephemeral: {volumeClaimTemplate: {spec: {storageClassName: quorum}}}", writes)
	w := newFakeStorage().bind("app-v", parse[corev1.PersistentVolumeSpec](t, "nfs: {}"))
	wantVolume(t, "a new pod", w.classify(t, pod), "Fenced: class quorum")
	pod.UID = "1"
	wantVolume(t, "a stranger's claim", w.classify(t, pod), "Fenced: class quorum")
	w.claims["app-v"].ObjectMeta = parse[corev1.Pod](t, `metadata: {name: app-v, ownerReferences: [{kind: Pod, uid: "1", controller: true}]}`).ObjectMeta
	wantVolume(t, "its own claim", w.classify(t, pod), "Unfenced: nfs")
}

func TestEveryContainerCounts(t *testing.T) {
	for containers, want := range map[string]string{
		`containers: [{` + reads + `}, {volumeMounts: [{name: other}]}]`:         "Harmless",
		`initContainers: [{` + reads + `}]`:                                      "Harmless",
		`containers: [{}]`:                                                       "Unfenced",
		`containers: [{` + reads + `}, {` + writes + `}]`:                        "Unfenced",
		`containers: [{` + reads + `}, {` + maps + `}]`:                          "Unfenced",
		`containers: [{` + reads + `}], initContainers: [{` + writes + `}]`:      "Unfenced",
		`containers: [{` + reads + `}], ephemeralContainers: [{` + writes + `}]`: "Unfenced",
	} {
		wantVolume(t, containers, newFakeStorage().classify(t, parse[corev1.Pod](t, `spec: {volumes: [{name: v, nfs: {}}], `+containers+`}`)), want)
	}
}

func TestSharedVolumesAreHarmless(t *testing.T) {
	for names, want := range map[string]string{"v": "Harmless: named in", " a , v,": "Harmless", "data,vv": "Unfenced", "": "Unfenced"} {
		pod := podWith(t, claimed, writes)
		pod.Annotations = map[string]string{v1alpha1.AnnotationSharedVolumes: names}
		wantVolume(t, names, newFakeStorage().classify(t, pod), want)
	}
}

func TestAFailedReadGivesNoVerdict(t *testing.T) {
	w := &fakeStorage{err: errors.New("timeout")}
	for _, source := range []string{claimed, "ephemeral: {volumeClaimTemplate: {}}"} {
		if result, err := fencing.Classify(podWith(t, source, writes), &listed, w); !errors.Is(err, w.err) || result.Verdict != "" {
			t.Errorf("%s: got %+v, %v", source, result, err)
		}
	}
}

func TestVerdicts(t *testing.T) {
	w := newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, localDisk))
	sources := map[rune]string{'H': "emptyDir: {}", 'F': "csi: {driver: drbd}", 'P': claimed, 'U': "nfs: {}"}
	// The verdict, the action without and with evictMixedVolumeTypes, and the volumes to blame.
	for classes, want := range map[string]string{
		"":     "Stateless LeaveToKubernetes LeaveToKubernetes ",
		"H":    "Stateless LeaveToKubernetes LeaveToKubernetes ",
		"HF":   "Safe FailOver FailOver F",
		"P":    "Pinned LeaveAlone LeaveAlone P",
		"FP":   "Pinned LeaveAlone LeaveAlone P",
		"UH":   "Unfenced Hold Hold U",
		"PU":   "Unfenced Hold Hold U",
		"FU":   "Mixed Hold FailOver U",
		"HFPU": "Mixed Hold Hold U",
	} {
		pod := &corev1.Pod{}
		for _, class := range classes {
			pod.Spec.Volumes = append(pod.Spec.Volumes, *parse[corev1.Volume](t, "name: "+string(class)+", "+sources[class]))
		}
		result := w.classify(t, pod)
		evicting, err := fencing.Classify(pod, &v1alpha1.Fencing{Fenced: listed.Fenced, EvictMixedVolumeTypes: true}, w)
		got := string(result.Verdict) + " " + string(result.Action) + " " + string(evicting.Action) + " "
		for _, v := range result.Blamed() {
			got += v.Name
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", classes, got, err, want)
		}
	}
}

func TestDescribeIsBounded(t *testing.T) {
	got := fencing.Describe(slices.Repeat([]fencing.Volume{{Name: "v", Reason: "nfs"}}, 100))
	if want := strings.Repeat("v (nfs), ", 4) + "v (nfs) and 95 more"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNothingAddedMakesAPodSafer(t *testing.T) {
	w := newFakeStorage()
	var sources []corev1.VolumeSource
	eachType[corev1.VolumeSource](func(name string, _ bool) { sources = append(sources, *parse[corev1.VolumeSource](t, name+": {}")) })
	for i, spec := range []string{localDisk, "nfs: {}", "iscsi: {}", "csi: {driver: drbd}", "csi: {driver: drbd}, accessModes: [ReadOnlyMany]"} {
		name := strconv.Itoa(i)
		w.bind(name, parse[corev1.PersistentVolumeSpec](t, spec))
		for _, flag := range []bool{false, false, true} {
			sources = append(sources, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name, ReadOnly: flag}})
		}
	}
	byRisk := []v1alpha1.Verdict{"Stateless", "Safe", "Pinned", "Unfenced", "Mixed"}
	seen := map[v1alpha1.Verdict]bool{}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		pod, risk := &corev1.Pod{}, 0
		for step := range 8 {
			mount := corev1.VolumeMount{Name: strconv.Itoa(step), ReadOnly: random.IntN(2) == 0}
			if volumes := pod.Spec.Volumes; len(volumes) > 0 && random.IntN(3) == 0 {
				mount.Name = volumes[random.IntN(len(volumes))].Name
			} else {
				pod.Spec.Volumes = slices.Insert(volumes, random.IntN(len(volumes)+1), corev1.Volume{Name: mount.Name, VolumeSource: sources[random.IntN(len(sources))]})
			}
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{VolumeMounts: []corev1.VolumeMount{mount}})

			result := w.classify(t, pod)
			now := slices.Index(byRisk, result.Verdict)
			if now < risk || (result.Action == fencing.Hold) != (len(result.Of(fencing.Unfenced)) > 0) {
				t.Fatalf("seed %d: from %s to %+v", seed, byRisk[risk], result)
			}
			risk, seen[result.Verdict] = now, true
			for what, other := range map[string]struct {
				settings *v1alpha1.Fencing
				storage  *fakeStorage
			}{"with nothing listed": {&v1alpha1.Fencing{}, w}, "with its claims unknown": {&listed, &fakeStorage{}}} {
				if less, err := fencing.Classify(pod, other.settings, other.storage); err != nil || result.Action == fencing.Hold && less.Action != fencing.Hold {
					t.Fatalf("seed %d: a held pod is %+v %s; %v", seed, less, what, err)
				}
			}
		}
	}
	if len(seen) != len(byRisk) {
		t.Errorf("only these verdicts came up: %v", seen)
	}
}
