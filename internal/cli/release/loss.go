package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// A loss is a node that does not report, and what it has.
type loss struct {
	name string
	// node is nil if it was deleted.
	node *corev1.Node
	// pods are those that have not ended and have a volume that outlives them, in namespaces that can opt in.
	pods []corev1.Pod
}

// look fails for a node that is not lost.
func look(ctx context.Context, c *cluster.Client, name string) (l loss, err error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return l, fmt.Errorf("%q is not the name of a node", name)
	}
	l.name = name
	if l.node, err = cluster.Get[corev1.Node](ctx, c, "", name); err != nil {
		return l, err
	}
	if fencing.StateOfNode(l.node) == fencing.NodeReporting {
		return l, fmt.Errorf("node %s still reports, so its machine is not known to be off. If you have just turned it off, try again in a minute", name)
	}
	pods, err := cluster.List[corev1.Pod](ctx, c, "", cluster.Where(fields.OneTermEqualSelector("spec.nodeName", name), cluster.LivePods))
	if err != nil {
		return l, err
	}
	l.pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return nodeloss.IsExempt(pod.Namespace) || len(fencing.Identities(&pod)) == 0
	})
	if l.node == nil && len(l.pods) == 0 {
		return l, fmt.Errorf("there is no node %s, and no pod is held on one of that name", name)
	}
	return l, nil
}

func (l loss) isReleased() bool { return fencing.StateOfNode(l.node) == fencing.NodeOutOfService }

func (l loss) isSameLoss(earlier loss) bool {
	if l.node == nil || earlier.node == nil {
		return l.node == earlier.node
	}
	return l.node.UID == earlier.node.UID && fencing.ReadyCondition(l.node).LastTransitionTime.Time.Equal(fencing.ReadyCondition(earlier.node).LastTransitionTime.Time)
}

func (l loss) describe(now time.Time) string {
	var text string
	switch {
	case l.node == nil:
		text = "The Node " + l.name + " was deleted, but its machine may still run.\n"
	case l.isReleased():
		return "Node " + l.name + " is out of service already. " + afterwards
	default:
		text = fmt.Sprintf("Node %s has been unreachable for %s.\n", l.name, output.Age(now.Sub(fencing.ReadyCondition(l.node).LastTransitionTime.Time)))
	}
	if len(l.pods) == 0 {
		return text + "No pod there has a volume that outlives it.\n"
	}
	rows := [][]string{{"NAMESPACE", "POD", "VERDICT", "HELD", "VOLUMES"}}
	for i := range l.pods {
		pod, held := &l.pods[i], "no"
		if fencing.IsMarkedHeld(pod) {
			held = "yes"
		}
		verdict := cmp.Or(pod.Annotations[v1alpha1.AnnotationFencing], "-")
		rows = append(rows, []string{pod.Namespace, pod.Name, output.Printable(verdict), held, output.Printable(strings.Join(fencing.Identities(pod), ", "))})
	}
	return text + "\n" + output.Align(rows)
}

const afterwards = "Kubernetes removes its pods, and others get their volumes.\nOnce the machine has restarted, remove the taint " + corev1.TaintNodeOutOfService + ".\n"

// release takes the steps of the manual, and says what it has done.
func (l loss) release(ctx context.Context, c *cluster.Client) (string, error) {
	if l.node == nil {
		return l.writeOff(ctx, c)
	}
	if !l.isReleased() {
		var change corev1.Node
		change.ResourceVersion = l.node.ResourceVersion
		change.Spec.Taints = slices.Concat(l.node.Spec.Taints, []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}})
		patch, err := json.Marshal(struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     corev1.NodeSpec   `json:"spec"`
		}{change.ObjectMeta, change.Spec})
		if err == nil {
			_, err = cluster.Patch(ctx, c, l.node, patch)
		}
		if err != nil {
			return "", err
		}
	}
	return "Node " + l.name + " is now out of service. " + afterwards, nil
}

// writeOff does for the pods of a deleted Node what Kubernetes was kept from doing.
func (l loss) writeOff(ctx context.Context, c *cluster.Client) (string, error) {
	for i := range l.pods {
		pod := &l.pods[i]
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":"Failed","reason":"Released","message":"Its machine was declared to be off."}}`, pod.UID)
		_, err := cluster.Patch(ctx, c, pod, patch, "status")
		if err == nil {
			err = c.Delete(ctx, pod)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
	}
	return fmt.Sprintf("Deleted %s, and others get their volumes.\n", output.Count(len(l.pods), "pod")), nil
}
