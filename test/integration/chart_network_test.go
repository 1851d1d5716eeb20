package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

// networkRules gives, for each workload of the chart, what the policies that select its pods allow.
// A port is named as its container names it, so one that has moved shows as a number.
func networkRules(t *testing.T, values string) map[string][]string {
	manifest, err := helmTemplate(t, values)
	must(t, err)
	var policies []*networkingv1.NetworkPolicy
	var workloads []*appsv1.DaemonSet
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		switch {
		case strings.Contains(document, "\nkind: NetworkPolicy\n"):
			policies = append(policies, looseYAML[networkingv1.NetworkPolicy](t, document))
		case strings.Contains(document, "\nkind: DaemonSet\n"), strings.Contains(document, "\nkind: Deployment\n"):
			workloads = append(workloads, looseYAML[appsv1.DaemonSet](t, document))
		}
	}
	rules := map[string][]string{}
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		must(t, err)
		i := slices.IndexFunc(workloads, func(w *appsv1.DaemonSet) bool { return selector.Matches(labels.Set(w.Spec.Template.Labels)) })
		if i < 0 || selector.Empty() || policy.Namespace != "kubestow-system" {
			t.Fatalf("policy %s/%s selects %q, which is not one component", policy.Namespace, policy.Name, selector)
		}
		add := func(direction string, ports []networkingv1.NetworkPolicyPort, peers []networkingv1.NetworkPolicyPeer) {
			name := "any"
			if len(ports) > 0 {
				name = ports[0].Port.String()
			}
			for _, port := range workloads[i].Spec.Template.Spec.Containers[0].Ports {
				if direction == "in" && fmt.Sprint(port.ContainerPort) == name {
					name = port.Name
				}
			}
			if len(peers) > 0 {
				name += " listed"
			}
			rules[workloads[i].Name] = append(rules[workloads[i].Name], direction+" "+name)
		}
		for _, rule := range policy.Spec.Ingress {
			add("in", rule.Ports, rule.From)
		}
		for _, rule := range policy.Spec.Egress {
			add("out", rule.Ports, rule.To)
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) != (len(policy.Spec.Egress) > 0) {
			t.Errorf("policy %s has the types %v and %d egress rules", policy.Name, policy.Spec.PolicyTypes, len(policy.Spec.Egress))
		}
	}
	return rules
}

func looseYAML[T any](t *testing.T, document string) *T {
	object := new(T)
	must(t, yaml.Unmarshal([]byte(document), object))
	return object
}

func TestChartNetworkPolicies(t *testing.T) {
	for values, want := range map[string]map[string][]string{
		"networkPolicy: {enabled: false}": {},
		"": {
			"stow-agent":     {"in metrics"},
			"stow-manager":   {"in metrics", "in webhook", "in health"},
			"stow-scheduler": {"in metrics"},
		},
		everyChartOption: {
			"stow-agent":     {"in metrics listed", "out any listed", "out 53", "out 10250"},
			"stow-manager":   {"in metrics listed", "in webhook listed", "in health", "out any listed", "out 53", "out 9180 listed"},
			"stow-scheduler": {"in metrics listed", "out any listed", "out 53"},
		},
	} {
		if diff := cmp.Diff(want, networkRules(t, values)); diff != "" {
			t.Errorf("%.40q (-want +got):\n%s", values, diff)
		}
	}
}
