package measure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/disk"
	"kubestow.io/kubestow/internal/policy/podintent"
)

const (
	// These are the most that a NodeDisk takes, and a bound on text that has tenants' file names.
	maxUsageEntries = 2048
	maxProblemBytes = 512
)

var (
	// Kubelet evicts at 10% or 15% free, so its filesystem needs a wider margin.
	evictionMargin = config.Margin{Percent: 20}
	plainMargin    = config.Margin{Percent: 5}
	inodeMargin    = config.Margin{Percent: 10}
)

// Report is a status without its sequence number and time.
type Report struct {
	Status  v1alpha1.NodeDiskStatus
	written map[owner]int64
}

// compose turns one round's readings into a report. after was noted before the round.
func compose(after v1alpha1.Watermark, readings []reading) Report {
	r := Report{Status: v1alpha1.NodeDiskStatus{After: after}, written: map[owner]int64{}}
	var devices []string
	byDevice := map[string][]reading{}
	for _, pool := range readings {
		if pool.err != nil {
			r.addProblem(pool.pool.Name, pool.err.Error())
			continue
		}
		if pool.pool.Capped() && pool.usedErr != nil {
			r.addProblem(pool.pool.Name, "cannot tell how much of its capacity is used: "+pool.usedErr.Error())
		}
		device := pool.filesystem.Device
		if byDevice[device] == nil {
			devices = append(devices, device)
		}
		byDevice[device] = append(byDevice[device], pool)
		r.Status.After = oldest(r.Status.After, pool.after)
		maps.Copy(r.written, pool.written)
	}
	for _, device := range devices {
		if fs := composeFilesystem(byDevice[device]); len(fs.Pools) > 0 {
			r.Status.Filesystems = append(r.Status.Filesystems, fs)
		}
	}
	r.Status.Pods, r.Status.Volumes = listUsage(r.written)
	r.Status.Summary = summarize(r.Status)
	return r
}

func (r *Report) addProblem(pool, message string) {
	if len(message) > maxProblemBytes {
		// The cause is at the end, after the path.
		message = message[:maxProblemBytes/2] + "..." + message[len(message)-maxProblemBytes/2:]
	}
	r.Status.Problems = append(r.Status.Problems, v1alpha1.PoolProblem{Pool: pool, Message: strings.ToValidUTF8(message, "?")})
}

// composeFilesystem joins the pools of one device. A capped pool of unknown use
// is left out, but its margin still counts.
func composeFilesystem(pools []reading) v1alpha1.Filesystem {
	state := slices.MinFunc(pools, func(a, b reading) int { return cmp.Compare(a.filesystem.Free, b.filesystem.Free) }).filesystem
	fs := v1alpha1.Filesystem{Device: state.Device, Space: v1alpha1.Space{CapacityBytes: state.Capacity, FreeBytes: state.Free}}
	if state.Inodes > 0 {
		fs.Inodes = &v1alpha1.Inodes{Total: state.Inodes, Free: state.FreeInodes}
	}
	evicts := slices.ContainsFunc(pools, func(r reading) bool { return r.pool.Name == v1alpha1.NodePool })
	for _, r := range pools {
		ofCap, ofFilesystem := marginBytes(r.pool, state, evicts)
		fs.MarginBytes = max(fs.MarginBytes, ofFilesystem)
		if fs.Inodes != nil {
			fs.Inodes.Margin = max(fs.Inodes.Margin, cmp.Or(r.pool.MinFreeInodes, &inodeMargin).Of(state.Inodes))
		}
		pool := v1alpha1.Pool{Name: r.pool.Name, Path: r.pool.Path, StorageClasses: r.pool.StorageClasses}
		if r.pool.Capped() {
			if r.usedErr != nil {
				continue
			}
			pool.Cap = &v1alpha1.Space{CapacityBytes: r.pool.Capacity, FreeBytes: max(0, r.pool.Capacity-r.used), MarginBytes: ofCap}
		}
		fs.Pools = append(fs.Pools, pool)
	}
	return fs
}

// marginBytes gives what a pool keeps free of its cap and of its filesystem. A
// cap does not shrink the filesystem's default: kubelet evicts by the whole disk.
func marginBytes(pool config.Pool, fs disk.Filesystem, kubeletEvicts bool) (ofCap, ofFilesystem int64) {
	if pool.MinFree != nil {
		margin := pool.MinFree.Of(cmp.Or(pool.Capacity, fs.Capacity))
		return margin, margin
	}
	fallback := plainMargin
	if pool.Name == v1alpha1.NodePool || kubeletEvicts && !pool.Capped() {
		fallback = evictionMargin
	}
	return fallback.Of(pool.Capacity), fallback.Of(fs.Capacity)
}

// listUsage keeps the largest entries when there are too many.
func listUsage(written map[owner]int64) (pods []v1alpha1.PodUsage, volumes []v1alpha1.VolumeUsage) {
	owners := slices.SortedFunc(maps.Keys(written), func(a, b owner) int {
		return cmp.Or(cmp.Compare(written[b], written[a]), cmp.Compare(a.pod, b.pod), cmp.Compare(a.volume, b.volume), cmp.Compare(a.pool, b.pool))
	})
	for _, o := range owners {
		switch {
		case o.volume != "" && len(volumes) < maxUsageEntries:
			volumes = append(volumes, v1alpha1.VolumeUsage{Name: o.volume, WrittenBytes: written[o]})
		case o.pod != "" && len(pods) < maxUsageEntries:
			pods = append(pods, v1alpha1.PodUsage{UID: string(o.pod), Pool: o.pool, WrittenBytes: written[o]})
		}
	}
	return pods, volumes
}

// poolSpace gives a pool's size and margin, and the free space that both its cap and its filesystem allow.
func poolSpace(fs v1alpha1.Filesystem, pool v1alpha1.Pool) v1alpha1.Space {
	if pool.Cap == nil {
		return fs.Space
	}
	space := *pool.Cap
	space.FreeBytes = min(space.FreeBytes, fs.FreeBytes)
	return space
}

func summarize(status v1alpha1.NodeDiskStatus) string {
	var parts []string
	for _, fs := range status.Filesystems {
		for _, pool := range fs.Pools {
			parts = append(parts, fmt.Sprintf("%s: %s free", pool.Name, podintent.FormatBytes(poolSpace(fs, pool).FreeBytes)))
		}
	}
	for _, problem := range status.Problems {
		parts = append(parts, problem.Pool+": unknown")
	}
	return strings.Join(parts, ", ")
}
