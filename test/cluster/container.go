package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// tokenLifetime outlasts any local cluster, as nothing renews a token.
const tokenLifetime = 365 * 24 * time.Hour

// localContainer is a container of the chart, turned into a local process.
type localContainer struct {
	process.Spec
	dir        string
	kubeconfig string
}

// localize does for a container what kubelet would: it fills in the
// environment, and provides ConfigMaps and a token. Those go into a directory of
// the given name, and the arguments are rewritten to match. The token is bound
// to the pod, if there is one.
func (c *Cluster) localize(ctx context.Context, name string, w workload, pod *corev1.Pod) (*localContainer, error) {
	local := &localContainer{dir: c.state(name), kubeconfig: filepath.Join(c.state(name), "kubeconfig")}
	local.Path = c.bin(filepath.Base(w.container.Command[0]))
	local.Args = slices.Concat(w.container.Command[1:], w.container.Args)

	fields := map[string]string{"metadata.namespace": Namespace, "metadata.name": name}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLifetime.Seconds()))}}
	if pod != nil {
		fields["metadata.name"], fields["spec.nodeName"], fields["status.hostIP"] = pod.Name, pod.Spec.NodeName, controlplane.Loopback
		fields["metadata.uid"] = string(pod.UID)
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	if err := local.setEnv(w.container.Env, fields); err != nil {
		return nil, err
	}
	if err := local.mountConfigMaps(c.chart, w); err != nil {
		return nil, err
	}
	token, err := c.Clientset.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, w.template.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("requesting a token for %s: %w", name, err)
	}
	return local, controlplane.WriteKubeconfig(local.kubeconfig, c.controlPlane.TokenConfig(token.Status.Token))
}

func (l *localContainer) setEnv(env []corev1.EnvVar, fields map[string]string) error {
	for _, variable := range env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil {
			if from.ResourceFieldRef != nil {
				continue // A local process has no limits.
			}
			if from.FieldRef == nil || fields[from.FieldRef.FieldPath] == "" {
				return fmt.Errorf("the local cluster cannot provide the variable %s to %s", variable.Name, filepath.Base(l.Path))
			}
			value = fields[from.FieldRef.FieldPath]
		}
		l.Env = append(l.Env, variable.Name+"="+value)
		for i, arg := range l.Args {
			l.Args[i] = strings.ReplaceAll(arg, "$("+variable.Name+")", value)
		}
	}
	return nil
}

func (l *localContainer) mountConfigMaps(ch *chart, w workload) error {
	for _, mount := range w.container.VolumeMounts {
		i := slices.IndexFunc(w.template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if i < 0 {
			continue
		}
		configMap, err := ch.configMap(w.template.Spec.Volumes[i].ConfigMap.Name)
		if err != nil {
			return err
		}
		dir := filepath.Join(l.dir, mount.Name)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		for key, text := range configMap.Data {
			if err := os.WriteFile(filepath.Join(dir, key), []byte(text), 0o600); err != nil {
				return err
			}
		}
		for i, arg := range l.Args {
			if flag, file, ok := strings.Cut(arg, "="+mount.MountPath+"/"); ok {
				l.Args[i] = flag + "=" + filepath.Join(dir, file)
			}
		}
	}
	return nil
}

// flag returns the value that the chart gives as --name=value.
func (l *localContainer) flag(name string) string {
	for _, arg := range l.Args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// setFlag replaces or adds --name=value.
func (l *localContainer) setFlag(name, value string) {
	prefix := "--" + name + "="
	l.Args = append(slices.DeleteFunc(l.Args, func(arg string) bool { return strings.HasPrefix(arg, prefix) }), prefix+value)
}
