//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/e2e/rig"
)

// nextOutlivesItsFeeder makes a second Dataset beside m, whose origin keeps back the second half until the feeder is cut off.
func (m *model) nextOutlivesItsFeeder(s *rig.Scenario) {
	secondHalf := make(chan struct{})
	release := sync.OnceFunc(func() { close(secondHalf) })
	defer release()
	next := newModel(s, m.Namespace, "next", 2, func(r *http.Request) {
		var first int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); err == nil && first >= modelSize/2 {
			select {
			case <-secondHalf:
			case <-r.Context().Done():
			}
		}
	})
	stranger, neighbour := s.Pod(s.Namespace(""), "stranger", rig.Idle), s.Pod(m.Namespace, "neighbour", rig.Idle)
	s.Start(stranger, neighbour)
	var feeder *rig.Node
	var fed []*rig.Node
	awaitDataset(s, next.Dataset, func(status *v1alpha1.DatasetStatus) bool {
		feeder, fed = nil, nil
		for _, c := range status.Copies {
			if c.From.OriginBytes > 0 {
				feeder = s.Node(c.Node)
			} else if c.From.PeerBytes > 0 {
				fed = append(fed, s.Node(c.Node))
			}
		}
		return feeder != nil && len(fed) == 2
	})
	if table := s.Kubectl("stow", "status", "dataset/next", "--namespace", m.Namespace); strings.Count(table, "  peers ") != 2 || strings.Count(table, "  origin ") != 1 {
		s.Errorf("status does not show where the bytes come from:\n%s", table)
	}

	pods, err := next.pods(s.Context(), s)
	s.Must(err)
	peer := pods[slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.Spec.NodeName == feeder.Name && p.Status.Phase == corev1.PodRunning })].Status.PodIP
	made, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: datasetdir.PeerName(string(next.UID))}, Client: true})
	s.Must(err)
	lookalike, err := tls.X509KeyPair(made.Cert, made.Key)
	s.Must(err)
	if list, err := askPeer(s, neighbour, peer, next.key(s)); err != nil || !strings.Contains(list, modelFile) {
		s.Errorf("with the Dataset's own key, the peer gave %q, %v", list, err)
	}
	for who, ask := range map[string]func() (string, error){
		"a third namespace with no key":           func() (string, error) { return askPeer(s, stranger, peer) },
		"a third namespace with a key of its own": func() (string, error) { return askPeer(s, stranger, peer, lookalike) },
		"another Dataset of the namespace":        func() (string, error) { return askPeer(s, neighbour, peer, m.key(s)) },
	} {
		if list, err := ask(); err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			s.Errorf("%s got %q, %v; want the peer to refuse it", who, list, err)
		}
	}

	heal := s.CutOff(feeder)
	release()
	next.awaitCopies(s, fed...)
	// One of the two has taken over where the feeder stopped.
	served := next.origin.BytesServed()
	if s.Logf("The origin served %.3f times the data.", float64(served)/modelSize); served > modelSize*3/2 {
		s.Errorf("the origin served %d bytes for an object of %d", served, modelSize)
	}
	heal()
	next.awaitCopies(s, s.Nodes()...)
}

// key is the one by which the Dataset's pods know each other.
func (m *model) key(s *rig.Scenario) tls.Certificate {
	s.Helper()
	var secret corev1.Secret
	s.Must(s.Client.Get(s.Context(), client.ObjectKey{Namespace: m.Namespace, Name: datasetdir.PeerName(string(m.UID))}, &secret))
	key, err := tls.X509KeyPair(secret.Data[moverapi.KeyPeerCert], secret.Data[moverapi.KeyPeerKey])
	s.Must(err)
	return key
}

// askPeer asks a mover for its list of files, over a connection that the pod makes. The
// TLS is this process's: a real mover would refuse the peer first, and so not test it.
func askPeer(s *rig.Scenario, from *corev1.Pod, ip string, keys ...tls.Certificate) (string, error) {
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	ours, theirs := net.Pipe()
	relay := s.Command(ctx, "kubectl", "exec", "--stdin", "--namespace", from.Namespace, from.Name, "--", "nc", ip, moverapi.PeerPort)
	relay.Stdin = theirs
	answers, err := relay.StdoutPipe()
	s.Must(errors.Join(err, relay.Start()))
	go func() {
		_, _ = io.Copy(theirs, answers) // However it ends, the request then sees the connection close.
		_ = theirs.Close()
	}()
	defer func() {
		cancel()
		_ = ours.Close()
		_ = relay.Wait() // It has been killed.
	}()
	transport := &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return ours, nil },
		TLSClientConfig: &tls.Config{Certificates: keys, InsecureSkipVerify: true},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+net.JoinHostPort(ip, moverapi.PeerPort)+"/v1/list", nil)
	s.Must(err)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	list, err := io.ReadAll(response.Body)
	return string(list), errors.Join(err, response.Body.Close())
}
