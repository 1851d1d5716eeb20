package shortlist

import (
	"context"
	"fmt"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/imagelocality"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"kubestow.io/kubestow/plugins/diskheadroom"
	"kubestow.io/kubestow/plugins/replicaspread"
)

// A meaning is what a plugin's raw score says of a node.
type meaning int

const (
	moreIsBetter meaning = iota
	lessIsBetter
	// afterFilter scores are known only for a node that has been filtered, and are zero for most pods.
	afterFilter
	// minor scores are left to decide among the shortlist.
	minor
)

var meanings = map[string]meaning{
	diskheadroom.Name:       moreIsBetter,
	replicaspread.Name:      lessIsBetter,
	names.NodeResourcesFit:  moreIsBetter,
	names.NodeAffinity:      moreIsBetter,
	names.ImageLocality:     moreIsBetter,
	names.InterPodAffinity:  moreIsBetter,
	names.TaintToleration:   lessIsBetter,
	names.PodTopologySpread: lessIsBetter,
	names.VolumeBinding:     afterFilter,
	// It marks the change in a node's balance that one pod makes, which is small.
	names.NodeResourcesBalancedAllocation: minor,
	// It scores only pods with resource claims, which get no shortlist.
	names.DynamicResources: minor,
}

type scorer struct {
	fwk.ScorePlugin
	meaning meaning
}

// scorersOf returns the profile's own plugins, so that their arguments count.
func scorersOf(ctx context.Context, profile framework.Framework) ([]scorer, error) {
	// A profile gives out only the plugins that can refuse a pod. ImageLocality cannot, and has no arguments.
	images, err := imagelocality.New(ctx, nil, profile)
	if err != nil {
		return nil, err
	}
	plugins := map[string]fwk.Plugin{images.Name(): images}
	for _, plugin := range profile.EnqueueExtensions() {
		plugins[plugin.Name()] = plugin
	}
	var scorers []scorer
	for _, enabled := range profile.ListPlugins().Score.Enabled {
		meaning, known := meanings[enabled.Name]
		if meaning == minor {
			continue
		}
		plugin, found := plugins[enabled.Name].(fwk.ScorePlugin)
		if !known || !found {
			return nil, fmt.Errorf("the scores of the plugin %s cannot be foreseen", enabled.Name)
		}
		scorers = append(scorers, scorer{plugin, meaning})
	}
	return scorers, nil
}
