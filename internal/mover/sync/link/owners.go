package link

// maxOwners bounds an End. So many are never one user's.
const maxOwners = 64

// Owner stands for all the listed names of one user and group, but for the root.
type Owner struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
	// Each of these says that some name's mode gives the first more than the second.
	UserOverGroup   bool `json:"userOverGroup,omitempty"`
	UserOverOthers  bool `json:"userOverOthers,omitempty"`
	GroupOverOthers bool `json:"groupOverOthers,omitempty"`
	// Example is the first of the paths, or the start of it.
	Example string `json:"example"`
}

// Owners are those of a listing.
type Owners []Owner

// Add counts a name.
func (all *Owners) Add(path string, uid, gid, mode uint32) {
	i := 0
	for i < len(*all) && ((*all)[i].UID != uid || (*all)[i].GID != gid) {
		i++
	}
	if i == maxOwners {
		return
	} else if i == len(*all) {
		*all = append(*all, Owner{UID: uid, GID: gid, Example: path[:min(len(path), 100)]})
	}
	o, user, group, others := &(*all)[i], mode>>6&7, mode>>3&7, mode&7
	o.UserOverGroup = o.UserOverGroup || user&^group != 0
	o.UserOverOthers = o.UserOverOthers || user&^others != 0
	o.GroupOverOthers = o.GroupOverOthers || group&^others != 0
}
