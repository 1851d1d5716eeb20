package plugins

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"

	"kubestow.io/kubestow/internal/protocol/version"
)

// A server is what the scheduler's features depend on in the API server.
type server struct {
	minor                  uint
	servesDeviceTaintRules bool
}

// unsupported lists the features that upstream has on, and that an older API
// server cannot back. Emulating its version would cover them too, but would
// also turn off what is the scheduler's own business.
func (s server) unsupported() (gates []featuregate.Feature) {
	// The scheduler would wait for ever for the list of them.
	if !s.servesDeviceTaintRules {
		gates = append(gates, features.DRADeviceTaintRules)
	}
	// Nothing would clear the nomination of a pod once it is bound.
	if s.minor < 35 {
		gates = append(gates, features.NominatedNodeNameForExpectation)
	}
	return gates
}

func askServer(api discovery.DiscoveryInterface) (s server, err error) {
	info, err := api.ServerVersion()
	if err != nil {
		return s, err
	}
	if s.minor, err = version.KubernetesMinor(info); err != nil {
		return s, err
	}
	resources, err := api.ServerResourcesForGroupVersion("resource.k8s.io/v1")
	if apierrors.IsNotFound(err) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.servesDeviceTaintRules = slices.ContainsFunc(resources.APIResources, func(r metav1.APIResource) bool { return r.Name == "devicetaintrules" })
	return s, nil
}

// skewInterval is how often the API server is asked whether it has changed.
const skewInterval = 10 * time.Second

// FitToServer turns off the features that the API server cannot back, unless
// they were set by flag. It waits for a server that does not answer.
//
// Features cannot change in a running scheduler. So restart is called, at most
// once, when an upgrade or a rollback of the control plane calls for others.
func FitToServer(ctx context.Context, api discovery.DiscoveryInterface, gates featuregate.MutableVersionedFeatureGate, restart func()) error {
	log := klog.FromContext(ctx)
	var off []featuregate.Feature
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		s, err := askServer(api)
		if err != nil {
			log.Error(err, "Cannot ask the API server what it serves; trying again")
		}
		off = s.unsupported()
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	for _, gate := range off {
		if gates.Enabled(gate) && !gates.ExplicitlySet(gate) {
			log.Info("Turning off a feature that the API server does not support", "feature", gate)
			if err := gates.SetFromMap(map[string]bool{string(gate): false}); err != nil {
				return fmt.Errorf("turning off %s: %w", gate, err)
			}
		}
	}
	go func() {
		// In the middle of an upgrade the API servers differ, so one other answer is not enough.
		differing := 0
		err := wait.PollUntilContextCancel(ctx, skewInterval, false, func(context.Context) (bool, error) {
			switch s, err := askServer(api); {
			case err != nil:
			case slices.Equal(s.unsupported(), off):
				differing = 0
			default:
				differing++
			}
			return differing == 2, nil
		})
		if err == nil {
			log.Info("The API server now supports other features; stopping, to be started again with those")
			restart()
		}
	}()
	return nil
}
