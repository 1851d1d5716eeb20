package rsync

import (
	"fmt"
	"regexp"
)

// Options are what the two ends must agree on.
type Options struct {
	// Listed copies the names that the client is given, and not the whole tree.
	Listed bool `json:"listed,omitempty"`
	// NoLinks copies each name of a file as a file of its own.
	NoLinks bool `json:"noLinks,omitempty"`
	Owners  bool `json:"owners,omitempty"`
	// Groups keeps, without Owners, the groups that the client is in.
	Groups bool `json:"groups,omitempty"`
	Xattrs bool `json:"xattrs,omitempty"`
	ACLs   bool `json:"acls,omitempty"`
	// Abilities is what a client's version can do, as rsync tells a server by -e.
	Abilities string `json:"abilities"`
}

var abilities = regexp.MustCompile(`^[0-9]{0,4}\.[0-9]{0,4}[a-zA-Z]{0,32}$`)

// args has no --delete, no --force, which would let a file replace a tree, and no --devices.
func (o Options) args(excludes []string) []string {
	args := []string{"--links", "--perms", "--times", "--sparse", "--specials", "--numeric-ids", "--stderr=client"}
	if !o.NoLinks {
		args = append(args, "--hard-links")
	}
	if o.Listed {
		args = append(args, "--files-from=-", "--from0", "--relative", "--dirs", "--ignore-missing-args")
	} else {
		args = append(args, "--recursive")
	}
	if o.Owners {
		args = append(args, "--owner", "--group")
	} else if o.Groups {
		args = append(args, "--group")
	}
	if o.Xattrs {
		// The other namespaces are the node's, such as SELinux labels.
		args = append(args, "--xattrs", "--filter=-x! user.*")
	}
	if o.ACLs {
		args = append(args, "--acls")
	}
	for _, pattern := range excludes {
		// With --exclude, a pattern that starts with "+ " or is "!" would be an instruction.
		args = append(args, "--filter=- "+pattern)
	}
	return args
}

func (o Options) serverArgs(excludes []string) ([]string, error) {
	if !abilities.MatchString(o.Abilities) {
		return nil, fmt.Errorf("%.60q is not a list of rsync's abilities", o.Abilities)
	}
	return append(append([]string{"--server", "--sender", "-e" + o.Abilities}, o.args(excludes)...), ".", "./"), nil
}
