package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A base is another Dataset of the namespace, whose files a copy may take.
type base struct {
	uid string
	// shared is how many bytes the two are known to have in common.
	shared int64
	// likely is also set where that cannot be told, and both are from the same place.
	likely bool
	// lists has the digest of each good copy's list of files, by node.
	lists map[string]string
}

// findSiblings returns the namespace's other Datasets that have content, the newest first. They belong to the cache.
func (p *pass) findSiblings(ctx context.Context) ([]v1alpha1.Dataset, error) {
	var all v1alpha1.DatasetList
	if err := p.Cache.List(ctx, &all, client.InNamespace(p.ds.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the namespace's Datasets: %w", err)
	}
	siblings := slices.DeleteFunc(all.Items, func(ds v1alpha1.Dataset) bool {
		return ds.UID == p.ds.UID || ds.Spec.Source.Dataset != nil || ds.DeletionTimestamp != nil || ds.Status.ContentDigest == ""
	})
	slices.SortFunc(siblings, func(a, b v1alpha1.Dataset) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	return siblings, nil
}

// addBases tells the facts which siblings are worth a look, the best first, and which nodes have them.
func (p *pass) addBases(f *facts) {
	own, _ := p.record.measured(p.ds)
	for i := range p.siblings {
		sibling := &p.siblings[i]
		// One that another release wrote has no sample.
		stored, _ := recordOf(sibling)
		theirs, _ := stored.measured(sibling)
		b := base{uid: string(sibling.UID), shared: own.Sample.Shared(theirs.Sample), lists: map[string]string{}}
		b.likely = b.shared > 0 || (own.Sample == "" || theirs.Sample == "") && placeOf(p.ds) == placeOf(sibling)
		f.bases = append(f.bases, b)
	}
	slices.SortStableFunc(f.bases, func(a, b base) int { return cmp.Or(cmp.Compare(b.shared, a.shared), first(a.likely, b.likely)) })
	for i := range f.nodes {
		n := &f.nodes[i]
		var uids []string
		for _, b := range f.bases {
			if len(uids) == moverapi.MaxBases {
				break
			}
			order, c := p.snapshot.copyOn(n.name, b.uid)
			if order.State != datasetdir.Ready || c == nil || c.State != v1alpha1.NodeCopyPublished {
				continue
			}
			if uids = append(uids, b.uid); c.List != "" {
				b.lists[n.name], n.nearBase, n.shared = c.List, n.nearBase || b.likely, max(n.shared, b.shared)
			}
		}
		n.bases = strings.Join(uids, ",")
	}
}

// placeOf is a source's scheme and its host, bucket or organisation.
func placeOf(ds *v1alpha1.Dataset) string {
	scheme, rest, _ := strings.Cut(moverapi.TrimURL(ds.Spec.Source.URL), "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

// room is what a copy may add to a node's disk.
func (f *facts) room(n *node) int64 {
	if n.damage() != "" {
		// What the copy keeps is counted as written.
		return f.size
	}
	return max(min(f.size, 1), f.size-n.shared)
}

// nearBases narrows launches to the nodes that have an earlier version, while there are such nodes left.
func (p *planner) nearBases(launches []launch, taken map[string]bool) {
	var near []*node
	for i := range p.nodes {
		if n := &p.nodes[i]; n.nearBase && n.selected && n.placeable && !n.cordoned && n.up() && n.order.State == "" && !taken[n.name] {
			near = append(near, n)
		}
	}
	for i, l := range launches[:min(len(launches), len(near))] {
		narrowed := launch{near: true}
		for _, n := range near {
			if len(narrowed.hosts) < maxHostsInOneTerm && (l.hosts == nil && n.eligible || slices.Contains(l.hosts, n.hostname)) {
				narrowed.hosts, narrowed.need = append(narrowed.hosts, n.hostname), max(narrowed.need, p.room(n))
			}
		}
		if narrowed.hosts != nil {
			launches[i] = narrowed
		}
	}
}
