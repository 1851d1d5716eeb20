package copies

import (
	"cmp"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

type step int

const (
	stepNone step = iota
	stepStage
	stepSeal
	stepPublish
	stepTidy
	stepRemove
	stepPurge
)

// judge adds to what the disk says of a copy what its order and its last step do.
// One that is being repaired is partial, like any other that a mover may write.
func judge(f found, order datasetdir.Order, lastErr error) found {
	switch f.State {
	case v1alpha1.NodeCopyPartial:
		if isDamage(lastErr) {
			f.State = v1alpha1.NodeCopyDamaged
		}
	case v1alpha1.NodeCopyPublished:
		if f.List != "" {
			f.Damage = cmp.Or(f.Damage, f.record.unmet(order.Expect))
		}
		if f.Damage != "" && order.State == datasetdir.Copying {
			f.State = v1alpha1.NodeCopyPartial
		} else if f.Damage != "" {
			f.State = v1alpha1.NodeCopyDamaged
		}
	}
	return f
}

// nextStep deletes content only when told to: a copy that nobody asks for stays.
func nextStep(f found, wanted datasetdir.State, writing bool) step {
	partial := f.State == v1alpha1.NodeCopyPartial && wanted == datasetdir.Copying
	switch {
	case f.State == v1alpha1.NodeCopyRemoving:
		return stepPurge
	case wanted == datasetdir.Removing:
		return stepRemove
	case partial && !f.staged && !f.sealed:
		return stepStage
	case writing:
		// Publishing asks again, as a pod may have mounted the directory just before it was sealed.
	case partial && f.filled:
		return stepSeal
	case partial && f.sealed && !f.staged:
		return stepPublish
	case f.State == v1alpha1.NodeCopyPublished && f.untidy:
		return stepTidy
	}
	return stepNone
}
