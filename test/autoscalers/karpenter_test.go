package autoscalers

import (
	"context"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	fakeclient "sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpenterv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/fake"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	karpentertest "sigs.k8s.io/karpenter/pkg/test"
)

// karpenter is the real one's provisioner, with its fake cloud provider.
type karpenter struct{}

func (karpenter) nodeLabels(group string) map[string]string {
	return map[string]string{karpenterv1.NodePoolLabelKey: group}
}

func (karpenter) scaleUp(ctx context.Context, g *group, s *snapshot) (added []string, _ error) {
	ctx = options.ToContext(ctx, karpentertest.Options())
	pool := karpentertest.NodePool(karpenterv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: g.name}})
	pool.Spec.Template.Labels[groupLabel], pool.Spec.Limits = g.name, nil
	pool.StatusConditions().SetTrue(status.ConditionReady)

	// It reads by indexes, which the API server does not have.
	var claims corev1.PersistentVolumeClaimList
	var volumes corev1.PersistentVolumeList
	for _, list := range []client.ObjectList{&claims, &volumes} {
		if err := g.c.Client.List(ctx, list); err != nil {
			return nil, err
		}
	}
	builder := fakeclient.NewClientBuilder().WithObjects(pool).WithLists(&claims, &volumes).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithIndex(&storagev1.VolumeAttachment{}, "spec.nodeName", func(client.Object) []string { return nil })
	for _, pod := range slices.Concat(s.pods, s.placeholders) {
		builder.WithObjects(pod.DeepCopy())
	}
	for _, node := range s.nodes {
		node.Spec.ProviderID = "fake://" + node.Name
		builder.WithObjects(node.DeepCopy())
	}
	kube := builder.WithInterceptorFuncs(interceptor.Funcs{
		// It gives a namespace for a volume, which only a real client ignores.
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
			if _, isVolume := object.(*corev1.PersistentVolume); isVolume {
				key.Namespace = ""
			}
			return c.Get(ctx, key, object, opts...)
		},
	}).Build()

	var offerings []cloudprovider.Offering
	for _, zone := range zones {
		offerings = append(offerings, cloudprovider.Offering{Available: true, Price: 1, Requirements: scheduling.NewLabelRequirements(map[string]string{
			karpenterv1.CapacityTypeLabelKey: karpenterv1.CapacityTypeOnDemand, corev1.LabelTopologyZone: zone,
		})})
	}
	cloud := fake.NewCloudProvider()
	cloud.InstanceTypes = []*cloudprovider.InstanceType{fake.NewInstanceType(instanceType, fake.WithResources(machine.DeepCopy()), fake.WithOfferings(offerings...))}
	known := state.NewCluster(clock.RealClock{}, kube, cloud)
	for _, node := range s.nodes {
		if err := known.UpdateNode(ctx, node.DeepCopy()); err != nil {
			return nil, err
		}
	}
	if seen := len(known.DeepCopyNodes()); seen != len(s.nodes) {
		return nil, fmt.Errorf("it sees %d of the %d nodes", seen, len(s.nodes))
	}

	results, err := provisioning.NewProvisioner(kube, events.NewRecorder(&record.FakeRecorder{}), cloud, known, clock.RealClock{}, nil, nil).Schedule(ctx)
	for _, claim := range results.NewNodeClaims {
		// Its API would refuse that.
		if slices.ContainsFunc(claim.ToNodeClaim().Spec.Requirements, func(r karpenterv1.NodeSelectorRequirementWithMinValues) bool { return r.Key == corev1.LabelHostname }) {
			return nil, fmt.Errorf("a NodeClaim requires something of the hostname")
		}
		added = append(added, zones[slices.IndexFunc(zones, claim.Requirements.Get(corev1.LabelTopologyZone).Has)])
	}
	return added, err
}
