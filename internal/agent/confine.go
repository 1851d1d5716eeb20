package agent

import (
	"path"
	"path/filepath"
	"slices"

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
	i := slices.IndexFunc(pools, func(p config.Pool) bool { return p.Name == v1alpha1.DataPool })
	if i < 0 {
		return ""
	}
	parent := path.Dir(pools[i].Path)
	for _, other := range pools {
		_, inside := below(parent, other.Path)
		_, around := below(other.Path, parent)
		if other.Name != v1alpha1.DataPool && (inside || around || other.Path == parent) {
			return pools[i].Path
		}
	}
	return parent
}
