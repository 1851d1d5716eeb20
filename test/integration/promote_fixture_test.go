package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/writers"
)

// lockedScene is in a namespace that has opted in, and fails the test if one of its claims ever has two writers.
func lockedScene(t *testing.T, c *cluster.Cluster) *syncScene {
	s := newSyncScene(t, c, newNamespace(t, c, v1alpha1.DefaultProfileName))
	log, err := writers.Watch(t.Context(), c.Clientset, s.namespace)
	must(t, err)
	t.Cleanup(func() {
		if overlaps := log.Overlaps(); len(overlaps) > 0 {
			t.Errorf("there were two writers: %s", strings.Join(overlaps, "; "))
		}
	})
	return s
}

func (s *syncScene) start(name, claim string) *corev1.Pod {
	s.t.Helper()
	s.create(s.application(name, claim))
	return s.runningPod(name)
}

// awaitGated waits for the event that says why, and then checks the gate.
func (s *syncScene) awaitGated(pod *corev1.Pod, why string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		said, err := s.c.Kubectl(ctx, "get", "events", "-n", s.namespace, "--field-selector=reason=WaitingForSync,involvedObject.name="+pod.Name, "-o=jsonpath={.items[*].message}")
		if err == nil && !strings.Contains(said, why) {
			return fmt.Errorf("pod %s was told %q, want %q", pod.Name, said, why)
		}
		return err
	})
	var seen corev1.Pod
	if must(s.t, s.c.Client.Get(s.t.Context(), s.key(pod.Name), &seen)); !slices.Contains(seen.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.GateSync}) {
		s.t.Fatalf("pod %s is not gated", pod.Name)
	}
}

func (s *syncScene) put(claim, file, text string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path(claim, file), []byte(text), 0o644))
}

// has does not wait, as the command that has just ended promises it.
func (s *syncScene) has(claim, file, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(s.path(claim, file)); err != nil || string(got) != want {
		s.t.Fatalf("%s of claim %s has %q (error: %v), want %q", file, claim, got, err, want)
	}
}

// A stowRun is kubectl stow in the background.
type stowRun struct {
	t    *testing.T
	log  string
	kill context.CancelFunc
	done chan error
}

func (s *syncScene) stow(args ...string) *stowRun {
	ctx, kill := context.WithTimeout(s.t.Context(), patience)
	r := &stowRun{t: s.t, log: filepath.Join(s.t.TempDir(), "output"), kill: kill, done: make(chan error, 1)}
	log, err := os.Create(r.log)
	must(s.t, err)
	if !slices.Contains(args, "--kubeconfig") {
		args = append(args, "-n", s.namespace)
	}
	cmd := s.c.Command(ctx, "kubectl-stow", args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(s.t, cmd.Start())
	go func() {
		defer func() { _ = log.Close() }()
		r.done <- cmd.Wait()
	}()
	return r
}

func (r *stowRun) said() string {
	text, _ := os.ReadFile(r.log)
	return string(text)
}

func (r *stowRun) await(text string) *stowRun {
	r.t.Helper()
	eventually(r.t, func(context.Context) error {
		if !strings.Contains(r.said(), text) {
			return fmt.Errorf("kubectl stow has not said %q:\n%s", text, r.said())
		}
		return nil
	})
	return r
}

func (r *stowRun) ends(succeeds bool, text string) {
	r.t.Helper()
	if err := <-r.done; (err == nil) != succeeds || !strings.Contains(r.said(), text) {
		r.t.Fatalf("kubectl stow ended with %v, and should have said %q:\n%s", err, text, r.said())
	}
	r.t.Logf("kubectl stow said:\n%s", r.said())
}

func (r *stowRun) succeeds(text string) { r.t.Helper(); r.ends(true, text) }
func (r *stowRun) fails(text string)    { r.t.Helper(); r.ends(false, text) }

// A relay stands between kubectl stow and the API servers, and can cut it off after any write.
type relay struct {
	kubeconfig string
	// writes is how many may still pass. Once it is zero, nothing does.
	writes atomic.Int64
	cut    chan struct{}
}

// newRelay has a context for each scene, by its name.
func newRelay(t *testing.T, scenes map[string]*syncScene) *relay {
	r := &relay{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), cut: make(chan struct{}, 1)}
	r.writes.Store(-1)
	config := clientcmdapi.NewConfig()
	for name, s := range scenes {
		server, err := url.Parse(s.c.Config.Host)
		must(t, err)
		proxy := httputil.NewSingleHostReverseProxy(server)
		proxy.Transport, err = rest.TransportFor(s.c.Config)
		must(t, err)
		proxy.FlushInterval, proxy.ErrorHandler = -1, func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			switch {
			case r.writes.Load() == 0:
			case request.Method != http.MethodGet && r.writes.Add(-1) == 0:
				// The write is stored, and the command never hears of it.
				proxy.ServeHTTP(httptest.NewRecorder(), request)
				r.cut <- struct{}{}
			default:
				proxy.ServeHTTP(w, request)
				return
			}
			<-request.Context().Done()
		}))
		t.Cleanup(front.Close)
		config.Clusters[name], config.Contexts[name] = &clientcmdapi.Cluster{Server: front.URL}, &clientcmdapi.Context{Cluster: name, Namespace: s.namespace}
	}
	must(t, clientcmd.WriteToFile(*config, r.kubeconfig))
	return r
}

// interrupt kills a command after its first write, runs it again and kills it after its second, and so on until it ends.
func (r *relay) interrupt(start func() *stowRun) *stowRun {
	defer r.writes.Store(-1)
	for writes := int64(1); ; writes++ {
		r.writes.Store(writes)
		run := start()
		select {
		case <-r.cut:
			run.kill()
			run.t.Logf("Cut off after %d writes: %v", writes, <-run.done)
		case err := <-run.done:
			run.done <- err
			return run
		}
	}
}
