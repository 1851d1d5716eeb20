package moverpod

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/attempts"
)

// emptyFor is how long a volume that was seen empty counts as such. It allows for a node's clock.
const emptyFor = 5 * time.Minute

// AnnotationIdentity has an Identity: on a mover pod its own, and on an Import that of its next mover.
const AnnotationIdentity = KeyPrefix + "identity"

// Identity is who a mover runs as. The manager cannot look into a volume, so the
// first is a guess, and a mover that is denied says whose files it found: see
// Denial. The volume has the truth, so losing an Identity only costs a few starts.
type Identity attempts.Identity

// ReadIdentity reads AnnotationIdentity. The result is zero if there is none, and
// the error says that another release wrote it.
func ReadIdentity(object metav1.Object) (Identity, error) {
	stored, _, err := attempts.IdentityCodec.Read(object.GetAnnotations(), AnnotationIdentity)
	return Identity(stored), err
}

// IdentityOf returns that of a mover pod, or zero if it is not known.
func IdentityOf(pod *corev1.Pod) Identity {
	// A pod's is never written again, so one of another release is safe to pass over.
	i, _ := ReadIdentity(pod)
	return i
}

// Encode gives the value of AnnotationIdentity.
func (i Identity) Encode() string { return attempts.IdentityCodec.Encode(attempts.Identity(i)) }

// Next returns the identity of a new pod, from the one that was stored for it.
// If that is none of this claim's, it is the application's. own is as in Denial.
func (i Identity) Next(claim types.UID, app Application, own *corev1.PodSecurityContext, t Tenancy) Identity {
	if i.Claim != claim || !isUser(i.User) {
		if app.User == 0 {
			app.User, app.Group = User, User
		}
		return Identity{Claim: claim, User: app.User, Group: app.Group}
	}
	if i.Open && !i.FromSource && app.User != 0 {
		// The application may have come since the first guess, to which nothing in an empty volume is tied.
		i.User, i.Group = app.User, app.Group
	}
	i.Root = i.Root && own == nil && t.AdmitsRoot()
	return i
}

// Lasting is what to store once a pod has this identity. The rest was true only for
// the volume as it was just seen, so a later pod finds it out again.
func (i Identity) Lasting() Identity {
	i.Lossy, i.Open, i.Seen, i.NoRoot, i.Changes = false, false, 0, false, 0
	return i
}

// At forgets that the volume was empty if another pod uses it, or may have while nobody looked.
func (i Identity) At(now time.Time, inUse bool) Identity {
	i.Open = i.Open && !inUse && now.Sub(time.Unix(i.Seen, 0)) < emptyFor
	return i
}

// Refused returns the second best, if a pod may have been refused for being root.
func (i Identity) Refused() (next Identity, ok bool) {
	ok = i.Root
	i.Root, i.NoRoot, i.Changes = false, true, i.Changes+1
	return i, ok
}

// LosesOwners reports whether a receiver gives all files to User, although the source's are not all that user's.
func (i Identity) LosesOwners() bool { return i.Lossy && !i.Root }

func isUser(id int64) bool { return 0 < id && id <= math.MaxInt32 }

// joining returns a copy that is a member of the groups.
func (i Identity) joining(groups ...uint32) Identity {
	i.Groups = slices.Clone(i.Groups)
	for _, group := range groups {
		if group <= math.MaxInt32 && !i.isIn(group) && len(i.Groups) < maxGroups {
			i.Groups = append(i.Groups, int64(group))
		}
	}
	slices.Sort(i.Groups)
	return i
}

func (i Identity) isIn(group uint32) bool {
	return i.Group == int64(group) || slices.Contains(i.Groups, int64(group))
}

// runsLike reports whether two pods would have the same rights and orders.
func (i Identity) runsLike(other Identity) bool {
	if i.Root || other.Root {
		return i.Root == other.Root
	}
	return i.User == other.User && i.Group == other.Group && slices.Equal(i.Groups, other.Groups) && i.Lossy == other.Lossy
}

// securityContext uses the one that was given, if any, and adds no user to it.
// Without an identity it is the image's user with an fsGroup, for a volume that is KubeStow's own.
func securityContext(own *corev1.PodSecurityContext, i Identity, t Tenancy) *corev1.PodSecurityContext {
	c := cmp.Or(own, &corev1.PodSecurityContext{})
	switch {
	case own != nil, t.AssignsUsers:
	case i.Root:
		c.RunAsUser, c.RunAsGroup = new(int64(0)), new(int64(0))
	case i.User == 0:
		c.RunAsUser, c.RunAsGroup, c.FSGroup = new(int64(User)), new(int64(User)), new(int64(User))
	default:
		c.RunAsUser, c.RunAsGroup, c.SupplementalGroups = new(i.User), new(i.Group), slices.Clone(i.Groups)
	}
	if i.Open && !i.Root && !t.AssignsUsers {
		c.FSGroup = new(*cmp.Or(c.FSGroup, c.RunAsGroup, c.RunAsUser, new(int64(User))))
	}
	if c.RunAsNonRoot == nil && (c.RunAsUser == nil || *c.RunAsUser != 0) {
		c.RunAsNonRoot = new(true)
	}
	// Or every retry would walk the whole volume. It also bounds an fsGroup that admission adds.
	c.FSGroupChangePolicy = cmp.Or(c.FSGroupChangePolicy, new(corev1.FSGroupChangeOnRootMismatch))
	c.SeccompProfile = cmp.Or(c.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	return c
}
