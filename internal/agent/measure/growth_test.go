package measure

import (
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestGrowthIsOnlyWhatTheWriterAdded(t *testing.T) {
	volume, hostPath := owner{pool: "data", volume: "v"}, owner{pool: "data", pod: "h"}
	var known baselines
	for second, step := range []struct {
		name     string
		writer   types.UID
		size     int64
		oldWalk  bool
		err      error
		ofVolume int64
		ofPod    int64
	}{
		{name: "first seen", writer: "a", size: 10},
		{name: "a walk from before that", writer: "a", size: 10, oldWalk: true},
		{name: "a walk that missed files", writer: "a", size: 5, err: errors.New("too deep")},
		{name: "what was there", writer: "a", size: 50},
		{name: "written since", writer: "a", size: 80, ofVolume: 30, ofPod: 30},
		{name: "shared", size: 90, ofPod: 40},
		{name: "another writer", writer: "b", size: 100, ofPod: 50},
		{name: "what it found", writer: "b", size: 100, ofPod: 50},
		{name: "what it added", writer: "b", size: 101, ofVolume: 1, ofPod: 51},
		{name: "deleted", writer: "b", size: 1},
	} {
		now := time.Unix(int64(second), 0)
		r := reading{walked: map[target]int64{{volume, "v"}: step.size, {hostPath, "h"}: step.size}, walkBegan: now.Add(-time.Millisecond), usedErr: step.err}
		if step.oldWalk {
			r.walkBegan = now.Add(-time.Minute)
		}
		// Another pod leaves a full directory that the two had shared.
		if second > 4 {
			r.walked[target{hostPath, "inherited"}] = 1000
		}
		var status v1alpha1.NodeDiskStatus
		status.Pods, status.Volumes = listUsage(map[owner]int64{volume: step.size, hostPath: step.size})
		known = known.attribute(&status, []reading{r}, map[string]types.UID{"v": step.writer}, now)
		check(t, step.name, v1alpha1.VolumeUsage{Name: "v", WrittenBytes: step.size, Writer: string(step.writer), GrownBytes: step.ofVolume}, status.Volumes[0])
		check(t, step.name+", in the hostPath", step.ofPod, status.Pods[0].GrownBytes)
	}
}

func TestAVolumeHasAWriterOnlyIfItHasOne(t *testing.T) {
	f := &volumeFinder{api: &fakeAPI{}, volumes: map[string]*lookup{}}
	pods := []Pod{
		{uid: "p", claims: []string{"own", "shared"}, writable: []string{"own", "shared"}},
		{uid: "q", claims: []string{"own", "read", "shared"}, writable: []string{"shared"}},
		{uid: "r", claims: []string{"shared"}, writable: []string{"shared"}},
	}
	f.find(t.Context(), pods, nil)
	check(t, "writers", map[string]types.UID{"own": "p", "shared": ""}, f.writers(pods))
}
