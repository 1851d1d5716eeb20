package profile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "FTP_PROXY"}

// addEnv adds the variables that a container lacks. $(NAME) sees only earlier
// variables, so each goes in front, where the container's own can refer to it,
// but behind any that it refers to itself.
func addEnv(t *target, c *corev1.Container) bool {
	wanted := t.settings.Env
	count := len(c.Env)
	if t.peer != nil && t.peer.blankProxies {
		c.Env = slices.DeleteFunc(c.Env, func(own corev1.EnvVar) bool { return isPlaceholder(own, wanted) })
	}
	removed := len(c.Env) < count

	// All are chosen before any is added, so that a Profile can give a proxy in both cases.
	var missing []*v1alpha1.EnvVar
	for i := range wanted {
		if !slices.ContainsFunc(c.Env, func(own corev1.EnvVar) bool { return sameVariable(own.Name, wanted[i].Name) }) {
			missing = append(missing, &wanted[i])
		}
	}
	front := 0
	for _, w := range missing {
		at := max(front, lastReferenced(w.Value, c.Env)+1)
		if at == front {
			front++
		}
		c.Env = slices.Insert(c.Env, at, podVariable(w))
	}
	return removed || len(missing) > 0
}

// sameVariable ignores case for the proxy variables. Programs read both
// spellings and disagree on which wins, so adding one could override the other.
func sameVariable(a, b string) bool {
	return a == b || strings.EqualFold(a, b) && isProxy(a)
}

func isProxy(name string) bool {
	return slices.ContainsFunc(proxyVariables, func(proxy string) bool { return strings.EqualFold(proxy, name) })
}

// isPlaceholder reports whether a variable is a blank proxy that the Profile has a value for.
func isPlaceholder(own corev1.EnvVar, wanted []v1alpha1.EnvVar) bool {
	if own.Value != "" || own.ValueFrom != nil || !isProxy(own.Name) {
		return false
	}
	found := false
	for _, w := range wanted {
		if sameVariable(own.Name, w.Name) {
			if w.Value == "" && w.ValueFrom == nil {
				return false
			}
			found = true
		}
	}
	return found
}

// lastReferenced returns the index of the last variable that value refers to, or -1.
func lastReferenced(value string, env []corev1.EnvVar) int {
	if strings.Contains(value, "$(") {
		for i := len(env) - 1; i >= 0; i-- {
			if strings.Contains(value, "$("+env[i].Name+")") {
				return i
			}
		}
	}
	return -1
}

func podVariable(w *v1alpha1.EnvVar) corev1.EnvVar {
	v := corev1.EnvVar{Name: w.Name, Value: w.Value}
	if w.ValueFrom == nil {
		return v
	}
	v.ValueFrom = &corev1.EnvVarSource{}
	if ref := w.ValueFrom.SecretKeyRef; ref != nil {
		v.ValueFrom.SecretKeyRef = &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key, Optional: clonePointer(ref.Optional),
		}
	}
	if ref := w.ValueFrom.ConfigMapKeyRef; ref != nil {
		v.ValueFrom.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key, Optional: clonePointer(ref.Optional),
		}
	}
	if ref := w.ValueFrom.FieldRef; ref != nil {
		v.ValueFrom.FieldRef = &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: ref.FieldPath}
	}
	return v
}
