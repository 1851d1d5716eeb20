package kubelet

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// files maps the paths in a volume to their content.
type files map[string]string

// projectionOf describes any volume that is made of API objects, and is nil for the others.
func projectionOf(v corev1.Volume) *corev1.ProjectedVolumeSource {
	var one corev1.VolumeProjection
	switch {
	case v.Secret != nil:
		one.Secret = &corev1.SecretProjection{Items: v.Secret.Items, Optional: v.Secret.Optional}
		one.Secret.Name = v.Secret.SecretName
	case v.ConfigMap != nil:
		one.ConfigMap = &corev1.ConfigMapProjection{LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional}
	case v.DownwardAPI != nil:
		one.DownwardAPI = &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}
	default:
		return v.Projected
	}
	return &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{one}}
}

// project leaves out tokens and certificates, which no mover uses.
func project(ctx context.Context, reader client.Reader, pod *corev1.Pod, volume *corev1.ProjectedVolumeSource) (files, error) {
	content := files{}
	add := func(src source, items []corev1.KeyToPath) error {
		data, err := src.read(ctx, reader, pod.Namespace)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			maps.Copy(content, data)
		}
		for _, item := range items {
			if value, ok, err := src.lookUp(data, pod.Namespace, item.Key); err != nil {
				return err
			} else if ok {
				content[item.Path] = value
			}
		}
		return nil
	}
	var errs []error
	for _, p := range volume.Sources {
		switch {
		case p.Secret != nil:
			errs = append(errs, add(source{true, p.Secret.Name, p.Secret.Optional}, p.Secret.Items))
		case p.ConfigMap != nil:
			errs = append(errs, add(source{false, p.ConfigMap.Name, p.ConfigMap.Optional}, p.ConfigMap.Items))
		case p.DownwardAPI != nil:
			for _, item := range p.DownwardAPI.Items {
				var err error
				if item.FieldRef != nil {
					content[item.Path], err = podField(pod, item.FieldRef.FieldPath)
				} else {
					content[item.Path] = resourceField(pod, "", item.ResourceFieldRef)
				}
				errs = append(errs, err)
			}
		}
	}
	return content, errors.Join(errs...)
}

// replace changes all files at once. The layout is kubelet's, since a mover has
// to cope with it: each name is a symlink through ..data, which is swapped.
func (f files) replace(dir string, old files) error {
	if old != nil && maps.Equal(f, old) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	version, err := os.MkdirTemp(dir, "..version-")
	if err != nil {
		return err
	}
	var errs []error
	keep := map[string]bool{"..data": true, filepath.Base(version): true}
	for name, text := range f {
		file := filepath.Join(version, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, []byte(text), 0o400))
		top, _, _ := strings.Cut(name, "/")
		keep[top] = true
	}
	next := filepath.Join(dir, "..data_tmp")
	errs = append(errs, os.Symlink(filepath.Base(version), next), os.Rename(next, filepath.Join(dir, "..data")))
	for name := range keep {
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
			errs = append(errs, err)
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !keep[entry.Name()] {
			errs = append(errs, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(append(errs, err)...)
}
