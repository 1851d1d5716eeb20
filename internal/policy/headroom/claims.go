package headroom

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/internal/policy/claims"
)

// A Claim is what the ledger needs of a PersistentVolumeClaim.
type Claim struct {
	UID   types.UID
	Name  string
	Class string
	// Node is the node selected for it, if any.
	Node  string
	Bytes int64
}

// ClaimOf reads a claim. A populator's temporary one needs no room, as the claim that gets its volume has the promise.
func ClaimOf(pvc *corev1.PersistentVolumeClaim) Claim {
	if _, temporary := claims.FilledFor(pvc.Name); temporary {
		return Claim{UID: pvc.UID}
	}
	c := Claim{
		UID:   pvc.UID,
		Name:  pvc.Name,
		Class: storagehelpers.GetPersistentVolumeClaimClass(pvc),
		Bytes: quantityBytes(pvc.Spec.Resources.Requests.Storage()),
	}
	if pvc.Status.Phase != corev1.ClaimLost {
		c.Node = pvc.Annotations[storagehelpers.AnnSelectedNode]
	}
	return c
}

// A Volume is what the ledger needs of a PersistentVolume.
type Volume struct {
	Name string
	// Claim is the claim it is or was bound to, if any.
	Claim types.UID
	Class string
	// Node is the one node that its affinity allows, if that can be told.
	Node  string
	Bytes int64
}

// VolumeOf reads a volume. nodeNamed turns a node's name or hostname into its
// name, and returns "" for anything else.
func VolumeOf(pv *corev1.PersistentVolume, nodeNamed func(string) string) Volume {
	v := Volume{
		Name:  pv.Name,
		Class: storagehelpers.GetPersistentVolumeClass(pv),
		Bytes: quantityBytes(pv.Spec.Capacity.Storage()),
	}
	if ref := pv.Spec.ClaimRef; ref != nil {
		v.Claim = ref.UID
		if claim, temporary := claims.FilledFor(ref.Name); temporary {
			v.Claim = claim
		}
	}
	affinity := pv.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return v
	}
	term := affinity.Required.NodeSelectorTerms[0]
	for _, requirements := range [][]corev1.NodeSelectorRequirement{term.MatchFields, term.MatchExpressions} {
		for _, r := range requirements {
			if v.Node != "" || r.Operator != corev1.NodeSelectorOpIn || len(r.Values) != 1 {
				continue
			}
			// Drivers use label keys of their own, with the node's name as the value.
			v.Node = nodeNamed(r.Values[0])
			if v.Node == "" && (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField) {
				v.Node = r.Values[0] // The node has not registered yet.
			}
		}
	}
	return v
}

func quantityBytes(q *resource.Quantity) int64 {
	if q.CmpInt64(maxBytes) > 0 {
		return maxBytes
	}
	return max(0, q.Value())
}

// A claimPromise joins three views of one claim, which arrive in any order, so
// that it is counted once and without a gap.
type claimPromise struct {
	reserved   Claim
	reservedBy types.UID
	claim      Claim
	volume     Volume
}

func (p *claimPromise) node() string  { return cmp.Or(p.volume.Node, p.claim.Node, p.reserved.Node) }
func (p *claimPromise) class() string { return cmp.Or(p.volume.Class, p.claim.Class, p.reserved.Class) }
func (p *claimPromise) bytes() int64  { return max(p.volume.Bytes, p.claim.Bytes, p.reserved.Bytes) }

// Placed reports whether the claim already has a promise on some node.
func (l *Ledger) Placed(claim types.UID) bool {
	p := l.claims[claim]
	return p != nil && p.node() != ""
}

// SetClaim records a claim. It promises its size once a node is selected.
func (l *Ledger) SetClaim(c Claim) {
	l.changeClaim(c.UID, func(p *claimPromise) { p.claim = c })
}

// DeleteClaim forgets a claim. The promise lasts while its volume does.
func (l *Ledger) DeleteClaim(uid types.UID) {
	l.changeClaim(uid, func(p *claimPromise) {
		if p.volume.Name != "" {
			p.volume.Node = p.node()
		}
		p.claim, p.reserved = Claim{}, Claim{}
	})
}

// SetVolume records a volume. It promises its size while it names a claim.
func (l *Ledger) SetVolume(v Volume) {
	if l.volumes[v.Name] != v.Claim {
		l.DeleteVolume(v.Name)
	}
	if v.Claim == "" {
		return
	}
	l.volumes[v.Name] = v.Claim
	l.changeClaim(v.Claim, func(p *claimPromise) {
		v.Node = cmp.Or(v.Node, p.volume.Node)
		p.volume = v
	})
}

// DeleteVolume forgets a volume.
func (l *Ledger) DeleteVolume(name string) {
	if claim, ok := l.volumes[name]; ok {
		delete(l.volumes, name)
		l.changeClaim(claim, func(p *claimPromise) {
			if p.volume.Name == name {
				p.volume = Volume{}
			}
		})
	}
}

func (l *Ledger) changeClaim(uid types.UID, change func(*claimPromise)) {
	p := l.claims[uid]
	if p == nil {
		p = &claimPromise{}
	}
	before := *p
	change(p)
	if p.claim.Node != "" || p.volume.Node != "" {
		p.reserved = Claim{}
	}
	if p.reserved.UID == "" {
		p.reservedBy = ""
	}
	if *p == before {
		return
	}

	if *p == (claimPromise{}) {
		delete(l.claims, uid)
	} else {
		l.claims[uid] = p
	}
	if from := before.node(); from != "" && from != p.node() {
		delete(l.nodes[from].claims, uid)
		l.settle(from)
	}
	if to := p.node(); to != "" {
		l.account(to).claims[uid] = p
		l.settle(to)
	}
}
