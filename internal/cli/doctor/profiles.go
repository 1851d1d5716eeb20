package doctor

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/profile"
)

const snapshotAPI = "snapshot.storage.k8s.io/v1"

func checkNamespaces(e *evaluation) string {
	rules, err := e.namespaceRules()
	if !e.read(err) {
		return ""
	}
	namespaces, _ := e.optedIn()
	for _, namespace := range namespaces {
		if own := rules[namespace.Name]; namespace.DeletionTimestamp == nil && own.Missing() {
			e.found("Namespace "+namespace.Name, "create that Profile, or correct the label "+v1alpha1.LabelProfile+"; "+nodeloss.ProfileSwapRisk,
				"its Profile %q does not exist, so its new pods are refused", own.Name)
		}
	}
	return output.Count(len(rules), "namespace") + " opted in, and no Profile is missing"
}

func checkProfiles(e *evaluation) string {
	profiles, err := e.profiles()
	if !e.read(err) {
		return ""
	}
	for i := range profiles {
		object, spec := "Profile "+profiles[i].Name, profile.Effective(&profiles[i])
		if name := spec.Scheduling.SchedulerName; spec.Scheduling.Pods != v1alpha1.PodsNone && name != corev1.DefaultSchedulerName {
			if ours, err := e.IsOurScheduler(name); e.read(err) && !ours {
				names, _ := e.SchedulerNames()
				e.found(object, "name one of "+strings.Join(names, ", ")+", or add it to the chart's scheduler.extraProfiles",
					"it sends pods to the scheduler %s, which KubeStow's does not answer to", name)
			}
		}
		classes := map[string]string{"importer": spec.Importer.PriorityClassName, "mover": spec.Mover.PriorityClassName}
		for _, role := range slices.Sorted(maps.Keys(classes)) {
			if class, err := e.priorityClass(classes[role]); e.read(err) && class == nil && classes[role] != "" {
				e.found(object, "create the PriorityClass, or correct the name", "the PriorityClass %s of spec.%s does not exist, so pods go without it", classes[role], role)
			}
		}
		if spec.Fencing != nil {
			for _, fenced := range spec.Fencing.Fenced {
				e.checkFenced(object, fenced)
			}
		}
	}
	return output.Count(len(profiles), "Profile") + ", and nothing named is missing"
}

func (e *evaluation) checkFenced(object string, fenced v1alpha1.FencedStorage) {
	const fix = "correct spec.fencing.fenced, or install what it names; volumes that match no entry are held, not failed over"
	// A driver need not have a CSIDriver object.
	if driver, err := e.csiDriver(fenced.Driver); e.read(err) && driver == nil {
		if registered, err := e.nodeDrivers(); e.read(err) && !registered.Has(fenced.Driver) {
			e.found(object, fix, "the CSI driver %s has no CSIDriver object, and no node has registered it", fenced.Driver)
		}
	}
	for _, name := range fenced.StorageClasses {
		classes, err := e.storage.Classes()
		switch at := slices.IndexFunc(classes, func(c storagev1.StorageClass) bool { return c.Name == name }); {
		case !e.read(err):
		case at < 0:
			e.found(object, fix, "the storage class %s does not exist", name)
		// An in-tree provisioner's volumes may be migrated to the driver, or made by hand.
		case classes[at].Provisioner != fenced.Driver && !strings.HasPrefix(classes[at].Provisioner, "kubernetes.io/"):
			e.found(object, fix, "the storage class %s is of %s, not of %s", name, classes[at].Provisioner, fenced.Driver)
		}
	}
}

func checkSnapshots(e *evaluation) string {
	var wanting []string
	err := e.eachSync(func(s *v1alpha1.Sync) {
		if s.Spec.Snapshots != nil {
			wanting = append(wanting, "Sync "+s.Namespace+"/"+s.Name)
		}
	})
	if !e.read(err) || len(wanting) == 0 {
		return "no Sync asks for snapshots"
	}
	if served, err := e.served(snapshotAPI); e.read(err) && !served.Has("volumesnapshots") {
		for _, object := range wanting {
			e.found(object, "install the CSI snapshot CRDs and controller, or remove spec.snapshots", "it asks for snapshots, but %s is not served", snapshotAPI)
		}
	}
	return snapshotAPI + " is served, for " + output.Count(len(wanting), "Sync")
}
