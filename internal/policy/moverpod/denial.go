package moverpod

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// maxChanges ends a search for an identity, as in a volume whose owners keep changing.
	maxChanges = 8
	maxGroups  = 2 * moverapi.MaxOwners

	leaveItToUs = "Remove spec.pod.securityContext, and KubeStow looks for an identity that works"
)

// Denial is the end of a mover whose identity could not do the job.
type Denial struct {
	// Ran is that identity, and Own the security context that its owner gave in its place, if any.
	Ran     Identity
	Own     *corev1.PodSecurityContext
	Tenancy Tenancy
	// Source and Target are what it found. Either may be nil.
	Source, Target *moverapi.Owners
	// OwnersNotKept is set if it had access, and could not give files their owners.
	OwnersNotKept bool

	ended int64
}

// DenialOf starts one from a failed pod. Add what its mover found.
func DenialOf(pod *corev1.Pod, own *corev1.PodSecurityContext, t Tenancy) Denial {
	d := Denial{Ran: IdentityOf(pod), Own: own, Tenancy: t}
	for _, status := range pod.Status.ContainerStatuses {
		if end := status.State.Terminated; end != nil && status.Name == ContainerName {
			d.ended = end.FinishedAt.Unix()
		}
	}
	return d
}

// Remedy is what follows a Denial.
type Remedy struct {
	// Next is to be stored for the next pod.
	Next Identity
	// Retry says that Next may do better, so that the denial is no failure.
	Retry bool
	// Advice otherwise gives the setting that works, if one is known.
	Advice string
}

// Explain adds the advice to a mover's message, and leaves room for it in a condition.
func (r Remedy) Explain(message string) string {
	if r.Advice == "" {
		return message
	}
	return fmt.Sprintf("%.350s. %s", message, r.Advice)
}

// OfSender finds who may read the source: its one owner, a member of its groups, or else root.
func (d Denial) OfSender() Remedy {
	if d.Source == nil {
		return d.giveUp("")
	}
	owners, groups := slices.Clone(d.Source.UIDs), slices.Clone(d.Source.GIDs)
	if root := d.Source.Root; root.Mode&0o005 != 0o005 {
		owners, groups = append(owners, root.UID), append(groups, root.GID)
	}
	next := d.Ran.joining(groups...)
	if user, ok := soleUser(owners); ok && user != next.User {
		next.User, next.Group, next.Groups = user, groupOf(d.Source), nil
		next = next.joining(groups...)
	}
	return d.settle(next, true, "Or leave out what the sender cannot read, with spec.exclude")
}

// OfReceiver finds who may write the target, and give the copies their owners.
func (d Denial) OfReceiver() Remedy {
	if d.Target == nil {
		return d.giveUp("")
	}
	next, target := d.Ran, *d.Target
	if source := d.Source; source != nil {
		if user, ok := soleUser(source.UIDs); ok {
			next.User, next.Group, next.Groups, next.FromSource = user, groupOf(source), nil, true
		}
		next = next.joining(source.GIDs...)
		// Such a root is a data directory itself, and only root can give it away.
		private := source.Root.UID != 0 && source.Root.Mode&0o027 == 0 && source.Root.UID != target.Root.UID
		next.Lossy = next.Lossy || private
		if target.State != nil && !slices.Contains(target.UIDs, target.State.UID) {
			// A receiver that has copied nothing takes its state away as it ends.
			target.State = nil
		}
	}
	switch state := target.State; {
	case state != nil && int64(state.UID) != next.User && isUser(int64(state.UID)):
		// Only root can take a copy over from the user who began it.
		next.User, next.Lossy = int64(state.UID), next.Lossy || next.FromSource
		next.FromSource = false
	case state == nil && !next.FromSource && !target.Empty():
		if user, ok := soleUser(append(slices.Clone(target.UIDs), target.Root.UID)); ok {
			next.User = user
		}
	}
	if !target.Empty() {
		next = next.joining(target.GIDs...)
	}
	if next.Open = d.mayOpen(next, &target); !next.Open {
		next = next.entering(target.Root)
	}
	next.Lossy = next.Lossy || d.OwnersNotKept && next.runsLike(d.Ran)
	return d.settle(next, true, fsGroupAdvice(next))
}

// OfImporter finds who may write the directories that an import needs: the
// application's user if a group lets it, or else one of their owners.
func (d Denial) OfImporter() Remedy {
	if d.Target == nil {
		return d.giveUp("")
	}
	target, next := d.Target, d.Ran
	if next.Open = d.mayOpen(next, target); next.Open {
		return d.settle(next, false, "")
	}
	var dirs []moverapi.Inode
	for _, dir := range []*moverapi.Inode{cmp.Or(target.State, &target.Root), cmp.Or(target.Dest, &target.Root)} {
		dirs, next = append(dirs, *dir), next.entering(*dir)
	}
	writesAll := func(i Identity) bool {
		return !slices.ContainsFunc(dirs, func(dir moverapi.Inode) bool { return !i.mayWrite(dir) })
	}
	for _, user := range []int64{next.User, int64(dirs[0].UID), int64(dirs[1].UID)} {
		if candidate := next.becoming(user, dirs); isUser(user) && writesAll(candidate) && !candidate.runsLike(d.Ran) {
			return d.settle(candidate, false, "")
		}
	}
	if owner := int64(dirs[1].UID); isUser(owner) {
		next = next.becoming(owner, dirs)
	}
	stuck := d.Ran
	stuck.Open = false
	// An importer gives no file away, so what root wrote in another user's directory would be of no use to that user.
	return d.settle(stuck, dirs[1].UID == 0 && writesAll(Identity{}), fsGroupAdvice(next))
}

// mayOpen reports whether an fsGroup may help, and can change no file.
func (d Denial) mayOpen(next Identity, target *moverapi.Owners) bool {
	tried := d.Ran.Open && d.Ran.Group == next.Group
	if d.Own != nil {
		return target.Empty() && !d.Ran.Open && d.Own.FSGroup == nil
	}
	return target.Empty() && !tried && !next.mayWrite(target.Root)
}

// settle takes next if it differs from what was denied. Root comes in only if it does not, or loses owners.
func (d Denial) settle(next Identity, rootHelps bool, alternative string) Remedy {
	switch {
	case d.Ran.Changes >= maxChanges:
		return d.giveUp("")
	case (d.Own != nil || d.Tenancy.AssignsUsers) && d.OwnersNotKept && !d.Ran.Lossy:
		next = d.Ran
		next.Open, next.Lossy = false, true
		return d.retry(next)
	case d.Own != nil && next.Open && !d.Tenancy.AssignsUsers:
		next = d.Ran
		next.Open = true
		return d.retry(next)
	case d.Own != nil:
		return d.giveUp(leaveItToUs)
	case d.Tenancy.AssignsUsers:
		if next.User == d.Ran.User || next.Lossy {
			next.User = 0
		}
		return d.giveUp(fmt.Sprintf("The platform assigns the mover's user: set spec.pod.securityContext: {runAsUser: %d}, with a spec.pod.serviceAccountName that may run as that user", next.User))
	}
	// Root is denied where a file server squashes it.
	next.NoRoot, next.Root = d.Ran.NoRoot || d.Ran.Root, false
	helps := next.Open || !next.runsLike(d.Ran)
	next.Root = (next.Lossy || !helps) && rootHelps && !next.NoRoot && d.Tenancy.AdmitsRoot()
	switch {
	case helps || next.Root:
		return d.retry(next)
	case rootHelps:
		return d.giveUp(fmt.Sprintf("That takes root, %s. %s", whyNoRoot(d.Tenancy), alternative))
	}
	return d.giveUp("No one user can write there. " + strings.Replace(alternative, "Or set", "Set", 1))
}

func (d Denial) retry(next Identity) Remedy {
	next.Changes, next.Seen = d.Ran.Changes+1, d.ended
	return Remedy{Next: next, Retry: true}
}

func (d Denial) giveUp(advice string) Remedy {
	return Remedy{Next: d.Ran.Lasting(), Advice: advice}
}

func whyNoRoot(t Tenancy) string {
	switch {
	case t.AssignsUsers:
		return "which needs spec.pod.securityContext: {runAsUser: 0} and a spec.pod.serviceAccountName that may run as root"
	case t.Restricted:
		return fmt.Sprintf("which the mover becomes once the namespace has the label %s=%s", psa.EnforceLevelLabel, psa.LevelBaseline)
	}
	return "which an admission policy or the storage refused; it needs Pod Security baseline, and a volume that does not squash root"
}

func fsGroupAdvice(i Identity) string {
	return fmt.Sprintf("Or set spec.pod.securityContext: {runAsUser: %d, fsGroup: %d}, with which kubelet changes the group and modes of all files in the volume, if its driver supports that", i.User, i.Group)
}

// OwnersLost is the message about a copy whose receiver LosesOwners.
func OwnersLost(own *corev1.PodSecurityContext, t Tenancy) string {
	const lost = "the files are copied, but not with their owners, so the application may be unable to use them"
	if own != nil {
		return lost + ". " + leaveItToUs
	}
	return fmt.Sprintf("%s. Keeping the owners takes root, %s. Or, if one user owns all of the source, start again with an empty target claim", lost, whyNoRoot(t))
}

// becoming also takes the group of a directory that the new user owns.
func (i Identity) becoming(user int64, dirs []moverapi.Inode) Identity {
	owned := slices.IndexFunc(dirs, func(dir moverapi.Inode) bool { return int64(dir.UID) == user && dir.GID <= math.MaxInt32 })
	if user != i.User && owned >= 0 {
		i.Group = int64(dirs[owned].GID)
		i.Groups = slices.DeleteFunc(slices.Clone(i.Groups), func(group int64) bool { return group == i.Group })
	}
	i.User = user
	return i
}

// entering joins a directory's group, if that is what it takes to write there.
func (i Identity) entering(dir moverapi.Inode) Identity {
	if !i.mayWrite(dir) && dir.Mode&0o030 == 0o030 {
		return i.joining(dir.GID)
	}
	return i
}

func (i Identity) mayWrite(dir moverapi.Inode) bool {
	switch {
	case int64(dir.UID) == i.User:
		return dir.Mode&0o300 == 0o300
	case i.isIn(dir.GID):
		return dir.Mode&0o030 == 0o030
	}
	return dir.Mode&0o003 == 0o003
}

// soleUser returns the only one of the ids that is not root.
func soleUser(ids []uint32) (user int64, ok bool) {
	for _, id := range ids {
		if !isUser(int64(id)) {
			continue
		}
		if user != 0 && user != int64(id) {
			return 0, false
		}
		user = int64(id)
	}
	return user, user != 0
}

// groupOf prefers the application's fsGroup, which shows on the volume's root.
// Kubelet then finds nothing to change when the application starts on the copy.
func groupOf(tree *moverapi.Owners) int64 {
	groups := tree.GIDs
	if tree.Root.Mode&0o020 != 0 || len(groups) == 0 {
		groups = append([]uint32{tree.Root.GID}, groups...)
	}
	if i := slices.IndexFunc(groups, func(gid uint32) bool { return 0 < gid && gid <= math.MaxInt32 }); i >= 0 {
		return int64(groups[i])
	}
	return 0
}
