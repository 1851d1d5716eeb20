package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/manifest"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/profile"
)

// inventory is the cluster as it will be once the files are applied to it.
type inventory struct {
	// live is true if the cluster was read, so that what is missing here does not exist.
	live      bool
	workloads []manifest.Object
	// labelled has each known namespace's Profile, or "" if it has not opted in.
	labelled map[string]string
	profiles map[string]*v1alpha1.Profile
	claims   map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes  map[string]*corev1.PersistentVolume
	classes  []storagev1.StorageClass
	// applied is when the files will be. No class that exists is as new.
	applied metav1.Time
	// earlyDefaults has the possibleDefaults at each claim's place in the files.
	earlyDefaults map[types.NamespacedName][]string
	// reserved has the volumes by the claim that they name, and vacant the others by class.
	reserved map[types.NamespacedName][]*corev1.PersistentVolume
	vacant   map[string][]*corev1.PersistentVolume
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func newInventory(files, stored []manifest.Object, live bool) *inventory {
	inv := &inventory{
		live: live, labelled: map[string]string{}, profiles: map[string]*v1alpha1.Profile{},
		claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
		reserved: map[types.NamespacedName][]*corev1.PersistentVolume{}, vacant: map[string][]*corev1.PersistentVolume{},
		applied: metav1.NewTime(time.Now().Add(24 * time.Hour)), earlyDefaults: map[types.NamespacedName][]string{},
	}
	for _, object := range stored {
		inv.add(object, true)
	}
	for _, object := range files {
		// With no cluster to ask, a date says that the object was exported from one.
		inv.add(object, !live && !object.GetCreationTimestamp().Time.IsZero())
	}
	taken := map[string]bool{}
	for _, claim := range inv.claims {
		taken[claim.Spec.VolumeName] = true
	}
	for _, name := range slices.Sorted(maps.Keys(inv.volumes)) {
		volume := inv.volumes[name]
		if ref := volume.Spec.ClaimRef; ref != nil {
			claim := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
			inv.reserved[claim] = append(inv.reserved[claim], volume)
		} else if class := volumehelpers.GetPersistentVolumeClass(volume); !taken[name] && volume.DeletionTimestamp == nil {
			inv.vacant[class] = append(inv.vacant[class], volume)
		}
	}
	return inv
}

// add replaces an earlier object of that name, but keeps what applying a manifest would keep.
func (inv *inventory) add(object manifest.Object, exists bool) {
	switch o := object.(type) {
	case *corev1.Namespace:
		inv.labelled[o.Name] = cmp.Or(o.Labels[v1alpha1.LabelProfile], inv.labelled[o.Name])
	case *v1alpha1.Profile:
		inv.profiles[o.Name] = o
	case *corev1.PersistentVolumeClaim:
		// A claim's storage cannot be changed, so one that exists stays as it is.
		if old := inv.claims[nameOf(o)]; old == nil || old.UID == "" {
			inv.claims[nameOf(o)] = o
			if !exists {
				inv.earlyDefaults[nameOf(o)] = inv.possibleDefaults()
			}
		}
	case *v1alpha1.Dataset:
		if inv.claims[nameOf(o)] == nil {
			inv.claims[nameOf(o)] = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
				Namespace: o.Namespace, Name: o.Name,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Dataset", Name: o.Name}},
			}}
		}
	case *corev1.PersistentVolume:
		if inv.volumes[o.Name] == nil {
			inv.volumes[o.Name] = o
		}
	case *storagev1.StorageClass:
		class := *o
		if !exists {
			class.CreationTimestamp = inv.applied
		}
		if old := inv.class(o.Name); old != nil {
			class.CreationTimestamp = old.CreationTimestamp
			*old = class
		} else {
			inv.classes = append(inv.classes, class)
		}
	default:
		if manifest.PodTemplate(object) != nil {
			inv.workloads = append(inv.workloads, object)
		}
	}
}

func (inv *inventory) class(name string) *storagev1.StorageClass {
	if i := slices.IndexFunc(inv.classes, func(c storagev1.StorageClass) bool { return c.Name == name }); i >= 0 {
		return &inv.classes[i]
	}
	return nil
}

// possibleDefaults lists the classes that a claim which names none may get. Kubernetes
// takes the newest default, and of those made in one second the first by name. Which
// of the files' classes will share a second with the last of them is not known.
func (inv *inventory) possibleDefaults() (names []string) {
	for _, class := range slices.Backward(inv.classes) {
		if claims.IsDefault(&class) && class.CreationTimestamp.Equal(&inv.applied) && (names == nil || class.Name < names[len(names)-1]) {
			names = append(names, class.Name)
		}
	}
	if names != nil {
		return names
	}
	if name := claims.ClassOf(&corev1.PersistentVolumeClaim{}, inv.classes); name != "" {
		return []string{name}
	}
	return nil
}

// A policy is the fencing that applies in a namespace.
type policy struct {
	// settings is nil if there is none, and off then says why.
	settings *v1alpha1.Fencing
	off      string
	// note tells of a choice of Profile that the user may not expect.
	note string
}

// policyFor finds a namespace's Profile. chosen is the value of --profile.
func (inv *inventory) policyFor(namespace, chosen string) (policy, error) {
	name, known := inv.labelled[namespace]
	names := slices.Sorted(maps.Keys(inv.profiles))
	var p policy
	switch {
	case name != "":
		if !inv.hasProfile(name) {
			return p, fmt.Errorf("namespace %q names the Profile %q, %s", namespace, name, inv.lacks())
		}
		if chosen != "" && chosen != name {
			p.note = fmt.Sprintf("namespace %q names the Profile %q, so --profile does not apply there", namespace, name)
		}
	case chosen != "":
		if name = chosen; known {
			p.note = fmt.Sprintf("namespace %q is checked under --profile, but has no label %s, so nothing is fenced there yet", namespace, v1alpha1.LabelProfile)
		}
	case known:
		return policy{off: "the namespace has no label " + v1alpha1.LabelProfile}, nil
	case inv.live:
		return p, fmt.Errorf("namespace %q is neither in the files nor in the cluster; add it, or choose its Profile with --profile", namespace)
	case len(names) == 0:
		return policy{off: "the files contain no Profile, and the built-in default has no fencing; add the Profile with -f"}, nil
	case len(names) == 1:
		name = names[0]
	case slices.Contains(names, v1alpha1.DefaultProfileName):
		name = v1alpha1.DefaultProfileName
		p.note = fmt.Sprintf("the files contain the Profiles %q and no Namespace %q, so %q is taken for it; --profile chooses another", names, namespace, name)
	default:
		return p, fmt.Errorf("the files contain the Profiles %q and no Namespace %q to name one; add it, or choose with --profile", names, namespace)
	}
	if p.settings = profile.Named(name, inv.profiles[name]).Fencing(); p.settings == nil {
		p.off = fmt.Sprintf("the Profile %q has no fencing", name)
	} else {
		p.off = fmt.Sprintf("the pods' labels do not match the Profile %q, which selects %s", name, describeSelector(p.settings.PodSelector))
	}
	return p, nil
}

func (inv *inventory) hasProfile(name string) bool {
	return !profile.Named(name, inv.profiles[name]).Missing()
}

func (inv *inventory) lacks() string {
	if inv.live {
		return "which does not exist"
	}
	return "which is not in the files; add it with -f, or use --from-cluster"
}

func describeSelector(selector *v1alpha1.PodSelector) string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, key+"="+string(selector.MatchLabels[key]))
	}
	for _, term := range selector.MatchExpressions {
		terms = append(terms, strings.TrimSuffix(fmt.Sprintf("%s %s %v", term.Key, term.Operator, term.Values), " []"))
	}
	return strings.Join(terms, ", ")
}
