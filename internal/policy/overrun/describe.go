package overrun

import (
	"fmt"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// Facts is a sentence with the figures.
func (f Finding) Facts() string {
	size := podintent.FormatBytes
	promise := size(f.ownBytes + f.claimBytes)
	switch {
	case f.ownBytes == 0:
		promise += " (its claims)"
	case f.claimBytes > 0:
		promise += fmt.Sprintf(" (%s of its own and %s of claims)", size(f.ownBytes), size(f.claimBytes))
	}
	return fmt.Sprintf("The pod has written %s more than its promise of %s to pool %s of node %s, which has %s free, %s still promised and a margin of %s.",
		size(f.excess), promise, f.Pool, f.Pod.Spec.NodeName, size(f.limit.FreeBytes), size(f.limit.PromisedBytes), size(f.limit.MarginBytes))
}

// Outlook is a sentence that says what is to come.
func (f Finding) Outlook() string {
	const remedy = "; delete files, or raise " + v1alpha1.AnnotationDisk + "."
	switch {
	case f.Spared != "":
		return "It is not evicted, as " + f.Spared + "."
	case f.frees():
		return "It is evicted once the disk has no headroom" + remedy
	}
	return "It is evicted if it goes on writing once the disk has no headroom" + remedy
}

// Aftermath is a sentence for a pod that was evicted.
func (f Finding) Aftermath() string {
	if f.frees() {
		return "It was evicted, which frees that space."
	}
	return "It was evicted. Its files stay, and a replacement that needs this node waits until there is room for its promise."
}
