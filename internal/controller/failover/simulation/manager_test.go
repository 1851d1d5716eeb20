package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"kubestow.io/kubestow/internal/controller/failover"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
)

const ownNamespace = "kubestow"

// A process is one replica of the manager. It runs the real controllers, with
// their real watches, queues and timers, and default flags.
type process struct {
	*world
	*host
	id      string
	ctx     context.Context
	stop    context.CancelFunc
	leads   bool
	streams []*stream
	// While it is cut off its requests hang and its watches are silent. While it is frozen it does not get to run.
	cutUntil, frozenUntil time.Duration
	staleUntil            map[kind]time.Duration
}

func (w *world) startManager() {
	w.started++
	p := &process{world: w, id: fmt.Sprint("manager ", w.started), staleUntil: map[kind]time.Duration{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.host = &host{p: p, cache: newInformers(p), live: liveReader{p}}
	w.managers = append(w.managers, p)
	w.log(p.id, "starts")

	options, flags := failover.Options{}, pflag.NewFlagSet("", pflag.PanicOnError)
	options.AddFlags(flags)
	api := clientset{p: p}
	pods := mounts.New(api.CoreV1().Pods(metav1.NamespaceAll))
	check(errors.Join(options.Validate(), p.Add(pods), failover.Add(p.host, api, pods.Fencing, ownNamespace, options)))
	p.startRunnables()
}

// startRunnables starts those that every replica runs or, once it leads, the others.
func (p *process) startRunnables() {
	metrics.Registry = prometheus.NewRegistry()
	for _, runnable := range p.runnables {
		if says, ok := runnable.(manager.LeaderElectionRunnable); (!ok || says.NeedLeaderElection()) == p.leads {
			go func() { check(runnable.Start(p.ctx)) }()
			settle()
		}
	}
}

// settle lets the product's goroutines run until all of them wait.
func settle() { synctest.Wait() }

func (w *world) leader() *process {
	if len(w.managers) == 0 || !w.managers[0].leads {
		return nil
	}
	return w.managers[0]
}

func (w *world) elect() {
	if w.apiDown || len(w.managers) == 0 {
		w.after(2*time.Second, w.elect)
		return
	}
	p := w.managers[0]
	w.log(p.id, "leads")
	p.leads = true
	p.startRunnables()
}

// kill ends it at once. What it has sent is still under way.
func (p *process) kill() {
	p.stop()
	for _, s := range p.streams {
		s.closed = true
	}
	p.managers = slices.DeleteFunc(p.managers, func(other *process) bool { return other == p })
	if !p.leads {
		// Only a controller that has started shuts its queue down.
		for _, queue := range p.queues {
			queue("", nil).ShutDown()
		}
	}
}

func (w *world) shutDown() {
	for len(w.managers) > 0 {
		w.managers[0].kill()
	}
	// A request may outlive its pass by a timeout of its own.
	time.Sleep(time.Minute)
}

// A host is as much of controller-runtime's manager as the controllers and the webhook use.
type host struct {
	manager.Manager
	p         *process
	cache     cache.Cache
	live      client.Reader
	runnables []manager.Runnable
	queues    []newQueue
}

func (h *host) GetCache() cache.Cache                        { return h.cache }
func (h *host) GetAPIReader() client.Reader                  { return h.live }
func (h *host) GetScheme() *runtime.Scheme                   { return scheme }
func (h *host) GetLogger() logr.Logger                       { return logr.Discard() }
func (h *host) AddReadyzCheck(string, healthz.Checker) error { return nil }

func (h *host) GetEventRecorder(string) recorder.EventRecorder { return eventLog{p: h.p} }

func (h *host) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), RecoverPanic: new(false), Logger: logr.Discard()}
}

type newQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request]

func (h *host) Add(runnable manager.Runnable) error {
	if _, isController := runnable.(controller.Controller); isController {
		// The field is exported, but its type is in an internal package.
		field := reflect.ValueOf(runnable).Elem().FieldByName("NewQueue").Addr().Interface().(*newQueue)
		inner := *field
		h.queues = append(h.queues, inner)
		*field = func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return &steppedQueue{PriorityQueue: inner(name, limiter).(priorityqueue.PriorityQueue[reconcile.Request]), p: h.p, name: name}
		}
	}
	h.runnables = append(h.runnables, runnable)
	return nil
}

// A steppedQueue lets a pass begin only in a step of its own, so that no race between
// goroutines decides what it sees, or whether two wake-ups make one pass or two.
type steppedQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	p       *process
	name    string
	granted sync.Map
}

func (q *steppedQueue) GetWithPriority() (reconcile.Request, int, bool) {
	for {
		item, priority, shutdown := q.PriorityQueue.GetWithPriority()
		if _, granted := q.granted.LoadAndDelete(item); granted || shutdown {
			return item, priority, shutdown
		}
		q.p.post(q.name+" "+item.String(), func() {
			q.p.after(max(q.p.frozenUntil-q.p.now(), 0)+q.p.seconds(0, 0.002), func() {
				if q.p.ctx.Err() == nil {
					q.Add(item)
					settle()
					q.granted.Store(item, true)
					q.Done(item)
				}
			})
		})
	}
}

// informers are controller-runtime's cache: a copy of the store that lags, and never says so.
type informers struct {
	cache.Cache
	copy *store

	mu       sync.Mutex
	handlers map[kind][]toolscache.ResourceEventHandler
}

func newInformers(p *process) *informers {
	c := &informers{copy: &store{tables: maps.Clone(p.tables)}, handlers: map[kind][]toolscache.ResourceEventHandler{}}
	for _, k := range cachedKinds {
		p.streams = append(p.streams, &stream{kind: k, deliver: func(one change) {
			c.copy.tables[k] = c.copy.tables[k].with(one)
			for _, handler := range c.handlers[k] {
				switch {
				case one.before == nil:
					handler.OnAdd(one.after, false)
				case one.after == nil:
					handler.OnDelete(one.before)
				default:
					handler.OnUpdate(one.before, one.after)
				}
			}
		}})
	}
	return c
}

// cachedKinds are those in the cache that change during a schedule.
var cachedKinds = []kind{"PersistentVolumeClaim", "PersistentVolume", "Profile"}

func (c *informers) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return directReader{c.copy}.Get(ctx, key, into)
}

func (c *informers) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return directReader{c.copy}.List(ctx, into, options...)
}

func (c *informers) WaitForCacheSync(context.Context) bool { return true }

func (c *informers) GetInformer(_ context.Context, object client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return informer{of: c, kind: kindOf(object)}, nil
}

type informer struct {
	cache.Informer
	of   *informers
	kind kind
}

type registration struct {
	toolscache.ResourceEventHandlerRegistration
}

func (registration) HasSynced() bool { return true }

func (i informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.of.mu.Lock()
	defer i.of.mu.Unlock()
	i.of.handlers[i.kind] = append(i.of.handlers[i.kind], handler)
	for _, object := range i.of.copy.tables[i.kind] {
		handler.OnAdd(object, true)
	}
	return registration{}, nil
}

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

// An eventLog puts the manager's events in the history.
type eventLog struct {
	recorder.EventRecorder
	p *process
}

func (e eventLog) Eventf(about, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	if !e.p.replay {
		return
	}
	line := fmt.Sprintf("%s on %s", reason, about.(client.Object).GetName())
	if eventType == corev1.EventTypeWarning {
		line += fmt.Sprintf(": %.110s", fmt.Sprintf(note, args...))
	}
	e.p.post("event "+line, func() { e.p.log("event", "%s", line) })
}
