package kubelet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/test/cluster/process"
)

// start runs a container. With an error comes kubelet's reason for the wait.
func (s *sandbox) start(ctx context.Context, c *container) (reason string, err error) {
	if !isMover(c.spec) {
		if c.started(); c.kind == initial {
			c.exited(0, "")
		}
		return "", nil
	}
	spec, err := s.localize(ctx, c)
	if err != nil {
		return "CreateContainerConfigError", err
	}
	if err := process.RequireBinaries(filepath.Split(spec.Path)); err != nil {
		return "CreateContainerError", err
	}
	if c.process, err = process.Start(spec); err != nil {
		return "RunContainerError", err
	}
	c.started()
	return "", nil
}

// localize turns a container into a process of this machine.
func (s *sandbox) localize(ctx context.Context, c *container) (process.Spec, error) {
	k, pod := s.kubelet, s.pod.DeepCopy()
	pod.Status.PodIP = s.network.ip
	env, err := environment(ctx, k.live, pod, c.spec)
	if err != nil {
		return process.Spec{}, err
	}
	mounts, err := s.volumes.mountsOf(c.spec, env)
	if err != nil {
		return process.Spec{}, err
	}
	// Each run starts with a fresh one, as with a container's own filesystem.
	scratch := filepath.Join(s.dir, "containers", c.spec.Name)
	c.logPath, c.messagePath = k.LogPath(s.key, c.spec.Name), scratch+".termination-log"
	mounts[path.Clean(c.spec.TerminationMessagePath)] = c.messagePath
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o750), os.WriteFile(c.messagePath, nil, 0o600)); err != nil {
		return process.Spec{}, err
	}
	mountedOrScratch := func(dir string) string {
		if local, ok := mounts.resolve(dir); ok {
			return local
		}
		return scratch
	}

	var errs []error
	rewrite := func(value string) string {
		if local, ok := mounts.resolve(value); ok {
			return local
		}
		local, err := s.rewriteAddress(ctx, value)
		errs = append(errs, err)
		return local
	}
	spec := process.Spec{Path: k.opts.Mover, Dir: mountedOrScratch(c.spec.WorkingDir), LogPath: c.logPath}
	for _, arg := range slices.Concat(c.spec.Command[1:], c.spec.Args) {
		arg = expand(arg, env)
		if flag, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "-") {
			spec.Args = append(spec.Args, flag+"="+rewrite(value))
		} else {
			spec.Args = append(spec.Args, rewrite(arg))
		}
	}
	// PATH is ours, so that the mover finds rsync. Of two values, the later counts.
	spec.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + mountedOrScratch("/tmp"), "HOSTNAME=" + pod.Name}
	// Unless the pod names another, an hf:// source leads nowhere.
	spec.Env = append(spec.Env, "HF_ENDPOINT=http://"+k.nowhere)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = append(spec.Env, name+"="+rewrite(env[name]))
	}
	// Cloud SDKs would otherwise ask for this machine's own credentials.
	spec.Env = append(spec.Env, "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST="+k.nowhere)
	return spec, errors.Join(errs...)
}

// mountTable leads from paths in a container to paths on this machine.
type mountTable map[string]string

// resolve uses the deepest mount, and keeps the rest as it is: a trailing slash matters to rsync.
func (m mountTable) resolve(name string) (string, bool) {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if local, ok := m[name[:end]]; ok {
			return local + name[end:], true
		}
	}
	return "", false
}

func (v *volumes) mountsOf(c corev1.Container, env map[string]string) (mountTable, error) {
	mounts := slices.Clone(c.VolumeMounts)
	for _, device := range c.VolumeDevices {
		mounts = append(mounts, corev1.VolumeMount{Name: device.Name, MountPath: device.DevicePath})
	}
	table := mountTable{}
	for _, mount := range mounts {
		local := v.paths[mount.Name]
		if local == "" {
			return nil, fmt.Errorf("the local cluster cannot provide a volume of the type of %q", mount.Name)
		}
		if sub := mount.SubPath + expand(mount.SubPathExpr, env); sub != "" {
			if !filepath.IsLocal(sub) {
				return nil, fmt.Errorf("the subPath %q leaves its volume", sub)
			}
			local = filepath.Join(local, sub)
			if _, err := os.Lstat(local); err != nil {
				if err := os.MkdirAll(local, 0o750); err != nil {
					return nil, err
				}
			}
		}
		table[path.Clean(mount.MountPath)] = local
	}
	return table, nil
}
