package agent

import (
	"path"
	"path/filepath"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
)

// Confine takes from the whole process, for good, the right to write any file
// outside the pool "data". It stands behind the read-only mounts, which on older
// runtimes do not extend to the volumes that are mounted below them.
func Confine(hostRoot string, pools []config.Pool) error {
	dir := writableDir(pools)
	if dir != "" {
		dir = filepath.Join(hostRoot, dir)
	}
	return restrictWrites(dir)
}

// writableDir is empty without a pool "data". It is that pool's parent if no other
// pool is there, since a right to the pool itself would miss a disk that is mounted on it later.
func writableDir(pools []config.Pool) string {
	data, ok := config.Find(pools, v1alpha1.DataPool)
	if !ok {
		return ""
	}
	parent := path.Dir(data.Path)
	for _, other := range pools {
		_, inside := config.Below(parent, other.Path)
		_, around := config.Below(other.Path, parent)
		if other.Name != v1alpha1.DataPool && (inside || around || other.Path == parent) {
			return data.Path
		}
	}
	return parent
}
