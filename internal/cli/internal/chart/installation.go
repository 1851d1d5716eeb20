// Package chart finds what KubeStow's Helm chart has installed, and tells whether it is at work.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

const (
	// UsualNamespace is where the manual installs the chart.
	UsualNamespace = "kubestow-system"
	// InspectRole is the chart's ClusterRole for all that the commands read.
	InspectRole = "kubestow-inspect"
)

// A Component is one of the chart's workloads. Its objects' names are fixed.
type Component string

const (
	Manager   Component = "manager"
	Scheduler Component = "scheduler"
	Agent     Component = "agent"
)

func (c Component) Workload() string { return "stow-" + string(c) }
func (c Component) Lease() string    { return "kubestow-" + string(c) }

// Installation reads KubeStow's own objects as they are asked for. One that does not exist is nil.
type Installation struct {
	Namespace  string
	Deployment func(name string) (*appsv1.Deployment, error)
	DaemonSet  func(name string) (*appsv1.DaemonSet, error)
	// Leaderless says why a component has no leader, and is empty if it has one.
	Leaderless func(Component) (string, error)
}

// Find takes the namespace from an object that no tenant can write, or else goes by the hint, if there is one.
func Find(ctx context.Context, c *cluster.Client, hint string) *Installation {
	namespace := cmp.Or(hint, UsualNamespace)
	binding, doubt := cluster.Get[rbacv1.ClusterRoleBinding](ctx, c, "", Manager.Workload())
	if binding != nil && len(binding.Subjects) > 0 {
		namespace = cmp.Or(binding.Subjects[0].Namespace, namespace)
	}
	lease := unlessElsewhere(doubt, cluster.Getter[coordinationv1.Lease](ctx, c, namespace))
	return &Installation{
		Namespace:  namespace,
		Deployment: unlessElsewhere(doubt, cluster.Getter[appsv1.Deployment](ctx, c, namespace)),
		DaemonSet:  unlessElsewhere(doubt, cluster.Getter[appsv1.DaemonSet](ctx, c, namespace)),
		Leaderless: func(of Component) (string, error) {
			stored, err := lease(of.Lease())
			if err != nil {
				return "", err
			}
			return leaseLapse(of, stored, c.LastAnswer()), nil
		},
	}
}

// unlessElsewhere keeps an object from counting as missing while the namespace is only assumed.
func unlessElsewhere[T any](doubt error, get func(string) (*T, error)) func(string) (*T, error) {
	return func(name string) (*T, error) {
		object, err := get(name)
		if object == nil && err == nil {
			err = doubt
		}
		return object, err
	}
}

func leaseLapse(of Component, lease *coordinationv1.Lease, now time.Time) string {
	if lease == nil || ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil {
		return "nothing holds the Lease " + of.Lease()
	}
	age := now.Sub(cluster.WrittenAt(lease, "renewTime", lease.Spec.RenewTime.Time))
	if age > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second {
		return fmt.Sprintf("the Lease %s was last renewed %s ago", of.Lease(), output.Age(age))
	}
	return ""
}

// managerFlag returns the values of a flag of the manager, in their order.
func (i *Installation) managerFlag(name string) ([]string, error) {
	manager, err := i.Deployment(Manager.Workload())
	if err != nil {
		return nil, err
	}
	if manager == nil {
		return nil, errors.New("there is no Deployment " + Manager.Workload() + " in " + i.Namespace)
	}
	var values []string
	for _, container := range manager.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if value, found := strings.CutPrefix(arg, "--"+name+"="); found {
				values = append(values, strings.Split(value, ",")...)
			}
		}
	}
	return values, nil
}

// ManagerHas reports whether a flag's last value, which is the one that counts, is this one.
func (i *Installation) ManagerHas(flag, value string) (bool, error) {
	values, err := i.managerFlag(flag)
	return len(values) > 0 && values[len(values)-1] == value, err
}

// ManagerDown says why no manager is at work. It is empty if one is, or if the manager holds no election to tell by.
func (i *Installation) ManagerDown() (string, error) {
	if unelected, _ := i.ManagerHas("leader-elect", "false"); unelected {
		return "", nil
	}
	return i.Leaderless(Manager)
}

// SchedulerNames are those that KubeStow's scheduler answers to.
func (i *Installation) SchedulerNames() ([]string, error) { return i.managerFlag("scheduler-names") }

// IsOurScheduler needs to read nothing for the names that every cluster has.
func (i *Installation) IsOurScheduler(name string) (bool, error) {
	if name == v1alpha1.DefaultSchedulerName || name == corev1.DefaultSchedulerName {
		return name != corev1.DefaultSchedulerName, nil
	}
	names, err := i.SchedulerNames()
	return slices.Contains(names, name), err
}
