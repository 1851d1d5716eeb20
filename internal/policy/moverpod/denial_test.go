package moverpod

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func dir(uid, gid, mode uint32) *moverapi.Inode {
	return &moverapi.Inode{UID: uid, GID: gid, Mode: mode}
}

// tree has files of the users, each in the group of the same number.
func tree(root, state *moverapi.Inode, users ...uint32) *moverapi.Owners {
	o := &moverapi.Owners{Root: *root, State: state}
	for _, user := range users {
		o.Add(user, user)
	}
	return o
}

func describe(own *corev1.PodSecurityContext, i Identity, t Tenancy) string {
	c, text := securityContext(own.DeepCopy(), i, t), "assigned"
	if c.RunAsUser != nil {
		text = fmt.Sprint(*c.RunAsUser)
	}
	if c.RunAsGroup != nil {
		text += fmt.Sprint(":", *c.RunAsGroup)
	}
	for _, group := range c.SupplementalGroups {
		text += fmt.Sprint("+", group)
	}
	if c.FSGroup != nil {
		text += fmt.Sprint(" fsGroup ", *c.FSGroup)
	}
	if i.LosesOwners() {
		text += " lossy"
	}
	return text
}

// Each case is what its movers find, one after another, and who they therefore are.
func TestSearchForAnIdentity(t *testing.T) {
	formatted, open, restricted := dir(0, 0, 0o755), dir(0, 0, 0o777), Tenancy{Restricted: true}
	app, released := Application{User: 1000, Group: 2000}, tree(dir(0, User, 0o775), dir(User, User, 0o700), User)
	reads := func(source *moverapi.Owners) Denial { return Denial{Source: source} }
	writes := func(target *moverapi.Owners) Denial { return Denial{Target: target} }
	gives := func(source, target *moverapi.Owners) Denial {
		return Denial{Source: source, Target: target, OwnersNotKept: true}
	}
	into := func(dest *moverapi.Inode, target *moverapi.Owners) Denial {
		target.Dest = dest
		return writes(target)
	}
	sender, receiver, importer := Denial.OfSender, Denial.OfReceiver, Denial.OfImporter
	for name, c := range map[string]struct {
		mover   func(Denial) Remedy
		app     Application
		own     *corev1.PodSecurityContext
		tenancy Tenancy
		denials []Denial
		want    []string
		advice  string
	}{
		"a sender of one user's files": {mover: sender, denials: []Denial{reads(tree(open, nil, 999))}, want: []string{"65532:65532", "999:999"}},
		"a sender of a private root": {
			mover: sender, denials: []Denial{reads(&moverapi.Owners{Root: *dir(999, 70, 0o700), Unlisted: true})}, want: []string{"65532:65532", "999:70"},
		},
		"a sender of two users' files": {
			mover: sender, denials: []Denial{reads(tree(open, nil, 7, 8)), reads(tree(open, nil, 7, 8))}, want: []string{"65532:65532", "65532:65532+7+8", "0:0"},
		},
		"the same where root is forbidden": {
			mover: sender, tenancy: restricted, denials: []Denial{reads(tree(open, nil, 7, 8)), reads(tree(open, nil, 7, 8))},
			want: []string{"65532:65532", "65532:65532+7+8"}, advice: "pod-security.kubernetes.io/enforce=baseline",
		},
		"a sender whose user is assigned": {
			mover: sender, tenancy: Tenancy{AssignsUsers: true}, denials: []Denial{reads(tree(open, nil, 999))}, want: []string{"assigned"}, advice: "{runAsUser: 999}",
		},
		"a receiver on a new filesystem": {
			mover: receiver, tenancy: restricted,
			denials: []Denial{writes(tree(formatted, nil)), gives(tree(open, nil, 999), tree(dir(0, User, 0o775), dir(User, User, 0o700)))},
			want:    []string{"65532:65532", "65532:65532 fsGroup 65532", "999:999 fsGroup 999"},
		},
		"a driver without fsGroup": {
			mover: receiver, app: app, denials: []Denial{writes(tree(formatted, nil)), writes(tree(formatted, nil))}, want: []string{"1000:2000", "1000:2000 fsGroup 2000", "0:0"},
		},
		"a receiver on a volume with files": {
			mover: receiver, app: app, tenancy: restricted, denials: []Denial{writes(tree(formatted, nil, 0)), writes(tree(formatted, nil, 0))},
			want: []string{"1000:2000", "1000:2000+0"}, advice: "{runAsUser: 1000, fsGroup: 2000}",
		},
		"a data directory at the root": {
			mover: receiver, denials: []Denial{gives(tree(dir(999, 999, 0o700), nil, 999), tree(open, nil))}, want: []string{"65532:65532", "0:0"},
		},
		"a copy of the first release": {
			mover: receiver, app: app, denials: []Denial{writes(released), gives(tree(open, nil, 1000), released)}, want: []string{"1000:2000", "65532:2000+65532", "0:0"},
		},
		"that copy where root is forbidden": {
			mover: receiver, tenancy: restricted, denials: []Denial{gives(tree(open, nil, 1000), released)}, want: []string{"65532:65532", "65532:1000+65532 lossy"},
		},
		"storage that squashes root": {
			mover: receiver, denials: []Denial{gives(tree(open, nil, 7, 8), tree(open, nil)), gives(tree(open, nil, 7, 8), tree(open, nil)), gives(tree(open, nil, 7, 8), tree(open, nil))},
			want: []string{"65532:65532", "65532:65532+7+8", "0:0", "65532:65532+7+8 lossy"},
		},
		"a receiver whose user was given": {
			mover: receiver, own: &corev1.PodSecurityContext{RunAsUser: new(int64(7))},
			denials: []Denial{writes(tree(formatted, nil)), gives(tree(open, nil, 999), tree(dir(0, 7, 0o775), nil)), writes(released)},
			want:    []string{"7", "7 fsGroup 7", "7 lossy"}, advice: "Remove spec.pod.securityContext",
		},
		"an import into a new filesystem": {mover: importer, app: app, denials: []Denial{writes(tree(formatted, nil))}, want: []string{"1000:2000", "1000:2000 fsGroup 2000"}},
		"an import that the first release began": {
			mover: importer, app: app, tenancy: restricted, denials: []Denial{writes(tree(dir(0, User, 0o775), dir(User, User, 0o755)))}, want: []string{"1000:2000", "65532:65532"},
		},
		"an import beside a group's files": {mover: importer, denials: []Denial{writes(tree(dir(0, 5, 0o775), nil, 999))}, want: []string{"65532:65532", "65532:65532+5"}},
		"an import into a user's directory": {
			mover: importer, denials: []Denial{into(dir(999, 999, 0o700), tree(open, nil, 999))}, want: []string{"65532:65532", "999:999"},
		},
		"an import beside root's files": {mover: importer, denials: []Denial{writes(tree(formatted, nil, 0))}, want: []string{"65532:65532", "0:0"}},
		"an import that no one user can do": {
			mover: importer, denials: []Denial{into(dir(999, 999, 0o700), tree(formatted, nil, 999))}, want: []string{"65532:65532"}, advice: "{runAsUser: 999, fsGroup: 999}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ran := Identity{}.Next("claim", c.app, c.own, c.tenancy)
			got, advice := []string{describe(c.own, ran, c.tenancy)}, ""
			for _, denial := range c.denials {
				denial.Ran, denial.Own, denial.Tenancy = ran, c.own, c.tenancy
				remedy := c.mover(denial)
				if advice = remedy.Advice; remedy.Retry {
					ran = remedy.Next.Next("claim", c.app, c.own, c.tenancy)
					got = append(got, describe(c.own, ran, c.tenancy))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if (advice == "") != (c.advice == "") || !strings.Contains(advice, c.advice) {
				t.Errorf("the advice is %q, want %q", advice, c.advice)
			}
			if later := describe(c.own, ran.Lasting(), c.tenancy); strings.Contains(later, "fsGroup") {
				t.Errorf("a later pod, on a volume that has files by then, is %s", later)
			}
		})
	}
}

func TestFSGroupIsOnlyForAVolumeThatIsStillEmpty(t *testing.T) {
	ended := time.Unix(1e9, 0)
	pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: ContainerName, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(ended)}},
	}}}}
	pod.Annotations = map[string]string{AnnotationIdentity: Identity{User: User, Group: User}.Encode()}
	denial := DenialOf(pod, nil, Tenancy{})
	denial.Target = tree(dir(0, 0, 0o755), nil)
	next := denial.OfImporter().Next
	if soon, used, late := next.At(ended.Add(time.Second), false), next.At(ended, true), next.At(ended.Add(time.Hour), false); !soon.Open || used.Open || late.Open {
		t.Errorf("got an fsGroup at once: %t; beside another pod: %t; an hour later: %t", soon.Open, used.Open, late.Open)
	}
	if got := describe(nil, next.Next("", Application{User: 7, Group: 8}, nil, Tenancy{}), Tenancy{}); got != "7:8 fsGroup 8" {
		t.Errorf("the volume is opened for %s, and not for the application that came meanwhile", got)
	}
}

func TestSearchEnds(t *testing.T) {
	ran := Identity{}.Next("claim", Application{}, nil, Tenancy{})
	for user := range uint32(100) {
		remedy := Denial{Ran: ran, Source: tree(dir(0, 0, 0o777), nil, user+1)}.OfSender()
		if ran = remedy.Next; !remedy.Retry {
			return
		}
	}
	t.Error("a volume whose owner keeps changing gets new pods with no backoff")
}

func TestSenderLeavesItsVolumeAlone(t *testing.T) {
	app := &corev1.Pod{Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1)), FSGroup: new(int64(2))},
		Volumes:         []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}},
		Containers: []corev1.Container{{Name: "proxy"}, {VolumeMounts: []corev1.VolumeMount{{Name: "v"}}, SecurityContext: &corev1.SecurityContext{
			RunAsUser: new(int64(3)), SELinuxOptions: &corev1.SELinuxOptions{Level: "s0:c1,c2"},
		}}},
	}}
	for name, c := range map[string]struct {
		app     Application
		mode    corev1.PersistentVolumeAccessMode
		own     *corev1.PodSecurityContext
		tenancy Tenancy
		want    string
	}{
		"beside an application": {app: ApplicationOf(app, "data"), mode: corev1.ReadWriteOnce, want: "3:2 [] s0:c1,c2 readOnly=false"},
		"alone":                 {mode: corev1.ReadWriteMany, want: "65532:65532 [] s0 readOnly=false"},
		"ReadOnlyMany":          {mode: corev1.ReadOnlyMany, want: "65532:65532 [] s0 readOnly=true"},
		"with an fsGroup":       {own: app.Spec.SecurityContext, mode: corev1.ReadWriteOnce, want: "1:-1 [2] s0 readOnly=false"},
		"on OpenShift":          {app: ApplicationOf(app, "data"), tenancy: Tenancy{AssignsUsers: true}, mode: corev1.ReadWriteOnce, want: "-1:-1 []  readOnly=false"},
	} {
		pod := SyncMover{
			Owner:    &v1alpha1.Sync{Spec: v1alpha1.SyncSpec{Pod: v1alpha1.PodSettings{SecurityContext: c.own}}},
			Claim:    &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{c.mode}}},
			Identity: Identity{}.Next("claim", c.app, c.own, c.tenancy), Tenancy: c.tenancy, SELinux: c.app.SELinux,
		}.Sender(moverapi.SenderSpec{})
		s := pod.Spec.SecurityContext
		got := fmt.Sprintf("%d:%d %v %s readOnly=%t", ptr.Deref(s.RunAsUser, -1), ptr.Deref(s.RunAsGroup, -1), s.SupplementalGroups,
			ptr.Deref(s.SELinuxOptions, corev1.SELinuxOptions{}).Level, pod.Spec.Volumes[1].PersistentVolumeClaim.ReadOnly)
		if got != c.want || s.FSGroup != nil || !pod.Spec.Containers[0].VolumeMounts[0].ReadOnly {
			t.Errorf("%s: got %s, want %s with no fsGroup and a read-only mount", name, got, c.want)
		}
	}
}
