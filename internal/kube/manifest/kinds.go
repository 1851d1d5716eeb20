package manifest

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// Object is an object of the API.
type Object interface {
	metav1.Object
	runtime.Object
}

// Trim drops an object's managed fields, which are large, unless they tell that a pod came with its node.
func Trim(object Object) {
	if pod, isPod := object.(*corev1.Pod); !isPod || !fencing.ChoseItsNode(pod) {
		object.SetManagedFields(nil)
	}
}

type kind struct {
	apiVersion, name string
	empty            Object
	clusterScoped    bool
	// podSpec is where a workload has its pods' spec.
	podSpec string
}

const templateSpec = "spec.template.spec"

var kinds = []kind{
	{apiVersion: "v1", name: "Pod", empty: &corev1.Pod{}, podSpec: "spec"},
	{apiVersion: "v1", name: "ReplicationController", empty: &corev1.ReplicationController{}, podSpec: templateSpec},
	{apiVersion: "apps/v1", name: "Deployment", empty: &appsv1.Deployment{}, podSpec: templateSpec},
	{apiVersion: "apps/v1", name: "ReplicaSet", empty: &appsv1.ReplicaSet{}, podSpec: templateSpec},
	{apiVersion: "apps/v1", name: "StatefulSet", empty: &appsv1.StatefulSet{}, podSpec: templateSpec},
	{apiVersion: "apps/v1", name: "DaemonSet", empty: &appsv1.DaemonSet{}, podSpec: templateSpec},
	{apiVersion: "batch/v1", name: "Job", empty: &batchv1.Job{}, podSpec: templateSpec},
	{apiVersion: "batch/v1", name: "CronJob", empty: &batchv1.CronJob{}, podSpec: "spec.jobTemplate." + templateSpec},
	{apiVersion: "v1", name: "Namespace", empty: &corev1.Namespace{}, clusterScoped: true},
	{apiVersion: "v1", name: "PersistentVolumeClaim", empty: &corev1.PersistentVolumeClaim{}},
	{apiVersion: "v1", name: "PersistentVolume", empty: &corev1.PersistentVolume{}, clusterScoped: true},
	{apiVersion: "storage.k8s.io/v1", name: "StorageClass", empty: &storagev1.StorageClass{}, clusterScoped: true},
	{apiVersion: v1alpha1.GroupVersion.String(), name: "Profile", empty: &v1alpha1.Profile{}, clusterScoped: true},
	{apiVersion: v1alpha1.GroupVersion.String(), name: "Dataset", empty: &v1alpha1.Dataset{}},
}

// kindLike returns the kind of that name, in any letter case, or nil.
func kindLike(name string) *kind {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return strings.EqualFold(k.name, name) }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

// isForeign reports whether an apiVersion can be that of another project's custom resource.
func isForeign(apiVersion string) bool {
	group, _, grouped := strings.Cut(strings.ToLower(apiVersion), "/")
	return grouped && strings.Contains(group, ".") && group != storagev1.GroupName && group != v1alpha1.GroupVersion.Group
}

// ControllerRef returns the reference by which a workload would own a pod, or nil
// for a kind that is not read. It goes by the Go type, as an object need not state its kind.
func ControllerRef(workload Object) *metav1.OwnerReference {
	for _, k := range kinds {
		if reflect.TypeOf(k.empty) == reflect.TypeOf(workload) {
			return metav1.NewControllerRef(workload, schema.FromAPIVersionAndKind(k.apiVersion, k.name))
		}
	}
	return nil
}

// PodTemplate returns what a workload makes its pods from, or nil for another
// kind. A Pod's is a shallow copy.
func PodTemplate(object Object) *corev1.PodTemplateSpec {
	switch o := object.(type) {
	case *corev1.Pod:
		return &corev1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}
	case *corev1.ReplicationController:
		return o.Spec.Template
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template
	}
	return nil
}
