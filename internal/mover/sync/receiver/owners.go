package receiver

import (
	"fmt"
	"slices"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// identity is whom the receiver can make the owner of a file on its volume.
type identity struct {
	// anyone means that it can give files away. Otherwise they are uid's, with one of groups.
	anyone bool
	uid    uint32
	groups []uint32
	// process is the receiver's own user, which a file server may map to another uid, as it would the application's.
	process uint32
	// regroups means that it can choose among groups.
	regroups bool
	// openToAll means that the filesystem lets everyone use every file, as some SMB mounts do.
	openToAll bool
}

func (id identity) limited() bool { return !id.anyone && !id.openToAll }

func (id identity) keeps(o link.Owner) bool {
	return id.anyone || o.UID == id.uid && (!o.GroupOverOthers || slices.Contains(id.groups, o.GID))
}

// locksOut reports whether those who use an owner's files could not use their copies.
func (id identity) locksOut(o link.Owner) bool {
	sameGroup := slices.Contains(id.groups, o.GID)
	switch {
	case !id.limited(), o.UID == id.uid, o.UID == id.process:
		return false
	case o.UID == 0:
		// Root can use any file, and others use root's by their group.
		return o.GroupOverOthers && o.GID != 0 && !sameGroup
	case sameGroup:
		return o.UserOverGroup
	default:
		return o.UserOverOthers
	}
}

// losesRoot reports whether the source's root is private to a user, and the target's cannot be made so.
func (id identity) losesRoot(source *moverapi.Inode, target tree.Info) bool {
	return id.limited() && source != nil && source.UID != 0 && source.Mode&0o027 == 0 && target.UID != id.uid
}

// checkOwners fails if the pass would make a copy that the application cannot use.
func (p *pass) checkOwners() error {
	id := p.volume.identity
	if p.spec.Owners == moverapi.OwnersMine {
		return nil
	}
	if i := slices.IndexFunc(p.end.Owners, id.locksOut); i >= 0 {
		o := p.end.Owners[i]
		who := fmt.Sprintf("as %d:%d", o.UID, o.GID)
		if o.UID == 0 {
			who = fmt.Sprintf("in the group %d", o.GID)
		}
		if slices.ContainsFunc(p.end.Owners, func(other link.Owner) bool { return other.UID != 0 && o.UID != 0 && other.UID != o.UID }) {
			who = "as root, since the files have several owners"
		}
		return failure.New(moverapi.ReasonOwnersNotKept,
			"%q belongs to %d:%d, but its copy would belong to uid %d, and the application could not use it. Nothing was changed. "+
				"Run the receiver %s (in a Sync: spec.pod.securityContext), or give it --owners=mine if the copy is meant for uid %d",
			o.Example, o.UID, o.GID, id.uid, who, id.uid)
	}
	if p.spec.Owners != moverapi.OwnersStrict {
		return nil
	}
	root, err := p.volume.root.Stat(".")
	if err == nil && id.losesRoot(p.end.Root, root) {
		return failure.New(moverapi.ReasonOwnersNotKept,
			"the source's root directory is private to uid %d, and uid %d cannot make the target's so, which belongs to uid %d. Nothing was changed. "+
				"Run the receiver as root (in a Sync: spec.pod.securityContext), or give the target's root to uid %d",
			p.end.Root.UID, id.uid, root.UID, p.end.Root.UID)
	}
	return err
}

// ownersLost names what a pass that checkOwners allowed has not kept.
func (p *pass) ownersLost() (lost []string) {
	id := p.volume.identity
	if i := slices.IndexFunc(p.end.Owners, func(o link.Owner) bool { return !id.keeps(o) }); i >= 0 {
		lost = append(lost, fmt.Sprintf("the owner %d:%d", p.end.Owners[i].UID, p.end.Owners[i].GID))
	}
	if root, err := p.volume.root.Stat("."); err == nil && id.losesRoot(p.end.Root, root) {
		lost = append(lost, "the owner and mode of the root directory")
	}
	return lost
}

// listedOwners is for the result.
func listedOwners(end link.End) *moverapi.Owners {
	found := &moverapi.Owners{}
	if end.Root != nil {
		found.Root = *end.Root
	}
	for _, o := range end.Owners {
		found.Add(o.UID, o.GID)
	}
	return found
}

// isWrongUser reports whether a failure is for who the receiver is.
func isWrongUser(reason moverapi.Reason, message string) bool {
	return reason == moverapi.ReasonOwnersNotKept || reason == moverapi.ReasonTargetUnwritable && passes.Denied(message)
}
