package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
)

// Patience bounds every wait. It is long, as the machine may be busy.
const Patience = 4 * time.Minute

const (
	labelScenario = "e2e.test/scenario"
	// pollPause comes on top of process.Poll's, as many scenarios poll at once.
	pollPause = 400 * time.Millisecond
)

var (
	cluster *Cluster

	sharedTests sync.WaitGroup
	sharedSlots = make(chan struct{}, 6)
	// lastExclusive is closed once the exclusive test that was declared last has ended.
	lastExclusive chan struct{}
)

// Scenario is a test on the cluster. Its methods fail the test instead of returning errors.
type Scenario struct {
	*testing.T
	*Cluster

	exclusive bool
}

// Shared runs the test beside others. It must keep to its own namespaces, and write little.
func Shared(t *testing.T) *Scenario {
	sharedTests.Add(1)
	t.Cleanup(sharedTests.Done)
	t.Parallel()
	sharedSlots <- struct{}{}
	t.Cleanup(func() { <-sharedSlots })
	return begin(t, false)
}

// Exclusive runs a top-level test alone, after all shared ones and in the order
// of the source. It starts on a quiet, healthy cluster, and may disturb nodes and
// the installation if it puts them back.
func Exclusive(t *testing.T) *Scenario {
	previous, ended := lastExclusive, make(chan struct{})
	lastExclusive = ended
	t.Cleanup(func() { close(ended) })
	t.Parallel()
	sharedTests.Wait()
	if previous != nil {
		<-previous
	}
	s := begin(t, true)
	s.Eventually(s.quiet)
	return s
}

func begin(t *testing.T, exclusive bool) *Scenario {
	began := time.Now()
	// The time that Go prints includes the wait for its turn.
	t.Cleanup(func() { t.Logf("Ran for %s.", time.Since(began).Round(time.Second)) })
	return &Scenario{T: t, Cluster: cluster, exclusive: exclusive}
}

// quiet checks that earlier scenarios have left nothing that takes or promises space.
func (c *Cluster) quiet(ctx context.Context) error {
	namespaces := &corev1.NamespaceList{}
	if err := c.Client.List(ctx, namespaces, client.HasLabels{labelScenario}); err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		pods, claims := &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}
		in := client.InNamespace(namespace.Name)
		if err := errors.Join(c.Client.List(ctx, pods, in), c.Client.List(ctx, claims, in)); err != nil {
			return err
		}
		if len(pods.Items)+len(claims.Items) > 0 {
			return fmt.Errorf("the namespace %s of an earlier scenario still has %d pods and %d claims", namespace.Name, len(pods.Items), len(claims.Items))
		}
	}
	errs := []error{c.installed(ctx)}
	for _, node := range c.nodes {
		errs = append(errs, node.takesPods(ctx), node.reported(ctx))
	}
	return errors.Join(errs...)
}

// Run runs a step as a subtest, which can then be skipped by itself.
func (s *Scenario) Run(name string, step func(*Scenario)) bool {
	return s.T.Run(name, func(t *testing.T) { step(&Scenario{T: t, Cluster: s.Cluster, exclusive: s.exclusive}) })
}

// NeedNodes skips the test unless the cluster is the rig's own.
func (s *Scenario) NeedNodes() {
	s.Helper()
	if !s.HasNodes() {
		s.Skipf("NOT TESTED: this needs the rig's own nodes and storage, and %s names another cluster.", envKubeconfig)
	}
}

func (s *Scenario) needExclusive(what string) {
	s.Helper()
	if !s.exclusive {
		s.Fatalf("%s disturbs other scenarios; begin the test with rig.Exclusive", what)
	}
}

// Must ends the test on an error.
func (s *Scenario) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Eventually polls until check returns nil, or ends the test with its last error.
func (s *Scenario) Eventually(check func(context.Context) error) {
	s.Helper()
	// Not the test's context, which is already cancelled when clean-ups run.
	s.Must(poll(context.Background(), check))
}

func poll(ctx context.Context, check func(context.Context) error) error {
	return process.Poll(ctx, Patience, func(ctx context.Context) error {
		err := check(ctx)
		if err != nil {
			time.Sleep(pollPause)
		}
		return err
	})
}

// Namespace makes one that has opted in to the profile, or has not if that is
// empty. It enforces Pod Security "restricted". When the test ends it is
// deleted, and described in the logs first if the test has failed.
func (s *Scenario) Namespace(profile string) string {
	s.Helper()
	labels := map[string]string{labelScenario: "", "pod-security.kubernetes.io/enforce": "restricted"}
	if profile != "" {
		labels[v1alpha1.LabelProfile] = profile
	}
	name, err := s.CreateNamespace(s.Context(), "e2e", labels)
	s.Must(err)
	s.Cleanup(func() {
		if s.Failed() {
			s.describe(s.Name(), name, SystemNamespace)
		}
		ctx := context.Background()
		s.Must(s.Clientset.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{}))
		// The namespace's controller would wait some seconds first.
		s.Must(s.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(name)))
		s.Must(s.Client.DeleteAllOf(ctx, &corev1.PersistentVolumeClaim{}, client.InNamespace(name)))
	})
	return name
}

// AdmitRoot lowers a namespace's Pod Security level to "baseline".
func (s *Scenario) AdmitRoot(namespace string) {
	s.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"baseline"}}}`))
	s.Must(s.Client.Patch(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, patch))
}

// Create creates the objects.
func (s *Scenario) Create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.Must(s.Client.Create(s.Context(), object))
	}
}

// Kubectl runs kubectl as the admin, and returns its standard output.
func (s *Scenario) Kubectl(args ...string) string {
	s.Helper()
	out, err := s.Access.Kubectl(s.Context(), args...)
	s.Must(err)
	return out
}

// Serve runs an HTTP server that pods can reach until the test ends, and returns its URL.
func (s *Scenario) Serve(handler http.Handler) string {
	s.Helper()
	s.NeedNodes()
	listener, err := net.Listen("tcp", process.Address(HostAddress, 0))
	s.Must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: Patience}}
	server.Start()
	s.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func run(ctx context.Context, program string, args ...string) error {
	_, err := process.Output(exec.CommandContext(ctx, program, args...))
	return err
}
