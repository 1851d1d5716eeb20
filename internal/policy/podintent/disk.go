package podintent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/api/v1alpha1"
)

// maxPools is as many pools as a NodeDisk can report.
const maxPools = 32

// PoolBytes is what a pod will write to one pool.
type PoolBytes struct {
	Pool  string
	Bytes int64
}

// ParseDisk reads the annotation kubestow.io/disk. The result is sorted by pool
// and nil if the annotation is absent or malformed. It has at most 32 entries,
// whose sum is at most MaxBytes.
func ParseDisk(meta *metav1.ObjectMeta) ([]PoolBytes, error) {
	value, ok := meta.Annotations[v1alpha1.AnnotationDisk]
	if !ok {
		return nil, nil
	}
	needs, err := parseDisk(value)
	if err != nil {
		return nil, invalidAnnotation(metadataPath, v1alpha1.AnnotationDisk, value, err.Error())
	}
	return needs, nil
}

// TotalBytes sums what ParseDisk returned. It is the figure that a Profile's
// maxDiskPerPod limits.
func TotalBytes(needs []PoolBytes) int64 {
	var total int64
	for _, need := range needs {
		total += need.Bytes
	}
	return total
}

func parseDisk(value string) ([]PoolBytes, error) {
	count := strings.Count(value, ",") + 1
	if count > maxPools {
		return nil, fmt.Errorf(`may name at most %d pools, as in "data=200Gi,fast=10Gi"`, maxPools)
	}
	if hasCommaInNumber(value) {
		return nil, errors.New(`has a comma inside a number; write "1.5Gi" or "1500Mi", and keep commas for between pools`)
	}
	needs := make([]PoolBytes, 0, count)
	for entry := range strings.SplitSeq(value, ",") {
		need, err := parseEntry(strings.TrimSpace(entry))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(needs, func(n PoolBytes) bool { return n.Pool == need.Pool }) {
			return nil, fmt.Errorf(`gives pool %q two sizes; name each pool once, as in "node=1Gi,data=200Gi"`, need.Pool)
		}
		needs = append(needs, need)
	}
	if TotalBytes(needs) > MaxBytes {
		return nil, fmt.Errorf(`adds up to more than the limit of %s; write sizes such as "data=200Gi,fast=10Gi"`, FormatBytes(MaxBytes))
	}
	slices.SortFunc(needs, func(a, b PoolBytes) int { return strings.Compare(a.Pool, b.Pool) })
	return needs, nil
}

// hasCommaInNumber spots "data=1,5Gi", which would otherwise pass as one byte in
// the pool data and 5Gi in the pool node.
func hasCommaInNumber(value string) bool {
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	for {
		before, after, _ := strings.Cut(value, ",")
		if before == "" || after == "" {
			return false
		}
		next, _, _ := strings.Cut(after, ",")
		if isDigit(before[len(before)-1]) && isDigit(after[0]) && !strings.Contains(next, "=") {
			return true
		}
		value = after
	}
}

func parseEntry(entry string) (PoolBytes, error) {
	pool, size := v1alpha1.NodePool, entry
	if name, rest, named := strings.Cut(entry, "="); named {
		pool, size = strings.TrimSpace(name), strings.TrimSpace(rest)
		if len(validation.IsDNS1123Label(pool)) > 0 {
			return PoolBytes{}, fmt.Errorf(`%q is not a pool name; use lower-case letters, digits and "-", as in "data=200Gi"`, shorten(pool))
		}
	}
	if size == "" {
		return PoolBytes{}, errors.New(`lacks a size; write "10Gi" or "data=200Gi,fast=10Gi"`)
	}
	bytes, err := parseSize(size)
	if err != nil {
		return PoolBytes{}, fmt.Errorf("%q %w", shorten(size), err)
	}
	return PoolBytes{Pool: pool, Bytes: bytes}, nil
}

// HasDiskNeed reports whether a pod's own spec promises any disk. Its claims
// are not considered.
func HasDiskNeed(pod *corev1.Pod) bool {
	_, annotated := pod.Annotations[v1alpha1.AnnotationDisk]
	return annotated || EphemeralBytes(&pod.Spec) > 0
}

// EphemeralBytes is what a pod's spec says it will write under kubelet's root,
// at most MaxBytes. An ephemeral-storage request already covers emptyDirs, so
// the larger of the two counts and not their sum.
func EphemeralBytes(spec *corev1.PodSpec) int64 {
	return max(ephemeralRequest(spec), emptyDirLimits(spec))
}

// ephemeralRequest is the effective request: sidecars run beside everything
// that starts after them, and other init containers one at a time.
func ephemeralRequest(spec *corev1.PodSpec) int64 {
	var running, peak int64
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		with := addBytes(running, containerRequest(c))
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			running = with
		}
		peak = max(peak, with)
	}
	for i := range spec.Containers {
		running = addBytes(running, containerRequest(&spec.Containers[i]))
	}
	return addBytes(max(running, peak), QuantityBytes(spec.Overhead[corev1.ResourceEphemeralStorage]))
}

// containerRequest falls back to the limit, as the API server does for pods but
// not for pod templates.
func containerRequest(c *corev1.Container) int64 {
	if request, ok := c.Resources.Requests[corev1.ResourceEphemeralStorage]; ok {
		return QuantityBytes(request)
	}
	return QuantityBytes(c.Resources.Limits[corev1.ResourceEphemeralStorage])
}

func emptyDirLimits(spec *corev1.PodSpec) int64 {
	var total int64
	for i := range spec.Volumes {
		if dir := spec.Volumes[i].EmptyDir; dir != nil && dir.Medium == corev1.StorageMediumDefault && dir.SizeLimit != nil {
			total = addBytes(total, QuantityBytes(*dir.SizeLimit))
		}
	}
	return total
}

func addBytes(a, b int64) int64 { return min(a+b, MaxBytes) }
