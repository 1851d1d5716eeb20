package dataset

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

// assignments returns the new moverapi.AssignmentKey of each mover that needs one, by pod.
func assignments(f *facts, next *plan) map[string]string {
	c := chain.Facts{List: next.list, Pending: next.awaitsServer}
	if c.List != "" {
		c.Digest = next.pinned.Digest
	}
	nodes := f.nodesByName()
	for i := range f.nodes {
		n := &f.nodes[i]
		// A copy that is about to be published is about to be served.
		c.Pending = c.Pending || c.List == "" && n.up() && n.is(v1alpha1.NodeCopyFilled) && n.copy.Problem == ""
	}
	member := func(pod pod) (chain.Member, bool) {
		n := nodes[pod.node]
		if n == nil || !n.up() || !next.stays(pod) || pod.address() == "" {
			return chain.Member{}, false
		}
		return chain.Member{Pod: pod.name, Peer: moverapi.Peer{Node: n.name, Address: pod.address()}, Zone: n.zone, Assignment: pod.assignment}, true
	}
	for _, pod := range f.pods {
		if m, ok := member(pod); ok && pod.peered {
			c.Movers = append(c.Movers, m)
		}
		c.Pending = c.Pending || c.List == "" && !pod.outdated && pod.state.Phase == moverpod.Succeeded
	}
	for _, pod := range f.servers {
		switch m, ok := member(pod); {
		case !ok:
		case pod.base == "":
			c.Servers = append(c.Servers, m)
		default:
			// The plan keeps a server only for the best base.
			m.List = f.bases[0].lists[pod.node]
			c.Bases = append(c.Bases, m)
		}
	}
	return chain.Assign(c)
}

// connect starts the servers that are missing, and tells the movers of each other.
func (p *pass) connect(ctx context.Context, f *facts, next *plan, pods []corev1.Pod, template podFacts) error {
	p.memory.noteUnserved(f.now, next.unserved...)
	for _, s := range next.services {
		server := serverPod(p.ds, p.settings, template, s)
		if err := p.ApplyProfile(ctx, server, p.settings); err != nil {
			return err
		}
		err := p.Client.Create(ctx, server)
		if refusal, refused := moverpod.Refusal(err); refused {
			// The movers have the origin, so this is no failed attempt.
			p.warn(refusal.Reason, "no pod can serve the copy on %s to its peers: %s", s.node, refusal.Message)
			p.memory.noteUnserved(f.now, s.node)
		} else if err != nil {
			return fmt.Errorf("creating pod %s: %w", server.Name, err)
		}
	}
	var errs []error
	changes := assignments(f, next)
	for i := range pods {
		if value, changed := changes[pods[i].Name]; changed {
			patch := reconcile.MetadataPatch{Annotations: map[string]*string{moverapi.AssignmentKey: &value}}
			if err := p.Client.Patch(ctx, &pods[i], patch); client.IgnoreNotFound(err) != nil {
				errs = append(errs, fmt.Errorf("telling pod %s of its peers: %w", pods[i].Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// provideKey creates the Secret by which the Dataset's pods know each other, if it
// may be missing. The manager cannot look, as it may not read Secrets.
func (p *pass) provideKey(ctx context.Context, f *facts, next *plan) error {
	name := datasetdir.PeerName(string(p.ds.UID))
	missed := slices.ContainsFunc(slices.Concat(f.pods, f.servers), func(pod pod) bool {
		return pod.state.Cause.Reason == moverpod.ReasonSecretMissing && strings.Contains(pod.state.Cause.Message, name)
	})
	if !missed && (len(next.launches) == 0 || slices.ContainsFunc(f.pods, func(pod pod) bool { return pod.peered })) {
		return nil
	}
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: name}, Hosts: []string{name}, Client: true})
	if err != nil {
		return err
	}
	err = p.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.ds.Namespace, Name: name, OwnerReferences: ownedBy(p.ds)},
		Type:       corev1.SecretTypeTLS, Data: map[string][]byte{moverapi.KeyPeerCert: pair.Cert, moverapi.KeyPeerKey: pair.Key},
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating Secret %s: %w", name, err)
	}
	return nil
}
