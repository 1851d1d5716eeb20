package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// offlineMover is the real mover, but on a node whose name ends in "-offline" it cannot reach its source.
func offlineMover(t *testing.T) string {
	mover, err := filepath.Abs("../../bin/stow-mover")
	must(t, err)
	script := filepath.Join(t.TempDir(), "stow-mover")
	must(t, os.WriteFile(script, fmt.Appendf(nil, `#!/bin/sh
case "$*" in *-offline/*)
	for arg; do case $arg in --result-file=*) result=${arg#*=};; esac; done
	echo '{"version":1,"reason":"Network","message":"no route to host"}' >"$result"
	exit 1
esac
exec %q "$@"
`, mover), 0o755))
	return script
}

func TestDatasetWithOneBadNode(t *testing.T) {
	c := privateCluster(t, cluster.Options{Mover: offlineMover(t)})
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"the copy is made elsewhere":          datasetLeavesAnOfflineNode,
		"its backoff delays no other node":    datasetBacksOffOneNode,
		"its failures stop no other transfer": datasetLimitSparesOtherNodes,
		"it cannot be labelled":               datasetPassesAFrozenNode,
		"a record of another version":         datasetKeepsUnknownRecords,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

func (r *datasetRig) addNode(name string) *cluster.Node {
	r.Helper()
	group := string(r.ds.Spec.NodeSelector[datasetGroup])
	return addNode(r.T, r.c, cluster.NodeSpec{Name: group + "-" + name, Labels: map[string]string{datasetGroup: group}})
}

func datasetLeavesAnOfflineNode(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "leave", 0, 1)
	bad := r.addNode("offline")
	r.create(r.ds)
	r.await("Network", bad.Name)
	good := r.addNode("good")
	r.await("Copied")
	r.awaitCopies(1, bad, good)
}

func datasetBacksOffOneNode(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "pause", 0, 0)
	r.ds.Spec.Replicas = nil
	r.ds.Spec.Retry.InitialBackoff.Duration, r.ds.Spec.Retry.MaxBackoff.Duration = time.Hour, time.Hour
	bad := r.addNode("offline")
	r.create(r.ds)
	r.await("Network", bad.Name)
	r.awaitCopies(1, r.addNode("good"))
	r.await("Network", "1 of 2", bad.Name)
}

func datasetLimitSparesOtherNodes(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "spare", 1, 0)
	r.ds.Spec.Replicas, r.ds.Spec.Retry.Limit = nil, new(int32(0))
	release := r.server.Inject(origin.Fault{Stall: true})
	r.create(r.ds)
	r.awaitPods(1, c.PodIsRunning)
	bad := r.addNode("offline")
	r.awaitReport(bad, func(v1alpha1.NodeCopy) bool { return true })
	r.awaitPods(1, func(p *corev1.Pod) bool { return p.Spec.NodeName != bad.Name && p.DeletionTimestamp == nil })
	release()
	r.awaitCopies(1)
	r.await("RetryLimitReached", "1 of 2", bad.Name)
}

func datasetPassesAFrozenNode(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "frozen", 1, 1)
	frozen, name := r.nodes[0], metav1.ObjectMeta{Name: "frozen-node"}
	r.create(&admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionregistrationv1.MatchResources{ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{
			ResourceNames: []string{frozen.Name},
			RuleWithOperations: admissionregistrationv1.RuleWithOperations{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			},
		}}},
		Validations: []admissionregistrationv1.Validation{{Expression: "object.metadata.labels == oldObject.metadata.labels", Message: "its labels are frozen"}},
	}}, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
	}})
	eventually(t, func(ctx context.Context) error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":"x"}}}`))
		if c.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: frozen.Name}}, patch, client.DryRunAll) == nil {
			return fmt.Errorf("the policy is not in force")
		}
		return nil
	})
	r.create(r.ds)
	r.await("NodeNotLabelled", "its labels are frozen", frozen.Name)
	good := r.addNode("good")
	r.await("Copied", "1 of 1")
	r.awaitCopies(1, good)
}

func datasetKeepsUnknownRecords(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "future", 1, 1)
	r.ds.Spec.Size = resource.MustParse("10Mi")
	for i, key := range []string{v1alpha1.AnnotationAttempts, datasetdir.KeyPrefix + "record"} {
		each, requests := r.sibling(fmt.Sprint("set-", i)), r.server.Requests()
		each.ds.Annotations = map[string]string{key: futureRecord}
		r.create(each.ds)
		each.await("UnknownRecordVersion", key, "version 2")
		if each.ds.Annotations[key] != futureRecord || r.server.Requests() != requests {
			t.Errorf("%s is now %s, after %d requests", key, each.ds.Annotations[key], r.server.Requests()-requests)
		}
		must(t, r.patch(each.ds, `{"metadata":{"annotations":{%q:null}}}`, key))
		each.await("Copied")
	}
}
