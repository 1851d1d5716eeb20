package unpack

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// An ova is a tar of a machine's disks and its description. It, or any other
// archive that only wraps one disk image, stands for that disk.

const ovaSuffix = ".ova"

// companions match the names of what comes with a disk: the files of OVF, VMware,
// VirtualBox and Vagrant, checksums, notes, and macOS's attributes.
var companions = regexp.MustCompile(`(?i)\.(ovf|mf|cert|nvram|vmx|vmxf|vmsd|vbox|asc|sig|(md5|sha\d+)(sum)?)$` +
	`|^(Vagrantfile|(metadata|info)\.json|(readme|license|(md5|sha\d+)sums?)(\.md|\.txt)?|\._.*)$`)

// A payload is the first few paths in an archive that are not of directories or companions.
type payload []string

func (p *payload) add(parts []string, inOVA bool) {
	const enough = 3
	name := parts[len(parts)-1]
	// An ova has the media of its CD drives too.
	if len(*p) < enough && !companions.MatchString(name) && (!inOVA || !hasSuffix(name, ".iso")) {
		*p = append(*p, strings.Join(parts, "/"))
	}
}

func (a *Archive) isOVA() bool { return hasSuffix(a.name, ovaSuffix) }

// findDisk returns the path of the disk that an extracted archive stands for, if it does.
func (x *extraction) findDisk() (string, error) {
	needed := x.opts.NeedDisk || x.archive.isOVA()
	found := x.payload
	// The backup of a volume is a tree, whatever the volume contained.
	if len(found) == 1 && (needed || !x.result.HadReserved) {
		if is, err := x.isDisk(found[0], needed); is || err != nil {
			return found[0], err
		}
	}
	if !needed {
		return "", nil
	}
	what := "the target is a device, so the " + x.archive.content.name
	if x.archive.isOVA() {
		what = "an ova"
	}
	return "", fmt.Errorf("%w: %s must contain exactly one disk, and this one has %.120q; publish each disk by itself", ErrUnsupported, what, found)
}

// isDisk takes a raw disk for one only if it must: as a file of a tree, that is usable as it is.
func (x *extraction) isDisk(name string, needed bool) (bool, error) {
	info, err := x.tree.top.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	file, err := x.tree.top.Open(name)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	inner, err := identify(x.ctx, file, info.Size(), path.Base(name))
	switch {
	case err != nil && !needed && isContentError(err):
		return false, nil
	case err != nil:
		return false, err
	case inner.content == formatFixedVHD:
		// Its name alone is not enough.
		return needed || EndsAsVHD(file, info.Size()), nil
	case inner.content == formatPlain:
		return needed && (x.archive.isOVA() || hasSuffix(inner.name, ".raw", ".img", ".iso")), nil
	}
	return inner.content.image != nil, nil
}
