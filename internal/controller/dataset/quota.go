package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// A share is what one Dataset asks of its namespace's maxDatasetStorage.
type share struct {
	uid     types.UID
	created time.Time
	// asked is size × replicas, and taken what its copies take or have reserved.
	asked, taken int64
}

// most keeps sums of shares from overflowing.
const most = math.MaxInt64 / 4

func shareOf(uid types.UID, created time.Time, f *facts) share {
	s := share{uid: uid, created: created, asked: most}
	if wanted := int64(f.least()); wanted == 0 || f.size <= most/wanted {
		s.asked = f.size * wanted
	}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.hasCopy() && !n.lost(f.now) && !n.cordoned {
			s.taken = min(most, s.taken+min(most, max(n.bytes(), n.order.ReservedBytes)))
		}
	}
	return s
}

// checkQuota says how many more bytes a Dataset may take, or why it may make no more copies.
// What is on disk counts whoever has it, and the rest goes to the older Datasets first.
func checkQuota(limit int64, shares []share, uid types.UID) (free int64, err error) {
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.uid, b.uid)) })
	var used int64
	for _, s := range shares {
		used = min(most, used+s.taken)
	}
	for _, s := range shares {
		others, need := used-s.taken, max(s.asked, s.taken)
		switch {
		case others+need <= limit && s.uid == uid:
			used, free = others+need, need-s.taken
		case others+need <= limit:
			used = others + need
		case s.uid == uid:
			return 0, fmt.Errorf("its copies need %s and the namespace's other Datasets %s, but the Profile's maxDatasetStorage is %s; lower size or replicas, or delete a Dataset",
				podintent.FormatBytes(need), podintent.FormatBytes(others), podintent.FormatBytes(limit))
		}
	}
	return free + limit - used, nil
}
