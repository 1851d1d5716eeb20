package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// An Object is one of the API's, with its metadata.
type Object interface {
	metav1.Object
	runtime.Object
}

func writeError(verb string, object Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s %s: %w", verb, kindOf(object).Kind, object.GetName(), err)
}

// Create stores an object, and fills in what the API server adds.
func (c *Client) Create(ctx context.Context, object Object) error {
	object.GetObjectKind().SetGroupVersionKind(kindOf(object))
	body, err := json.Marshal(object)
	if err == nil {
		err = c.request(http.MethodPost, object, object.GetNamespace()).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Into(object)
	}
	return writeError("create", object, err)
}

// Patch applies a merge patch, and returns the object as it then is.
func Patch[T any, P pointer[T]](ctx context.Context, c *Client, object P, patch []byte, subresource ...string) (*T, error) {
	patched := P(new(T))
	err := c.request(http.MethodPatch, object, object.GetNamespace()).Name(object.GetName()).SubResource(subresource...).
		SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx).Into(patched)
	if err != nil {
		return nil, writeError("patch", object, err)
	}
	return patched, nil
}

// Delete deletes this very object, unless it is gone.
func (c *Client) Delete(ctx context.Context, object Object) error {
	body, err := json.Marshal(metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
	if err == nil {
		err = c.request(http.MethodDelete, object, object.GetNamespace()).Name(object.GetName()).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return writeError("delete", object, err)
}

// Log opens what a pod's container has printed.
func (c *Client) Log(ctx context.Context, pod *corev1.Pod, container string) (io.ReadCloser, error) {
	log, err := c.rest.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").Param("container", container).Stream(ctx)
	if err != nil {
		return nil, readError{"get pods/log", err}
	}
	return log, nil
}
