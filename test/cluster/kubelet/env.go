package kubelet

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand follows kubelet: $(VAR) is replaced if VAR is set, and $$ becomes $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// source is a Secret or a ConfigMap that a pod refers to.
type source struct {
	secret   bool
	name     string
	optional *bool
}

func (s source) kind() string {
	if s.secret {
		return "Secret"
	}
	return "ConfigMap"
}

// read returns no data and no error if an optional source is missing.
func (s source) read(ctx context.Context, reader client.Reader, namespace string) (data map[string]string, err error) {
	key, data := client.ObjectKey{Namespace: namespace, Name: s.name}, map[string]string{}
	var binary map[string][]byte
	if s.secret {
		var secret corev1.Secret
		err = reader.Get(ctx, key, &secret)
		binary = secret.Data
	} else {
		var configMap corev1.ConfigMap
		err = reader.Get(ctx, key, &configMap)
		binary = configMap.BinaryData
		maps.Copy(data, configMap.Data)
	}
	for name, value := range binary {
		data[name] = string(value)
	}
	switch {
	case !apierrors.IsNotFound(err):
		return data, err
	case ptr.Deref(s.optional, false):
		return nil, nil
	}
	return nil, fmt.Errorf("%s %q not found", strings.ToLower(s.kind()), s.name)
}

func (s source) lookUp(data map[string]string, namespace, key string) (value string, ok bool, err error) {
	if value, ok = data[key]; !ok && !ptr.Deref(s.optional, false) {
		err = fmt.Errorf("couldn't find key %s in %s %s/%s", key, s.kind(), namespace, s.name)
	}
	return value, ok, err
}

// environment is a container's, as the container would see it.
func environment(ctx context.Context, reader client.Reader, pod *corev1.Pod, c corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		var src source
		if ref := from.SecretRef; ref != nil {
			src = source{true, ref.Name, ref.Optional}
		} else {
			src = source{false, from.ConfigMapRef.Name, from.ConfigMapRef.Optional}
		}
		data, err := src.read(ctx, reader, pod.Namespace)
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[from.Prefix+name] = value
		}
	}
	fromKey := func(src source, key string) (string, bool, error) {
		data, err := src.read(ctx, reader, pod.Namespace)
		if err != nil {
			return "", false, err
		}
		return src.lookUp(data, pod.Namespace, key)
	}
	for _, variable := range c.Env {
		value, ok, err := expand(variable.Value, env), true, error(nil)
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			value, ok, err = fromKey(source{true, from.SecretKeyRef.Name, from.SecretKeyRef.Optional}, from.SecretKeyRef.Key)
		case from.ConfigMapKeyRef != nil:
			value, ok, err = fromKey(source{false, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional}, from.ConfigMapKeyRef.Key)
		case from.FieldRef != nil:
			value, err = podField(pod, from.FieldRef.FieldPath)
		case from.ResourceFieldRef != nil:
			value = resourceField(pod, c.Name, from.ResourceFieldRef)
		default:
			err = fmt.Errorf("the local cluster cannot provide the variable %s", variable.Name)
		}
		if err != nil {
			return nil, err
		}
		if ok {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func podField(pod *corev1.Pod, field string) (string, error) {
	name, key, subscripted := strings.Cut(strings.TrimSuffix(field, "']"), "['")
	if entries, ok := map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations}[name]; ok {
		if subscripted {
			return entries[key], nil
		}
		var lines []string
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			lines = append(lines, key+"="+strconv.Quote(entries[key]))
		}
		return strings.Join(lines, "\n"), nil
	}
	value, ok := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.podIP": pod.Status.PodIP, "status.podIPs": pod.Status.PodIP, "status.hostIP": nodeIP, "status.hostIPs": nodeIP,
	}[field]
	if !ok {
		return "", fmt.Errorf("the local cluster cannot provide the field %s", field)
	}
	return value, nil
}

// resourceField rounds up. A limit that is not set is the node's capacity.
func resourceField(pod *corev1.Pod, container string, ref *corev1.ResourceFieldSelector) string {
	if ref.ContainerName != "" {
		container = ref.ContainerName
	}
	lists := map[string]corev1.ResourceList{"limits": capacity()}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			lists["requests"] = c.Resources.Requests
			maps.Copy(lists["limits"], c.Resources.Limits)
		}
	}
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount, divisor := lists[list][corev1.ResourceName(name)], ref.Divisor.MilliValue()
	if divisor == 0 {
		divisor = 1000
	}
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}
