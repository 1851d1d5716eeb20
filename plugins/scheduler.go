// Package plugins makes upstream kube-scheduler into KubeStow's: it adds the
// two plugins, and defaults that keep it out of the stock scheduler's way.
package plugins

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	upstreamv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/plugins/diskheadroom"
	"kubestow.io/kubestow/plugins/replicaspread"
)

const leaseName = "kubestow-scheduler"

// GCPercent is the scheduler's GOGC unless that is set. A burst of pods leaves
// bindings in flight and much garbage, and Go's default of 100 would let the
// heap grow to twice all that.
const GCPercent = 70

// Plugins returns the plugins to add to one scheduler.
func Plugins(metrics prometheus.Registerer) frameworkruntime.Registry {
	return frameworkruntime.Registry{
		replicaspread.Name: replicaspread.NewFactory(metrics),
		diskheadroom.Name:  diskheadroom.NewFactory(metrics),
	}
}

// RegisterConfig teaches upstream's global schemes our arguments and defaults.
// It must run before any configuration is read.
func RegisterConfig() {
	utilruntime.Must(config.AddToScheme(scheme.Scheme))
	utilruntime.Must(config.AddToScheme(upstreamv1.GetPluginArgConversionScheme()))
	scheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(obj any) {
		c := obj.(*configv1.KubeSchedulerConfiguration)
		setDefaults(c)
		upstreamv1.SetObjectDefaults_KubeSchedulerConfiguration(c)
	})
}

// setDefaults replaces the upstream defaults that belong to the stock scheduler:
// its lease, and its name.
func setDefaults(c *configv1.KubeSchedulerConfiguration) {
	if c.LeaderElection.ResourceName == "" {
		c.LeaderElection.ResourceName = leaseName
	}
	if len(c.Profiles) == 0 {
		c.Profiles = []configv1.KubeSchedulerProfile{defaultProfile()}
	}
	if len(c.Profiles) == 1 && c.Profiles[0].SchedulerName == nil {
		c.Profiles[0].SchedulerName = new(v1alpha1.DefaultSchedulerName)
	}
}

func defaultProfile() configv1.KubeSchedulerProfile {
	ours := []configv1.Plugin{{Name: replicaspread.Name, Weight: new(int32(3))}, {Name: diskheadroom.Name, Weight: new(int32(2))}}
	p := configv1.KubeSchedulerProfile{Plugins: &configv1.Plugins{
		MultiPoint: configv1.PluginSet{Enabled: ours},
		// Listing them here puts them ahead of preemption.
		PostFilter: configv1.PluginSet{Enabled: slices.Clone(ours)},
	}}
	// The stock default constraints count every pod in each cycle. ReplicaSpread does their job.
	spread := configv1.PluginConfig{Name: "PodTopologySpread"}
	spread.Args.Object = &configv1.PodTopologySpreadArgs{DefaultingType: configv1.ListDefaulting}
	p.PluginConfig = []configv1.PluginConfig{spread}
	return p
}
