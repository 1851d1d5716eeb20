package measure

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/disk"
)

const (
	mi = 1 << 20
	gi = 1 << 30
)

func mark(pods, survey string) v1alpha1.Watermark {
	return v1alpha1.Watermark{Pods: pods, Survey: survey}
}

func check[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(owner{}, target{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// on is a reading of a pool on a 100Gi device.
func on(device string, free int64, pool config.Pool) reading {
	r := reading{pool: pool, after: mark("100", "100"), written: map[owner]int64{}}
	r.filesystem = disk.Filesystem{Device: device, Capacity: 100 * gi, Free: free, Inodes: 1000, FreeInodes: 500}
	return r
}

func TestCompose(t *testing.T) {
	capped := on("a", 39*gi, config.Pool{Name: "data", Capacity: 20 * gi})
	capped.used, capped.after = 5*gi, mark("99", "100")
	capped.written = map[owner]int64{{pool: "data", pod: "p"}: 1, {pool: "data", volume: "v"}: 2}
	unwalked := on("b", 9*gi, config.Pool{Name: "deep", Capacity: gi})
	unwalked.usedErr = errors.New("too deep")
	gone := reading{pool: config.Pool{Name: "gone"}, statResult: statResult{err: errors.New("no such directory")}}

	got := compose(mark("100", "100"), []reading{on("a", 40*gi, config.Pool{Name: "node"}), unwalked, capped, gone})
	check(t, "status", v1alpha1.NodeDiskStatus{
		Summary: "node: 39Gi free, data: 15Gi free, deep: unknown, gone: unknown",
		After:   mark("99", "100"),
		Filesystems: []v1alpha1.Filesystem{{
			Device: "a",
			Space:  v1alpha1.Space{CapacityBytes: 100 * gi, FreeBytes: 39 * gi, MarginBytes: 20 * gi},
			Inodes: &v1alpha1.Inodes{Total: 1000, Free: 500, Margin: 100},
			Pools:  []v1alpha1.Pool{{Name: "node"}, {Name: "data", Cap: &v1alpha1.Space{CapacityBytes: 20 * gi, FreeBytes: 15 * gi, MarginBytes: gi}}},
		}},
		Pods:    []v1alpha1.PodUsage{{UID: "p", Pool: "data", WrittenBytes: 1}},
		Volumes: []v1alpha1.VolumeUsage{{Name: "v", WrittenBytes: 2}},
		Problems: []v1alpha1.PoolProblem{
			{Pool: "deep", Message: "cannot tell how much of its capacity is used: too deep"},
			{Pool: "gone", Message: "no such directory"},
		},
	}, got.Status)
}

func TestFilesystemMargin(t *testing.T) {
	small := &config.Margin{Percent: 1}
	for name, tc := range map[string]struct {
		pools []config.Pool
		want  int64
	}{
		"a disk of its own":       {[]config.Pool{{Name: "data"}}, 5 * gi},
		"a share of the cap":      {[]config.Pool{{Name: "data", Capacity: 20 * gi, MinFree: &config.Margin{Percent: 5}}}, gi},
		"a fixed amount":          {[]config.Pool{{Name: "data", MinFree: &config.Margin{Amount: 7}}}, 7},
		"a capped node pool":      {[]config.Pool{{Name: "node", Capacity: 10 * gi}}, 20 * gi},
		"uncapped beside kubelet": {[]config.Pool{{Name: "node", MinFree: small}, {Name: "data"}}, 20 * gi},
		"capped beside kubelet":   {[]config.Pool{{Name: "node", MinFree: small}, {Name: "data", Capacity: 40 * gi}}, 5 * gi},
	} {
		var readings []reading
		for _, pool := range tc.pools {
			readings = append(readings, on("a", gi, pool))
		}
		check(t, name, tc.want, composeFilesystem(readings).MarginBytes)
	}
}

func TestUsageKeepsTheLargest(t *testing.T) {
	written := map[owner]int64{}
	for i := range int64(maxUsageEntries + 10) {
		written[owner{pod: types.UID(fmt.Sprint(i))}] = i + 1
	}
	pods, _ := listUsage(written)
	check(t, "entries", maxUsageEntries, len(pods))
	check(t, "smallest", 11, pods[len(pods)-1].WrittenBytes)
}

func TestReasonToWrite(t *testing.T) {
	data, node := config.Pool{Name: "data", Capacity: gi}, config.Pool{Name: "node"}
	for name, tc := range map[string]struct {
		pool    config.Pool
		edit    func(*reading)
		age     time.Duration
		awaited v1alpha1.Watermark
		want    Reason
	}{
		"idle":                        {pool: data, age: 59 * time.Second},
		"heartbeat":                   {pool: data, age: time.Minute, want: ReasonHeartbeat},
		"bookmarks":                   {pool: data, edit: func(r *reading) { r.after = mark("200", "200") }, awaited: mark("100", "100")},
		"a pod ended":                 {pool: data, edit: func(r *reading) { r.after.Pods = "101" }, awaited: mark("101", "1"), want: ReasonAwaited},
		"a survey":                    {pool: data, edit: func(r *reading) { r.after.Survey = "1000" }, awaited: mark("1", "1000"), want: ReasonAwaited},
		"a survey not yet answered":   {pool: data, awaited: mark("1", "101")},
		"a little written to the cap": {pool: data, edit: func(r *reading) { r.used += 5 * mi }},
		"1% written to the cap":       {pool: data, edit: func(r *reading) { r.used += 11 * mi }, want: ReasonChange},
		"others fill a roomy disk":    {pool: data, edit: func(r *reading) { r.filesystem.Free -= 30 * gi }},
		"others squeeze the cap":      {pool: data, edit: func(r *reading) { r.filesystem.Free = gi }, want: ReasonChange},
		"noise on an uncapped pool":   {pool: node, edit: func(r *reading) { r.filesystem.Free -= 900 * mi }},
		"space freed":                 {pool: node, edit: func(r *reading) { r.filesystem.Free += gi }, want: ReasonChange},
		"written bytes become known":  {pool: node, edit: func(r *reading) { r.written[owner{pool: "node", pod: "p"}] = gi }, want: ReasonChange},
		"inodes run out":              {pool: node, edit: func(r *reading) { r.filesystem.FreeInodes = 100 }, want: ReasonChange},
		"a pool fails":                {pool: node, edit: func(r *reading) { r.err = errNoAnswer }, want: ReasonChange},
	} {
		r := on("a", 60*gi, tc.pool)
		last := compose(r.after, []reading{r})
		if tc.edit != nil {
			tc.edit(&r)
		}
		check(t, name, tc.want, ReasonToWrite(&last, tc.age, compose(r.after, []reading{r}), Progress{Awaited: tc.awaited}))
	}
}
