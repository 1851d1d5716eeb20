package datasetdir

import "strings"

// SharedVolume names the volume through which a Dataset reads the copies of another, its
// owner. It starts with the owner's ReaderVolume, which is how an agent knows what it leads to.
func SharedVolume(owner, reader string) string { return ReaderVolume(owner) + "-" + reader }

// ParseSharedVolume returns the UIDs in a name that SharedVolume has made.
func ParseSharedVolume(name string) (owner, reader string, ok bool) {
	uids, ok := strings.CutPrefix(name, ReaderVolume(""))
	if !ok || len(uids) < 2 {
		return "", "", false
	}
	// UIDs have one length, so the dash between them is in the middle.
	owner, reader = uids[:len(uids)/2], uids[len(uids)/2+1:]
	if !IsUID(owner) || !IsUID(reader) || name != SharedVolume(owner, reader) {
		return "", "", false
	}
	return owner, reader, true
}
