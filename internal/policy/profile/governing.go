package profile

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Governing is the Profile that governs a namespace. The zero value is that of a
// namespace that has not opted in.
type Governing struct {
	// OptedIn is whether the namespace has the label that names a Profile.
	OptedIn bool
	Name    string
	// Spec is the Effective Profile, only for reading. It is nil if there is none.
	Spec *v1alpha1.ProfileSpec
	// stored is whether there is an object of that name.
	stored bool
}

// Finder returns the Profile of a name, or nil if there is no such object.
type Finder func(name string) (*v1alpha1.Profile, error)

// Of decides which Profile governs a namespace. A nil namespace has not opted in.
func Of(namespace *corev1.Namespace, find Finder) (Governing, error) {
	if namespace == nil {
		return Governing{}, nil
	}
	name, optedIn := namespace.Labels[v1alpha1.LabelProfile]
	switch {
	case !optedIn:
		return Governing{}, nil
	case name == "":
		return Named(name, nil), nil
	}
	stored, err := find(name)
	if err != nil {
		return Governing{}, err
	}
	return Named(name, stored), nil
}

// Named is what governs a namespace whose label has that name. stored is nil if
// there is no such object. Only "default" works without one: the limits of any
// other are unknown, and built-in values in their place would lift them.
func Named(name string, stored *v1alpha1.Profile) Governing {
	g := Governing{OptedIn: true, Name: name, stored: stored != nil}
	if g.stored || name == v1alpha1.DefaultProfileName {
		g.Spec = new(Effective(stored))
	}
	return g
}

// Missing reports whether the namespace names a Profile that does not exist.
// Nothing new starts there meanwhile.
func (g Governing) Missing() bool { return g.OptedIn && g.Spec == nil }

// Fencing returns the namespace's settings, or nil if no pod is selected there.
func (g Governing) Fencing() *v1alpha1.Fencing {
	if g.Spec == nil {
		return nil
	}
	return g.Spec.Fencing
}

// Lost is for a pod that fencing has selected before. It returns the name of the
// Profile that has gone since, or "" if none has. Here "default" counts too: its
// built-in values select no pod, so there was an object, and deleting it must not
// start a gated pod beside the writer that it waits for.
func (g Governing) Lost() string {
	if !g.OptedIn || g.stored {
		return ""
	}
	return cmp.Or(g.Name, `""`)
}
