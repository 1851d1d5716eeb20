package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// propertySeeds are fixed, unless SEED names another.
func propertySeeds(t *testing.T) []uint64 {
	t.Helper()
	if text := os.Getenv("SEED"); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		must(t, err)
		return []uint64{seed}
	}
	return []uint64{1, 2}
}

// A history drives a group at random, and knows the truth about its disks. Pods
// write within their promise, and their files stay until a clean-up.
type history struct {
	*nodeGroup
	random  *rand.Rand
	created int
	pods    map[types.UID]*modelPod
	// litter is, by node, what ended pods have left. underWay are reports not yet delivered.
	litter   map[string]int64
	underWay map[string][]*v1alpha1.NodeDiskStatus
	// everBound and everRefused show that the history was a test of something.
	everBound, everRefused map[types.UID]bool
}

type modelPod struct {
	group             string
	limit             int
	promised, written int64
}

func testRandomHistory(t *testing.T, c *cluster.Cluster, seed uint64) {
	h := &history{
		nodeGroup: newNodeGroup(t, c), random: rand.New(rand.NewPCG(seed, 0)),
		pods: map[types.UID]*modelPod{}, litter: map[string]int64{}, underWay: map[string][]*v1alpha1.NodeDiskStatus{},
		everBound: map[types.UID]bool{}, everRefused: map[types.UID]bool{},
	}
	for range 3 {
		disk := h.addNode(12*gi, nil)
		disk.Filesystems[0].MarginBytes = 2 * gi
		disk.report()
	}
	steps := []func(){h.arrive, h.arrive, h.arrive, h.write, h.write, h.exit, h.exit, h.measure, h.measure, h.deliver, h.deliver, h.cleanUp}
	for round := range 4 {
		restartAt := h.random.IntN(40)
		for step := range 40 {
			if step == restartAt && round%2 == 1 {
				restartScheduler(t, c)
			}
			steps[h.random.IntN(len(steps))]()
			h.observe()
		}
		h.settle()
	}
	t.Logf("%d pods, %d bound, %d refused at some time", h.created, len(h.everBound), len(h.everRefused))
	if len(h.everBound) < 10 || len(h.everRefused) < 5 {
		t.Error("this history put too little pressure on the scheduler")
	}
}

func (h *history) arrive() {
	model := &modelPod{promised: (1 + h.random.Int64N(6)) * gi}
	edits := []podEdit{needing(fmt.Sprintf("data=%d", model.promised))}
	if model.limit = h.random.IntN(3); model.limit > 0 {
		model.group = fmt.Sprint("at-most-", model.limit)
		edits = append(edits, inGroup(model.group), annotated(v1alpha1.AnnotationMaxPerDomain, strconv.Itoa(model.limit)))
	}
	h.created++
	h.pods[h.create(fmt.Sprintf("pod-%03d", h.created), edits...).UID] = model
}

// pick draws the same amount of randomness whether or not a pod is bound.
func (h *history) pick() (*corev1.Pod, *scriptedDisk) {
	draw := h.random.IntN(1000)
	bound, _ := h.observe()
	if len(bound) == 0 {
		return nil, nil
	}
	pod := bound[draw%len(bound)]
	return pod, h.disks[slices.IndexFunc(h.disks, func(d *scriptedDisk) bool { return d.node == pod.Spec.NodeName })]
}

func (h *history) write() {
	quarters := 1 + h.random.Int64N(4)
	if pod, disk := h.pick(); pod != nil {
		h.writeShare(pod, disk, quarters)
	}
}

func (h *history) writeShare(pod *corev1.Pod, disk *scriptedDisk, quarters int64) {
	model := h.pods[pod.UID]
	bytes := (model.promised - model.written) * quarters / 4
	model.written += bytes
	disk.write(pod.UID, cluster.DataPool, bytes)
}

// exit often writes at the last moment, which no report has shown.
func (h *history) exit() {
	quarters, deleted := h.random.Int64N(5), h.random.IntN(2) == 0
	pod, disk := h.pick()
	if pod == nil {
		return
	}
	h.writeShare(pod, disk, quarters)
	if deleted {
		must(h.t, h.c.Client.Delete(h.t.Context(), pod, client.GracePeriodSeconds(0)))
	} else {
		must(h.t, h.c.Client.Status().Patch(h.t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`))))
	}
	h.litter[disk.node] += h.pods[pod.UID].written
	disk.Pods = slices.DeleteFunc(disk.Pods, func(u v1alpha1.PodUsage) bool { return u.UID == string(pod.UID) })
}

func (h *history) anyDisk() *scriptedDisk { return h.disks[h.random.IntN(len(h.disks))] }

func (h *history) cleanUp() {
	disk := h.anyDisk()
	disk.Filesystems[0].FreeBytes += h.litter[disk.node]
	delete(h.litter, disk.node)
}

func (h *history) measure() {
	disk := h.anyDisk()
	h.underWay[disk.node] = append(h.underWay[disk.node], disk.measure())
}

func (h *history) deliver() {
	disk := h.anyDisk()
	if reports := h.underWay[disk.node]; len(reports) > 0 {
		disk.publish(reports[0])
		h.underWay[disk.node] = reports[1:]
	}
}

// observe checks what must hold at every moment.
func (h *history) observe() (bound, waiting []*corev1.Pod) {
	h.t.Helper()
	bound, waiting = h.list()
	for _, pod := range waiting {
		if whyWaiting(pod) != "" {
			h.everRefused[pod.UID] = true
		}
	}
	for _, disk := range h.disks {
		room, replicas := h.truth(disk, bound)
		if room < 0 {
			h.t.Fatalf("%s is promised %d bytes beyond its margin", disk.node, -room)
		}
		for _, pod := range bound {
			h.everBound[pod.UID] = true
			if model := h.pods[pod.UID]; model.group != "" && replicas[model.group] > model.limit {
				h.t.Fatalf("%s has %d replicas of %s", disk.node, replicas[model.group], model.group)
			}
		}
	}
	return bound, waiting
}

func (h *history) truth(disk *scriptedDisk, bound []*corev1.Pod) (room int64, replicas map[string]int) {
	room, replicas = disk.Filesystems[0].FreeBytes-disk.Filesystems[0].MarginBytes, map[string]int{}
	for _, pod := range bound {
		if model := h.pods[pod.UID]; pod.Spec.NodeName == disk.node {
			room -= model.promised - model.written
			replicas[model.group]++
		}
	}
	return room, replicas
}

// settle has every node report, and waits until no waiting pod fits anywhere.
func (h *history) settle() {
	h.t.Helper()
	clear(h.underWay)
	for _, disk := range h.disks {
		disk.report()
	}
	eventually(h.t, func(context.Context) error {
		bound, waiting := h.observe()
		for _, disk := range h.disks {
			room, replicas := h.truth(disk, bound)
			for _, pod := range waiting {
				if model := h.pods[pod.UID]; model.promised <= room && (model.group == "" || replicas[model.group] < model.limit) {
					return fmt.Errorf("%s fits %s, but waits: %s", pod.Name, disk.node, whyWaiting(pod))
				}
			}
		}
		return nil
	})
}
