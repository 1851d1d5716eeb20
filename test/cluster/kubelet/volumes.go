package kubelet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// volumes are one pod's.
type volumes struct {
	kubelet *Kubelet
	dir     string
	// paths has the volumes that are set up. One of a type that we lack has an empty path.
	paths map[string]string
	// written is what each projected volume contains.
	written map[string]files
}

// setUp provides the volumes that are missing, and refreshes the projected ones.
func (v *volumes) setUp(ctx context.Context, pod *corev1.Pod) error {
	var errs []error
	for _, vol := range pod.Spec.Volumes {
		if _, done := v.paths[vol.Name]; done && projectionOf(vol) == nil {
			continue
		}
		if dir, err := v.provide(ctx, pod, vol); err != nil {
			errs = append(errs, fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", vol.Name, err))
		} else {
			v.paths[vol.Name] = dir
		}
	}
	return errors.Join(errs...)
}

func (v *volumes) provide(ctx context.Context, pod *corev1.Pod, vol corev1.Volume) (string, error) {
	switch projection := projectionOf(vol); {
	case projection != nil:
		dir := filepath.Join(v.dir, "volumes", "kubernetes.io~projected", vol.Name)
		content, err := project(ctx, v.kubelet.live, pod, projection)
		if err == nil {
			err = content.replace(dir, v.written[vol.Name])
		}
		if err == nil {
			v.written[vol.Name] = content
		}
		return dir, err
	case vol.EmptyDir != nil:
		dir := filepath.Join(v.dir, "volumes", "kubernetes.io~empty-dir", vol.Name)
		return dir, os.MkdirAll(dir, 0o750)
	case vol.HostPath != nil:
		dir := v.kubelet.opts.HostPath(pod.Spec.NodeName, vol.HostPath.Path)
		return dir, require(dir, vol.HostPath)
	case vol.PersistentVolumeClaim != nil:
		return v.claim(ctx, pod, vol.PersistentVolumeClaim.ClaimName)
	case vol.Ephemeral != nil:
		return v.claim(ctx, pod, ephemeral.VolumeClaimName(pod, &vol))
	}
	return "", nil
}

func (v *volumes) claim(ctx context.Context, pod *corev1.Pod, name string) (string, error) {
	pv, err := v.kubelet.BoundVolume(ctx, pod.Namespace, name)
	if err != nil || (pv.Spec.Local == nil && pv.Spec.HostPath == nil && csiDir(pv) == "") {
		return "", err
	}
	node := &corev1.Node{}
	if err := v.kubelet.live.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); err != nil {
		return "", err
	}
	if err := volume.CheckNodeAffinity(pv, node.Labels); err != nil {
		return "", fmt.Errorf("NodeAffinity check failed: %w", err)
	}
	dir, err := v.kubelet.VolumeDir(node.Name, pv)
	if err != nil {
		return "", err
	}
	return dir, require(dir, pv.Spec.HostPath)
}

// require checks that a path exists, unless it is that of a hostPath which may be made.
func require(dir string, hostPath *corev1.HostPathVolumeSource) error {
	_, err := os.Stat(dir)
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if hostPath != nil {
		if kind := ptr.Deref(hostPath.Type, ""); kind == corev1.HostPathUnset || kind == corev1.HostPathDirectoryOrCreate {
			return os.MkdirAll(dir, 0o750)
		}
	}
	return fmt.Errorf("path %q does not exist", dir)
}

// BoundVolume returns a claim's volume.
func (k *Kubelet) BoundVolume(ctx context.Context, namespace, name string) (*corev1.PersistentVolume, error) {
	claim, pv := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	if err := k.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, claim); err != nil {
		return nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, fmt.Errorf("claim %s is not bound", name)
	}
	return pv, k.live.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv)
}

// AttributeDir is the attribute by which a stand-in for a CSI driver says which directory of this machine a volume is.
const AttributeDir = "local-cluster.test/dir"

func csiDir(pv *corev1.PersistentVolume) string {
	if pv.Spec.CSI == nil {
		return ""
	}
	return pv.Spec.CSI.VolumeAttributes[AttributeDir]
}

// VolumeDir is where a node has a volume, on this machine.
func (k *Kubelet) VolumeDir(node string, pv *corev1.PersistentVolume) (string, error) {
	switch {
	case pv.Spec.Local != nil:
		return k.opts.HostPath(node, pv.Spec.Local.Path), nil
	case pv.Spec.HostPath != nil:
		return k.opts.HostPath(node, pv.Spec.HostPath.Path), nil
	case csiDir(pv) != "":
		return csiDir(pv), nil
	}
	return "", fmt.Errorf("volume %s is neither local nor hostPath", pv.Name)
}
