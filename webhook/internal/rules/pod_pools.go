package rules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkPools warns of a pool that the installation lacks. It does not refuse,
// since the pool may be on its way in a chart upgrade.
func checkPools(s Subject) field.ErrorList {
	needs, _ := podintent.ParseDisk(&s.Pod.ObjectMeta) // checkMetadata reports the error.
	var findings field.ErrorList
	for _, need := range needs {
		if !slices.Contains(s.Installation.Pools, need.Pool) {
			findings = append(findings, field.Forbidden(diskPath, fmt.Sprintf(
				"no node has a pool %q; the pools are: %s", need.Pool, strings.Join(s.Installation.Pools, ", "))))
		}
	}
	return findings
}
