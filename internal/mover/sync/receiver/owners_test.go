package receiver

import (
	"testing"

	"kubestow.io/kubestow/internal/mover/sync/link"
)

func TestLocksOut(t *testing.T) {
	user := identity{uid: 1000, process: 1000, groups: []uint32{1000, 2000}}
	for name, c := range map[string]struct {
		id             identity
		uid, gid, mode uint32
		want           bool
	}{
		"one's own":                     {user, 1000, 1000, 0o600, false},
		"one's own, in another group":   {user, 1000, 5, 0o660, false},
		"one's own, mapped by a server": {identity{uid: 65534, process: 1000}, 1000, 1000, 0o600, false},
		"another's":                     {user, 999, 999, 0o644, true},
		"another's, read-only for all":  {user, 999, 999, 0o444, false},
		"shared with a group of ours":   {user, 999, 2000, 0o664, false},
		"only read by a group of ours":  {user, 999, 2000, 0o644, true},
		"shared with another group":     {user, 999, 5, 0o664, true},
		"root's":                        {user, 0, 0, 0o644, false},
		"root's, for a group of ours":   {user, 0, 2000, 0o664, false},
		"root's, for another group":     {user, 0, 5, 0o664, true},
		"root gives it away":            {identity{anyone: true}, 999, 999, 0o600, false},
		"root without the capability":   {identity{}, 999, 999, 0o600, true},
		"the filesystem is open to all": {identity{openToAll: true}, 999, 999, 0o600, false},
	} {
		var owners link.Owners
		owners.Add("file", c.uid, c.gid, c.mode)
		if got := c.id.locksOut(owners[0]); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
