package fencing_test

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A sourceCase has the initial of a type's class for each of: a writer, read-only
// mounts, the volume-level flag, and that flag on a ReadOnlyMany volume.
type sourceCase struct{ inline, persistent, driver string }

var sourceCases = map[string]sourceCase{
	"configMap": {inline: "HH"}, "secret": {inline: "HH"}, "projected": {inline: "HH"}, "downwardAPI": {inline: "HH"},
	"emptyDir": {inline: "HH"}, "gitRepo": {inline: "HH"}, "image": {inline: "HH"},

	"hostPath":  {"UU", "UUUU", ""},
	"nfs":       {"UHH", "UHHH", ""},
	"cephfs":    {"UHH", "UHHH", ""},
	"glusterfs": {"UHH", "UHHH", ""},
	"quobyte":   {"UHH", "UHHH", ""},

	"iscsi":                {"UUH", "UUHH", ""},
	"fc":                   {"UUH", "UUHH", ""},
	"rbd":                  {"UUH", "UUHH", ""},
	"scaleIO":              {"UUH", "UUHH", ""},
	"storageos":            {"UUH", "UUHH", ""},
	"flexVolume":           {"UUH", "UUHH", ""},
	"flocker":              {"UU", "UUHH", ""},
	"photonPersistentDisk": {"UU", "UUHH", ""},
	"local":                {"", "UUHH", ""},

	"csi":                  {"UUU", "UUUH", ""},
	"awsElasticBlockStore": {"FFF", "FFFH", "ebs.csi.aws.com"},
	"azureDisk":            {"UUU", "UUUH", "disk.csi.azure.com"},
	"azureFile":            {"UHH", "UHHH", "file.csi.azure.com"},
	"cinder":               {"UUU", "UUUH", "cinder.csi.openstack.org"},
	"gcePersistentDisk":    {"UUH", "UUUH", "pd.csi.storage.gke.io"},
	"portworxVolume":       {"UUH", "UUUH", "pxd.portworx.com"},
	"vsphereVolume":        {"UU", "UUUH", "csi.vsphere.vmware.com"},

	// These lead to a claim, and have tests of their own.
	"persistentVolumeClaim": {inline: "UUU"}, "ephemeral": {inline: "UU"},
}

// eachType visits the members of one of Kubernetes' two unions of volume types.
func eachType[Union any](visit func(name string, hasFlag bool)) {
	for member := range reflect.TypeFor[Union]().Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		_, hasFlag := member.Type.Elem().FieldByName("ReadOnly")
		visit(name, hasFlag)
	}
}

func checkType(t *testing.T, name, want string, storages []*fakeStorage, pods []*corev1.Pod) {
	t.Helper()
	var got string
	for i, pod := range pods {
		v := storages[i].classify(t, pod).Volumes[0]
		if strings.Contains(v.Reason, "does not know") || want == "" {
			t.Errorf("Kubernetes has the volume type %s: teach it to source.go, and list it in sourceCases", name)
			return
		}
		if v.Driver != sourceCases[name].driver {
			t.Errorf("%s has the driver %q", name, v.Driver)
		}
		got += string(v.Class[0])
	}
	if got != want {
		t.Errorf("%s: got the classes %s, want %s", name, got, want)
	}
}

func TestEveryInlineType(t *testing.T) {
	w := newFakeStorage()
	eachType[corev1.VolumeSource](func(name string, hasFlag bool) {
		pods := []*corev1.Pod{podWith(t, name+": {}", writes), podWith(t, name+": {}", reads)}
		if hasFlag {
			pods = append(pods, podWith(t, name+": {readOnly: true}", writes))
		}
		checkType(t, name, sourceCases[name].inline, []*fakeStorage{w, w, w}, pods)
	})
}

func TestEveryPersistentType(t *testing.T) {
	eachType[corev1.PersistentVolumeSource](func(name string, hasFlag bool) {
		source := name + ": {}"
		if hasFlag {
			// Kubelet does not go by this one, so it must change nothing.
			source = name + ": {readOnly: true}"
		}
		bound := func(mode string) *fakeStorage {
			return newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, source+", accessModes: ["+mode+"]"))
		}
		once, many, flagged := bound("ReadWriteOnce"), bound("ReadOnlyMany"), podWith(t, claimedReadOnly, writes)
		checkType(t, name, sourceCases[name].persistent, []*fakeStorage{many, many, once, many},
			[]*corev1.Pod{podWith(t, claimed, writes), podWith(t, claimed, reads), flagged, flagged})
	})
}

// A type that is newer than ours is decoded as no type at all.
func TestUnknownTypeIsNeverHarmless(t *testing.T) {
	w := newFakeStorage().bind("data", parse[corev1.PersistentVolumeSpec](t, "accessModes: [ReadOnlyMany]"))
	wantVolume(t, "inline", w.classify(t, podWith(t, "", reads)), "Unfenced: does not know")
	wantVolume(t, "persistent", w.classify(t, podWith(t, claimedReadOnly, reads)), "Unfenced: does not know")
}

func TestReadOnlyMustHoldAgainstEveryContainer(t *testing.T) {
	const recursive = `volumeMounts: [{name: v, readOnly: true, recursiveReadOnly: Enabled}]`
	for _, c := range []struct{ source, use, want string }{
		{"hostPath: {}", reads, "Unfenced: a mount below it may be writable"},
		{"hostPath: {}", strings.Replace(recursive, "Enabled", "IfPossible", 1), "Unfenced: a mount below it"},
		{"hostPath: {}", recursive + "}, {" + reads, "Unfenced: a mount below it"},
		{"hostPath: {}", recursive, "Harmless: read-only"},
		{"hostPath: {path: /etc/localtime}", reads, "Harmless: read-only"},
		{"hostPath: {path: /library}", reads, "Unfenced: a mount below it"},
		{"hostPath: {type: File}", reads, "Harmless: read-only"},
		{"hostPath: {type: BlockDevice}", recursive, "Unfenced: nothing fences"},
		{"nfs: {readOnly: true}", reads + "}, {securityContext: {privileged: true}", "Unfenced: a privileged container"},
		{"iscsi: {readOnly: true}", reads + ", securityContext: {capabilities: {add: [sys_admin]}}", "Unfenced: a privileged container"},
		{"nfs: {}", reads + ", securityContext: {privileged: false, capabilities: {add: [NET_ADMIN]}}", "Harmless: read-only"},
	} {
		wantVolume(t, c.source+" "+c.use, newFakeStorage().classify(t, podWith(t, c.source, c.use)), c.want)
	}
}
