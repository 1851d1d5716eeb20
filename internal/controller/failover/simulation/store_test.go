package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A kind is the name of an object's Go type.
type kind string

func kindOf(object any) kind { return kind(reflect.TypeOf(object).Elem().Name()) }

func (k kind) resource() schema.GroupResource { return schema.GroupResource{Resource: string(k)} }

// A table has the objects of a kind, sorted. Neither it nor they ever change in place.
type table []client.Object

func (t table) search(namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(t, name, func(o client.Object, name string) int {
		return cmp.Or(cmp.Compare(o.GetNamespace(), namespace), cmp.Compare(o.GetName(), name))
	})
}

func (t table) get(namespace, name string) client.Object {
	if at, found := t.search(namespace, name); found {
		return t[at]
	}
	return nil
}

// A change has no before for a new object, and no after for one that has gone.
type change struct {
	before, after client.Object
	version       int
}

func (c change) object() client.Object { return cmp.Or(c.after, c.before) }

func (t table) with(c change) table {
	at, found := t.search(c.object().GetNamespace(), c.object().GetName())
	if t = slices.Clone(t); found {
		t = slices.Delete(t, at, at+1)
	}
	if c.after != nil {
		t = slices.Insert(t, at, c.after)
	}
	return t
}

// A store is what the API server keeps, with its rules for versions, preconditions, grace periods and finalizers.
type store struct {
	tables map[kind]table
	// journal has the change that ended each version.
	journal []change
	version int
	changed func(kind, change)
}

// find returns nil for an object that does not exist.
func find[T client.Object](s *store, namespace, name string) (found T) {
	found, _ = s.tables[kindOf(found)].get(namespace, name).(T)
	return found
}

// all ranges over the objects as they were when it began.
func all[T client.Object](s *store) func(func(T) bool) {
	var none T
	return func(yield func(T) bool) {
		for _, object := range s.tables[kindOf(none)] {
			if !yield(object.(T)) {
				return
			}
		}
	}
}

// edit changes the latest version of an object, if that still exists.
func edit[T client.Object](s *store, object T, mutate func(T)) {
	if before := s.latest(object); before != nil {
		after := before.DeepCopyObject().(T)
		mutate(after)
		s.commit(change{before: before, after: after})
	}
}

func (s *store) latest(object client.Object) client.Object {
	if found := s.tables[kindOf(object)].get(object.GetNamespace(), object.GetName()); found != nil && found.GetUID() == object.GetUID() {
		return found
	}
	return nil
}

func (s *store) commit(c change) {
	s.version++
	if c.after != nil {
		c.after.SetResourceVersion(strconv.Itoa(s.version))
		if c.after.GetDeletionTimestamp() != nil && len(c.after.GetFinalizers()) == 0 && ptr.Deref(c.after.GetDeletionGracePeriodSeconds(), 0) == 0 {
			c = change{before: c.after}
		}
	}
	k := kindOf(c.object())
	c.version = s.version
	s.tables[k], s.journal = s.tables[k].with(c), append(s.journal, c)
	s.changed(k, c)
}

func (s *store) get(k kind, namespace, name string) (client.Object, error) {
	if object := s.tables[k].get(namespace, name); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(k.resource(), name)
}

// create takes the object for its own.
func (s *store) create(object client.Object) error {
	k := kindOf(object)
	if s.tables[k].get(object.GetNamespace(), object.GetName()) != nil {
		return apierrors.NewAlreadyExists(k.resource(), object.GetName())
	}
	object.SetUID(types.UID("u" + strconv.Itoa(s.version)))
	object.SetCreationTimestamp(stamp(0))
	s.commit(change{after: object})
	return nil
}

// update takes the object for its own.
func (s *store) update(object client.Object) error {
	k := kindOf(object)
	before, err := s.get(k, object.GetNamespace(), object.GetName())
	if err != nil {
		return err
	}
	if uid, version := object.GetUID(), object.GetResourceVersion(); uid != "" && uid != before.GetUID() || version != "" && version != before.GetResourceVersion() {
		return apierrors.NewConflict(k.resource(), object.GetName(), errors.New("the object has been modified"))
	}
	if before.GetDeletionTimestamp() != nil && slices.ContainsFunc(object.GetFinalizers(), func(f string) bool { return !slices.Contains(before.GetFinalizers(), f) }) {
		return apierrors.NewForbidden(k.resource(), object.GetName(), errors.New("no new finalizers can be added if the object is being deleted"))
	}
	object.SetUID(before.GetUID())
	s.commit(change{before: before, after: object})
	return nil
}

func (s *store) delete(k kind, namespace, name string, options metav1.DeleteOptions) error {
	object, err := s.get(k, namespace, name)
	if err != nil {
		return err
	}
	if p := options.Preconditions; p != nil && (ptr.Deref(p.UID, object.GetUID()) != object.GetUID() || ptr.Deref(p.ResourceVersion, object.GetResourceVersion()) != object.GetResourceVersion()) {
		return apierrors.NewConflict(k.resource(), name, errors.New("a precondition failed"))
	}
	s.remove(object, options.GracePeriodSeconds)
	return nil
}

// remove deletes an object. Only a pod that may have containers gets a grace period, and a later one can only shorten it.
func (s *store) remove(object client.Object, grace *int64) {
	if object = s.latest(object); object == nil {
		return
	}
	var period int64
	if pod, isPod := object.(*corev1.Pod); isPod && pod.Spec.NodeName != "" && (!ended(pod) || pod.DeletionTimestamp != nil) {
		period = ptr.Deref(grace, *pod.Spec.TerminationGracePeriodSeconds)
	}
	if object.GetDeletionTimestamp() != nil && period >= *object.GetDeletionGracePeriodSeconds() {
		return
	}
	edit(s, object, func(o client.Object) {
		since := time.Now()
		if at := o.GetDeletionTimestamp(); at != nil {
			since = at.Add(-time.Duration(*o.GetDeletionGracePeriodSeconds()) * time.Second)
		}
		o.SetDeletionTimestamp(new(stamp(time.Until(since) + time.Duration(period)*time.Second)))
		o.SetDeletionGracePeriodSeconds(&period)
	})
}

// patched returns a new object.
func patched(object client.Object, how types.PatchType, patch []byte) (client.Object, error) {
	// Decoding into a copy is the same as merging, and far cheaper, if no key is removed and no list replaced.
	if how == types.MergePatchType && !bytes.Contains(patch, []byte("null")) && !bytes.Contains(patch, []byte("[")) {
		after := object.DeepCopyObject().(client.Object)
		return after, json.Unmarshal(patch, after)
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	switch how {
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, patch)
	case types.StrategicMergePatchType:
		text, err = strategicpatch.StrategicMergePatch(text, patch, object)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err == nil {
			text, err = operations.Apply(text)
		}
	default:
		panic(fmt.Sprintf("the simulation knows no patch of type %s", how))
	}
	if err != nil {
		return nil, apierrors.NewGenericServerResponse(422, "patch", kindOf(object).resource(), object.GetName(), err.Error(), 0, false)
	}
	after := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	return after, json.Unmarshal(text, after)
}

// stamp is the time by a clock that is so far ahead, in the whole seconds that the API keeps.
func stamp(ahead time.Duration) metav1.Time {
	return metav1.NewTime(time.Now().Add(ahead).Truncate(time.Second))
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
