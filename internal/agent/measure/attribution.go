package measure

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// Pod is one that has not ended, cut down to where it can write.
type Pod struct {
	uid       types.UID
	namespace string
	hostPaths []hostPath
	// HasNeed is whether it has asked for disk.
	HasNeed bool
	// claims has all that it mounts, and writable those that it may write.
	claims, writable []string
	images           []string
}

type hostPath struct {
	path string
	// written is false where the pod only reads, or writes to a part that we cannot name.
	written bool
}

// PodOf reduces a pod.
func PodOf(pod *corev1.Pod) Pod {
	live := Pod{uid: pod.UID, namespace: pod.Namespace, HasNeed: podintent.HasDiskNeed(pod), claims: claims.OfPod(pod), writable: claims.WrittenBy(pod), images: imagesOf(pod)}
	for _, v := range pod.Spec.Volumes {
		if v.HostPath != nil {
			live.hostPaths = append(live.hostPaths, mountedPaths(pod, v.Name, v.HostPath.Path)...)
		}
	}
	return live
}

func mountedPaths(pod *corev1.Pod, volume, root string) []hostPath {
	var paths []hostPath
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, m := range containers[i].VolumeMounts {
				if m.Name == volume {
					paths = append(paths, hostPath{path.Join(root, m.SubPath), !m.ReadOnly && m.SubPathExpr == ""})
				}
			}
		}
	}
	return paths
}

// owner is whom written bytes are credited to: a pod, a volume or a Dataset's copy, in one pool.
type owner struct {
	pool    string
	pod     types.UID
	volume  string
	dataset string
}

// target is a directory whose bytes are all one owner's.
type target struct {
	owner
	// path is relative to the pool.
	path string
}

// locate finds the innermost pool that contains p. A pool's own directory is nobody's.
func locate(pools []config.Pool, p string) (pool, relative string, ok bool) {
	for _, candidate := range pools {
		if candidate.Path == p {
			return "", "", false
		}
		if rest, inside := config.Below(candidate.Path, p); inside && (!ok || len(rest) < len(relative)) {
			pool, relative, ok = candidate.Name, rest, true
		}
	}
	return pool, relative, ok
}

// use is a reason to think that somebody's files are in a directory.
type use struct {
	target
	// key is the absolute path with a final slash, so that what is inside sorts right after it.
	key      string
	credited bool
}

// findTargets decides which directories to size, by pool. No two of them
// overlap, and a directory that two owners could have filled is left out.
// volumes maps the names of persistent volumes to their paths.
func findTargets(pools []config.Pool, pods []Pod, volumes map[string]string) map[string][]target {
	uses := findUses(pools, pods, volumes)
	slices.SortFunc(uses, func(a, b use) int { return strings.Compare(a.key, b.key) })
	for i := range uses {
		outer := &uses[i]
		for j := i + 1; j < len(uses) && strings.HasPrefix(uses[j].key, outer.key); j++ {
			inner := &uses[j]
			if outer.owner == inner.owner {
				inner.credited = inner.credited && !outer.credited
				continue
			}
			// A volume's files fill it whoever wrote them, so only another volume puts it in doubt.
			outer.credited = outer.credited && outer.volume != "" && inner.volume == ""
			inner.credited = inner.credited && inner.volume != "" && outer.volume == ""
		}
	}
	targets := map[string][]target{}
	for _, u := range uses {
		if u.credited {
			targets[u.pool] = append(targets[u.pool], u.target)
		}
	}
	return targets
}

// findUses ignores mounts of a whole pool or more: monitoring agents and
// storage drivers have those on every node, and so does this agent.
func findUses(pools []config.Pool, pods []Pod, volumes map[string]string) []use {
	var uses []use
	for name, p := range volumes {
		if pool, rest, ok := locate(pools, p); ok {
			uses = append(uses, use{target{owner{pool: pool, volume: name}, rest}, p + "/", true})
		}
	}
	nodePool, hasNodePool := config.Find(pools, v1alpha1.NodePool)
	for _, pod := range pods {
		for _, h := range pod.hostPaths {
			// Bytes reported in the node pool must go away with the pod, and a hostPath's do not.
			if pool, rest, ok := locate(pools, h.path); ok && pool != v1alpha1.NodePool {
				uses = append(uses, use{target{owner{pool: pool, pod: pod.uid}, rest}, h.path + "/", pod.HasNeed && h.written})
			}
		}
		if pod.HasNeed && hasNodePool {
			rest := path.Join(PodsDir, string(pod.uid), "volumes/kubernetes.io~empty-dir")
			key := path.Join(nodePool.Path, rest) + "/"
			uses = append(uses, use{target{owner{pool: v1alpha1.NodePool, pod: pod.uid}, rest}, key, true})
		}
	}
	return uses
}

// creditSummary adds what only kubelet's summary shows of the node pool.
func creditSummary(written map[owner]int64, pods []Pod, summary map[types.UID]int64) {
	for _, pod := range pods {
		if bytes := summary[pod.uid]; pod.HasNeed && bytes > 0 {
			written[owner{pool: v1alpha1.NodePool, pod: pod.uid}] += bytes
		}
	}
}
