package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	ourNamespace   = "with-kubestow"
	stockNamespace = "without-kubestow"
	namespacesFile = "manifests/examples/namespaces.yaml"
	replicasFile   = "manifests/examples/replicas.yaml"

	fillMebibytes = 800
	bindWithin    = 10 * time.Second
)

func playPlacement(ctx context.Context, s *stage) error {
	for _, step := range []func(context.Context, *stage) error{fillNodes, applyReplicas, compareSchedulers, freeSpace} {
		if err := step(ctx, s); err != nil {
			return err
		}
	}
	// Their promises would weigh on the next scene.
	_, err := s.Kubectl(ctx, "delete", "--wait=false", "-f", namespacesFile)
	return err
}

func fillNodes(ctx context.Context, s *stage) error {
	s.say("1. Each node has a pool \"data\" of %dMi. Write %dMi of real files on %s.", poolBytes/mebibyte, fillMebibytes, strings.Join(fullNodes, " and "))
	return s.fill(ctx, fillMebibytes, needBytes)
}

func applyReplicas(ctx context.Context, s *stage) error {
	s.say("2. Apply one ordinary Deployment to two namespaces, of which one has opted in.\n"+
		"   Its %d replicas each say that they will write %dMi:", replicas, needBytes/mebibyte)
	example, err := os.ReadFile(filepath.Join(s.Root, replicasFile))
	if err != nil {
		return err
	}
	var ourLines strings.Builder
	for line := range strings.Lines(string(example)) {
		if strings.Contains(line, v1alpha1.KeyPrefix) {
			ourLines.WriteString(strings.TrimLeft(line, " "))
		}
	}
	s.show(ourLines.String())
	if err := s.kubectl(ctx, "apply", "-f", namespacesFile); err != nil {
		return err
	}
	if err := s.kubectl(ctx, "apply", "-n", stockNamespace, "-f", replicasFile); err != nil {
		return err
	}
	return s.kubectl(ctx, "apply", "-n", ourNamespace, "-f", replicasFile)
}

func compareSchedulers(ctx context.Context, s *stage) error {
	l, err := settle(ctx, s)
	if err != nil {
		return err
	}
	if len(l.oursWaiting) != len(fullNodes) {
		return fmt.Errorf("%d replicas wait, want %d:\n%s", len(l.oursWaiting), len(fullNodes), l)
	}
	if err := allRunning(ctx, s); err != nil {
		return err
	}
	s.say("3. Where the replicas went. The stock scheduler never looks at the disk.")
	s.show(l.String())
	if err := s.kubectl(ctx, "stow", "nodes"); err != nil {
		return err
	}
	s.say("4. The %d replicas that fit nowhere wait, and say why:", len(l.oursWaiting))
	s.show(wrap(l.oursWaiting[0], 96))
	return nil
}

func freeSpace(ctx context.Context, s *stage) error {
	s.say("5. Delete the files, and touch nothing else.")
	for _, node := range fullNodes {
		if err := os.Remove(fillerPath(s, node)); err != nil {
			return err
		}
	}
	freed := time.Now()
	l, err := settle(ctx, s)
	if err != nil {
		return err
	}
	took := time.Since(freed)
	s.show(l.String())
	if took > bindWithin {
		return fmt.Errorf("the waiting replicas took %.1f s to bind, want at most %s", took.Seconds(), bindWithin)
	}
	s.say("   The waiting replicas were bound %.1f s after the space was freed.", took.Seconds())
	return allRunning(ctx, s)
}

// settle waits until both schedulers have done all they can, and fails at once if ours breaks a rule.
func settle(ctx context.Context, s *stage) (l layout, err error) {
	err = process.Poll(ctx, patience, func(ctx context.Context) (err error) {
		if l, err = observe(ctx, s); err != nil || l.violation() != nil {
			return err
		}
		return l.unsettled()
	})
	if err == nil {
		err = l.violation()
	}
	if err != nil {
		return l, fmt.Errorf("%w\n%s", err, l)
	}
	return l, nil
}

func observe(ctx context.Context, s *stage) (layout, error) {
	stock, stockWaiting, err := placements(ctx, s, stockNamespace, corev1.DefaultSchedulerName)
	if err != nil {
		return layout{}, err
	}
	ours, oursWaiting, err := placements(ctx, s, ourNamespace, v1alpha1.DefaultSchedulerName)
	if err != nil {
		return layout{}, err
	}
	l := layout{stockWaiting: stockWaiting, oursWaiting: oursWaiting}
	for _, node := range s.Nodes() {
		used, err := usedBytes(node.PoolDir(cluster.DataPool))
		if err != nil {
			return layout{}, err
		}
		l.nodes = append(l.nodes, nodeLayout{name: node.Name, usedBytes: used, stock: stock[node.Name], ours: ours[node.Name]})
	}
	return l, nil
}

// placements counts a namespace's pods by node, and lists the messages of those without one.
func placements(ctx context.Context, s *stage, namespace, scheduler string) (byNode map[string]int, waiting []string, err error) {
	pods := &corev1.PodList{}
	if err := s.Client.List(ctx, pods, client.InNamespace(namespace)); err != nil {
		return nil, nil, err
	}
	byNode = map[string]int{}
	for _, pod := range pods.Items {
		if pod.Spec.SchedulerName != scheduler {
			return nil, nil, fmt.Errorf("pod %s/%s has the scheduler %s, want %s", namespace, pod.Name, pod.Spec.SchedulerName, scheduler)
		}
		if pod.Spec.NodeName != "" {
			byNode[pod.Spec.NodeName]++
			continue
		}
		message := ""
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled {
				message = condition.Message
			}
		}
		waiting = append(waiting, message)
	}
	return byNode, waiting, nil
}

// allRunning waits until each of our replicas that has a node runs.
func allRunning(ctx context.Context, s *stage) error {
	return process.Poll(ctx, patience, func(ctx context.Context) error {
		pods := &corev1.PodList{}
		if err := s.Client.List(ctx, pods, client.InNamespace(ourNamespace)); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("pod %s is %s on %s", pod.Name, pod.Status.Phase, pod.Spec.NodeName)
			}
		}
		return nil
	})
}

func wrap(text string, width int) string {
	var wrapped strings.Builder
	column := 0
	for _, word := range strings.Fields(text) {
		if column+len(word) > width {
			wrapped.WriteString("\n")
			column = 0
		} else if column > 0 {
			wrapped.WriteString(" ")
		}
		wrapped.WriteString(word)
		column += len(word) + 1
	}
	return wrapped.String()
}
