package headroom

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// An Image is a container image whose size some node has told.
type Image struct {
	// Key is the podintent.ImageKey of one of its names.
	Key   string
	Bytes int64
}

// A stock is the images that a node lists, sorted by key. It never changes.
type stock []Image

func stockOf(listed []corev1.ContainerImage) stock {
	var s stock
	for _, image := range listed {
		for _, name := range image.Names {
			s = append(s, Image{podintent.ImageKey(name), max(0, bounded(image.SizeBytes))})
		}
	}
	slices.SortFunc(s, func(a, b Image) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Bytes, b.Bytes)) })
	return s
}

func (s stock) has(key string) bool {
	_, found := slices.BinarySearchFunc(s, key, func(image Image, key string) int { return cmp.Compare(image.Key, key) })
	return found
}

// A catalogue counts, for each image, the nodes that give each size.
type catalogue map[string]map[int64]int

func (c catalogue) count(s stock, change int) {
	for _, image := range s {
		if c[image.Key] == nil {
			c[image.Key] = map[int64]int{}
		}
		sizes := c[image.Key]
		if sizes[image.Bytes] += change; sizes[image.Bytes] == 0 {
			delete(sizes, image.Bytes)
		}
		if len(sizes) == 0 {
			delete(c, image.Key)
		}
	}
}

// SetStock records the images in a Node's status.
func (l *Ledger) SetStock(node string, listed []corev1.ContainerImage) {
	a := l.account(node)
	l.catalogue.count(a.stock, -1)
	a.stock = stockOf(listed)
	l.catalogue.count(a.stock, 1)
	l.settle(node)
}

// AppendImages adds those of a pod's images that some node has. Of several sizes it
// takes the least, so that one node's word cannot keep a pod off the others.
func (l *Ledger) AppendImages(images []Image, spec *corev1.PodSpec) []Image {
	if len(l.catalogue) == 0 {
		return images
	}
	for _, key := range podintent.AppendImages(make([]string, 0, 8), spec) {
		if sizes := l.catalogue[key]; sizes != nil {
			image := Image{key, maxBytes}
			for size := range sizes {
				image.Bytes = min(image.Bytes, size)
			}
			images = append(images, image)
		}
	}
	return images
}

// SetPulls promises room for the images that a pod's node lacks, until it lists them or the pod runs.
func (l *Ledger) SetPulls(pod *corev1.Pod, node string) {
	var pulls []Image
	if a := l.nodes[node]; a != nil && pod.Status.Phase != corev1.PodRunning {
		for _, image := range l.AppendImages(make([]Image, 0, 8), &pod.Spec) {
			if !a.stock.has(image.Key) {
				pulls = append(pulls, image)
			}
		}
	}
	if len(pulls) == 0 || l.pulling[pod.UID] != node {
		l.endPulls(pod.UID)
	}
	if len(pulls) > 0 && !slices.Equal(pulls, l.nodes[node].pullsOf(pod.UID)) {
		l.pulling[pod.UID], l.account(node).pulls[pod.UID] = node, pulls
		l.settle(node)
	}
}

func (a *account) pullsOf(pod types.UID) []Image {
	if a == nil {
		return nil
	}
	return a.pulls[pod]
}

func (l *Ledger) endPulls(pod types.UID) {
	if node, ok := l.pulling[pod]; ok {
		delete(l.pulling, pod)
		delete(l.nodes[node].pulls, pod)
		l.settle(node)
	}
}

// An imageStore is where a node's images go.
type imageStore struct {
	// limit is nil if that was not measured.
	limit *Limit
	stock stock
	// coming are the keys of the images that are being pulled. limit has their promise.
	coming []string
	// spare is what kubelet can delete to make room, beyond what those take.
	spare int64
}

// imageLimitOf returns the position among limitsOf of the filesystem that has the images, or -1.
func imageLimitOf(report *v1alpha1.NodeDiskStatus) int {
	at := -1
	for _, fs := range report.Filesystems {
		kubelets := false
		for _, pool := range fs.Pools {
			if pool.Cap != nil {
				at++
			}
			kubelets = kubelets || pool.Name == v1alpha1.NodePool
		}
		if at++; report.Images.Device == "" && kubelets || report.Images.Device != "" && report.Images.Device == fs.Device {
			return at
		}
	}
	return -1
}

func (a *account) chargeImages(b *Budget) {
	s := &b.images
	if own := a.report.Images.Filesystem; own != nil {
		s.limit = &Limit{Space: boundedSpace(*own)}
	} else if at := imageLimitOf(a.report); at >= 0 {
		s.limit = &b.Limits[at]
	} else {
		return
	}
	s.stock, s.spare = a.stock, max(0, bounded(a.report.Images.UnusedBytes))
	for _, pulls := range a.pulls {
		for _, image := range pulls {
			if s.lacks(image.Key) {
				s.coming, s.spare = append(s.coming, image.Key), add(s.spare, -image.Bytes)
			}
		}
	}
	s.limit.PromisedBytes, s.spare = add(s.limit.PromisedBytes, max(0, -s.spare)), max(0, s.spare)
}

func (s *imageStore) lacks(key string) bool {
	return !s.stock.has(key) && !slices.Contains(s.coming, key)
}

// FitWithImages is Fit for a pod that also needs these images. They can only refuse a node: which
// has them already is for upstream's ImageLocality to score.
func (b *Budget) FitWithImages(need, others []podintent.PoolBytes, images []Image, trust Trust) Verdict {
	v := b.Fit(need, others, trust)
	if len(images) == 0 || v.Reason != Fits || v.Limit == nil || b.images.limit == nil {
		return v
	}
	s := &b.images
	needed := s.limit.share(need)
	left := s.limit.Headroom() - s.limit.share(others) - needed
	var all, missing int64
	for _, image := range images {
		all = add(all, image.Bytes)
	}
	// Most nodes have room for them all, and their lists need not be read.
	if all <= left {
		return v
	}
	for _, image := range images {
		if s.lacks(image.Key) {
			missing = add(missing, image.Bytes)
		}
	}
	if missing -= s.spare; missing <= max(0, left) {
		return v
	}
	return Verdict{Reason: NoRoom, Limit: s.limit, NeededBytes: needed + missing, ImageBytes: missing, LeftBytes: left - missing}
}
