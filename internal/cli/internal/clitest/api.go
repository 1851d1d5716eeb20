// Package clitest runs a command against a fake API server, for tests.
package clitest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// API serves objects at Now, two to a page. It fails the test on a
// request for a Secret, a list with no limit, or a write that is no dry run.
type API struct {
	*testing.T
	Kubeconfig string
	command    Command

	mu      sync.Mutex
	Objects []*unstructured.Unstructured
	// refused has the status for a resource, or for "VERB RESOURCE".
	refused map[string]int
	// Documents are served by their paths.
	Documents map[string]string
	// Admit answers a dry run, and Watcher a watch.
	Admit, Watcher http.HandlerFunc
}

// NewAPI serves objects for the tests of a command.
func NewAPI(t *testing.T, command Command, objects ...string) *API {
	t.Helper()
	api := &API{T: t, refused: map[string]int{}, Documents: map[string]string{}, command: command, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	api.Put(objects...)
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	text := fmt.Sprintf("---\n{apiVersion: v1, kind: Config, current-context: here, clusters: [{name: c, cluster: {server: %q}}], "+
		"contexts: [{name: here, context: {cluster: c, namespace: shop}}, {name: there, context: {cluster: c}}]}", server.URL)
	if err := os.WriteFile(api.Kubeconfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return api
}

// Put adds objects, or merges them into those of their kind and name.
func (api *API) Put(objects ...string) {
	api.Helper()
	api.mu.Lock()
	defer api.mu.Unlock()
	for _, text := range objects {
		o := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
			api.Fatalf("%v in %s", err, text)
		}
		if at := slices.IndexFunc(api.Objects, func(old *unstructured.Unstructured) bool {
			return old.GetKind() == o.GetKind() && old.GetName() == o.GetName()
		}); at >= 0 {
			mergeInto(api.Objects[at].Object, o.Object)
			continue
		}
		o.SetUID(types.UID(o.GetKind() + "-" + o.GetName()))
		o.SetCreationTimestamp(metav1.NewTime(Now.Add(-10 * time.Minute)))
		api.Objects = append(api.Objects, o)
	}
}

func mergeInto(old, patch map[string]any) {
	for key, value := range patch {
		inner, isMap := value.(map[string]any)
		if outer, wasMap := old[key].(map[string]any); isMap && wasMap {
			mergeInto(outer, inner)
		} else {
			old[key] = value
		}
	}
}

func (api *API) Remove(kind, name string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.Objects = slices.DeleteFunc(api.Objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
}

func (api *API) Refuse(status int, requests ...string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	for _, request := range requests {
		api.refused[request] = status
	}
}

func AnswerStatus(w http.ResponseWriter, code int, message string) {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false).ErrStatus
	status.Kind, status.APIVersion, status.Message = "Status", "v1", message
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}

func (api *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Date", Now.Format(http.TimeFormat))
	if handler := api.serve(w, r); handler != nil {
		handler(w, r)
	}
}

func (api *API) serve(w http.ResponseWriter, r *http.Request) http.HandlerFunc {
	api.mu.Lock()
	defer api.mu.Unlock()
	if document, ok := api.Documents[r.URL.Path]; ok {
		_, _ = w.Write([]byte(document))
		return nil
	}
	parts := append(strings.Split(r.URL.Path, "/")[3:], "", "", "")
	if strings.HasPrefix(r.URL.Path, "/apis/") {
		parts = parts[1:]
	}
	var namespace string
	if parts[0] == "namespaces" && parts[2] != "" {
		namespace, parts = parts[1], parts[2:]
	}
	resource, name, query, verb := parts[0], parts[1], r.URL.Query(), "list"
	switch {
	case r.Method != http.MethodGet:
		verb = "create"
	case query.Has("watch"):
		verb = "watch"
	case name != "" || resource == "":
		verb = "get"
	}
	if resource == "secrets" || verb == "list" && !query.Has("limit") || verb == "create" && query.Get("dryRun") != "All" {
		api.Errorf("unwanted request: %s %s", r.Method, r.URL)
	}
	switch status := max(api.refused[resource], api.refused[verb+" "+resource]); {
	case status != 0:
		AnswerStatus(w, status, "cannot "+verb+" resource")
		return nil
	case verb == "create":
		return api.Admit
	case verb == "watch":
		return api.Watcher
	}
	items := api.Matching(namespace, resource, name, query.Get("labelSelector"), query.Get("fieldSelector"))
	switch {
	case verb == "list":
		from, _ := strconv.Atoi(query.Get("continue"))
		list := map[string]any{"items": items[from:min(from+2, len(items))]}
		if from+2 < len(items) {
			list["metadata"] = metav1.ListMeta{Continue: strconv.Itoa(from + 2)}
		}
		if strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") {
			list["kind"], list["apiVersion"] = "PartialObjectMetadataList", "meta.k8s.io/v1"
		}
		_ = json.NewEncoder(w).Encode(list)
	case len(items) == 0:
		AnswerStatus(w, http.StatusNotFound, "not found")
	default:
		_ = json.NewEncoder(w).Encode(items[0])
	}
	return nil
}

func (api *API) Matching(namespace, resource, name, byLabel, byField string) (items []map[string]any) {
	labelled, _ := labels.Parse(byLabel)
	for _, o := range api.Objects {
		plural, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		selector, values := fields.ParseSelectorOrDie(byField), fields.Set{}
		for _, term := range selector.Requirements() {
			values[term.Field], _, _ = unstructured.NestedString(o.Object, strings.Split(term.Field, ".")...)
		}
		if plural.Resource == resource && (namespace == "" || namespace == o.GetNamespace()) && (name == "" || name == o.GetName()) &&
			labelled.Matches(labels.Set(o.GetLabels())) && selector.Matches(values) {
			items = append(items, o.Object)
		}
	}
	return items
}
