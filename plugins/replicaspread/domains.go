package replicaspread

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// FullDomains returns the values of the label to spread by that had no slot left in a pod's cycle, sorted.
func FullDomains(cycle fwk.CycleState) (full []string) {
	s := filterKey.Read(cycle)
	if s == nil {
		return nil
	}
	for domain, rivals := range s.rivals {
		if rivals >= s.MaxPerDomain {
			full = append(full, domain)
		}
	}
	slices.Sort(full)
	return full
}
