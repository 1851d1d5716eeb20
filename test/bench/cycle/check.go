package cycle

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// placements gives the node of each new pod, by the pod's name. Its checks use
// none of the plugins' code, so that they cannot share a mistake.
type placements map[string]string

func (p placements) checkBound(pods []corev1.Pod) error {
	for i := range pods {
		if name := pods[i].Name; p[name] == "" {
			return fmt.Errorf("%s was not bound", name)
		}
	}
	return nil
}

func (p placements) checkSpread(shape Shape, pods []corev1.Pod) error {
	type slot struct{ group, domain string }
	members := map[slot][]string{}
	for i := range pods {
		name := pods[i].Name
		s, most := slot{pods[i].Labels[groupLabel], p[name]}, 1
		if shape.ByZone {
			s.domain, most = zoneName(nodeNumber(p[name])), maxPerZone
		}
		if members[s] = append(members[s], name); len(members[s]) > most {
			return fmt.Errorf("%s, of the group %s, are together on %s", strings.Join(members[s], " and "), s.group, s.domain)
		}
	}
	return nil
}

func (p placements) checkDisks(shape Shape) error {
	placed := map[string]int64{}
	for _, node := range p {
		placed[node]++
	}
	for node := range shape.Nodes {
		_, unwritten := shape.written(node)
		name := nodeName(node)
		if over := placed[name]*podNeed + unwritten + diskMargin - shape.freeBytes(node); placed[name] > 0 && over > 0 {
			return fmt.Errorf("%s got %d new pod(s), and is promised %dGi beyond its margin", name, placed[name], over/gib)
		}
	}
	return nil
}
