// Package moverclient is the manager's end of package statusapi: its identity,
// and a client that expects nothing good of the pod that answers.
package moverclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

const (
	// timeout is all that a blocked or silent mover costs its caller.
	timeout        = 3 * time.Second
	maxHeaderBytes = 4 << 10
)

// UnreachableError means that no answer came from the mover that was meant: it
// is not listening, the network is in the way, another pod has its address, or
// it trusts another identity. It says nothing of the transfer, and an action
// may have been carried out all the same.
type UnreachableError struct {
	// Pod is the pod's name.
	Pod   string
	Cause error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach pod %s on port %s: %.200s", e.Pod, statusapi.Port, e.Cause)
}

func (e *UnreachableError) Unwrap() error { return e.Cause }

// Client asks movers. It is safe for concurrent use; controllers should share one.
type Client struct {
	identity *identity
	port     string
	timeout  time.Duration
}

// New does no I/O: the identity is read from namespace, or made, on first use.
// Give it the manager's GetAPIReader and GetClient.
func New(uncached client.Reader, writer client.Client, namespace string) *Client {
	return &Client{port: statusapi.Port, timeout: timeout, identity: &identity{
		secret: client.ObjectKey{Namespace: namespace, Name: secretName},
		reader: uncached, writer: client.WithFieldOwner(writer, "stow-manager"),
	}}
}

// Certificate is the public certificate, in PEM, that a mover must be given.
// It also needs statusapi.ListenAddress, and statusapi.PodUIDVariable set from metadata.uid.
func (c *Client) Certificate(ctx context.Context) (string, error) {
	credential, err := c.identity.get(ctx)
	if err != nil {
		return "", err
	}
	return credential.pem, nil
}

// phasePattern admits the phases of newer movers too.
var phasePattern = regexp.MustCompile(`^[A-Za-z]{1,32}$`)

// Progress asks an importer. The phase is one short word, no figure is
// negative, and none is past its total if that is known.
func (c *Client) Progress(ctx context.Context, pod *corev1.Pod) (moverapi.Progress, error) {
	p, err := Get[moverapi.Progress](ctx, c, pod, statusapi.ProgressPath)
	if err != nil {
		return moverapi.Progress{}, err
	}
	if !phasePattern.MatchString(string(p.Phase)) || min(p.BytesDone, p.BytesTotal, p.FilesDone, p.FilesTotal) < 0 {
		return moverapi.Progress{}, fmt.Errorf("pod %s reports a phase or a figure that cannot be", pod.Name)
	}
	if p.BytesTotal > 0 {
		p.BytesDone = min(p.BytesDone, p.BytesTotal)
	}
	if p.FilesTotal > 0 {
		p.FilesDone = min(p.FilesDone, p.FilesTotal)
	}
	return p, nil
}

// Get reads a path. The caller must check the answer's values.
func Get[Answer any](ctx context.Context, c *Client, pod *corev1.Pod, path string) (Answer, error) {
	return call[Answer](ctx, c, pod, http.MethodGet, path, nil)
}

// Post asks for an action. The caller must check the answer's values.
func Post[Answer, Request any](ctx context.Context, c *Client, pod *corev1.Pod, path string, request Request) (answer Answer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	return call[Answer](ctx, c, pod, http.MethodPost, path, body)
}

func call[Answer any](ctx context.Context, c *Client, pod *corev1.Pod, method, path string, body []byte) (Answer, error) {
	var none, answer Answer
	credential, err := c.identity.get(ctx)
	if err != nil {
		return none, err
	}
	status, text, err := c.exchange(ctx, credential, pod, method, path, body)
	switch {
	case err != nil:
		return none, &UnreachableError{Pod: pod.Name, Cause: withoutAddresses(err)}
	case status != http.StatusOK:
		return none, fmt.Errorf("pod %s refused with status %d: %.200q", pod.Name, status, bytes.TrimSpace(text))
	case len(text) > statusapi.MaxBodyBytes:
		return none, fmt.Errorf("pod %s answered with more than %d bytes", pod.Name, statusapi.MaxBodyBytes)
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return none, fmt.Errorf("pod %s gave an unreadable answer: %.200q", pod.Name, err.Error())
	}
	return answer, nil
}

func (c *Client) exchange(ctx context.Context, credential *credential, pod *corev1.Pod, method, path string, body []byte) (int, []byte, error) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return 0, nil, errors.New("it has ended")
	}
	ip, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil {
		return 0, nil, errors.New("it has no address yet")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout,
		fmt.Errorf("no answer in %s; a NetworkPolicy may be blocking the manager", c.timeout))
	defer cancel()
	target := url.URL{Scheme: "https", Host: net.JoinHostPort(ip.String(), c.port), Path: path}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	// A bare transport follows no redirect and uses no proxy. It serves one
	// request, as the next may find another pod at this address.
	transport := &http.Transport{
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
		// A transport goes on dialling after its request is cancelled.
		DialContext: (&net.Dialer{Timeout: 2 * c.timeout}).DialContext, TLSHandshakeTimeout: 2 * c.timeout,
		TLSClientConfig: &tls.Config{
			MinVersion:   tls.VersionTLS13,
			Certificates: []tls.Certificate{credential.tls},
			// No one vouches for a mover: see package statusapi.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if pod.UID == "" || state.PeerCertificates[0].Subject.CommonName != string(pod.UID) {
					return errors.New("another pod answers at its address")
				}
				return nil
			},
		},
	}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, statusapi.MaxBodyBytes+1))
	return response.StatusCode, text, err
}

// withoutAddresses drops the source port from an error, which would otherwise
// change a condition's message at every attempt.
func withoutAddresses(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
