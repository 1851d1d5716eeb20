package admin

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster/process"
)

// CreateNamespace makes a namespace whose name starts with prefix, and returns
// the name once pods can be created in it.
func (a *Access) CreateNamespace(ctx context.Context, prefix string, labels map[string]string) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-", Labels: labels}}
	if err := a.Client.Create(ctx, namespace); err != nil {
		return "", err
	}
	return namespace.Name, process.Poll(ctx, 2*time.Minute, func(ctx context.Context) error {
		return a.Client.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
}
