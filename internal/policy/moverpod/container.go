// Package moverpod builds the pods and containers that run stow-mover, and reads
// what became of them. It does no I/O.
package moverpod

import (
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

const (
	// ContainerName is that of the mover in a pod of its own. The chart's admission policy has it too.
	ContainerName = "mover"
	// User is the image's user and group.
	User = 65532

	targetDir      = "/target"
	devicePath     = "/dev/kubestow-target"
	credentialsDir = "/var/run/kubestow/credentials"
)

// Image says what movers run.
type Image struct {
	Name       string
	PullPolicy corev1.PullPolicy
	// PullSecrets are names in the pod's own namespace.
	PullSecrets []string
}

// SpecOf starts the mover's arguments from a source.
func SpecOf(source v1alpha1.Source) moverapi.ImportSpec {
	spec := moverapi.ImportSpec{URL: moverapi.TrimURL(source.URL), Dir: targetDir, Checksum: source.Checksum, Unpack: source.Unpack == v1alpha1.UnpackAuto}
	spec.Include, spec.Exclude = source.Include, source.Exclude
	if s3 := source.S3; s3 != nil {
		spec.S3 = moverapi.S3Options{Endpoint: s3.Endpoint, Region: s3.Region, PathStyle: s3.PathStyle}
	}
	return spec
}

// Volumes names those of the pod that an importer uses.
type Volumes struct {
	// Target is the filesystem to fill or, with Device, scratch space.
	Target string
	// Device is a block volume to fill, if any.
	Device string
	// Credentials is a volume from CredentialsVolume, if any.
	Credentials string
}

// CredentialsVolume has a source's Secret.
func CredentialsVolume(name, secret string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}}
}

// ImportContainer runs spec, whose paths it fills in. It serves progress if
// spec.ManagerCert is set. It names no user, so it runs as the pod's or else the
// image's; it is fit for Pod Security restricted if that pod is.
func ImportContainer(name string, image Image, spec moverapi.ImportSpec, volumes Volumes) corev1.Container {
	c := corev1.Container{
		Name: name, Image: image.Name, ImagePullPolicy: image.PullPolicy, Command: []string{"stow-mover"},
		VolumeMounts:           []corev1.VolumeMount{{Name: volumes.Target, MountPath: targetDir}},
		TerminationMessagePath: corev1.TerminationMessagePathDefault,
		// Not the log: only the result is sure to contain no secret.
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	spec.Dir, spec.ResultFile = targetDir, c.TerminationMessagePath
	if volumes.Device != "" {
		spec.Device = devicePath
		c.VolumeDevices = []corev1.VolumeDevice{{Name: volumes.Device, DevicePath: devicePath}}
	}
	if volumes.Credentials != "" {
		spec.CredentialsDir = credentialsDir
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volumes.Credentials, MountPath: credentialsDir, ReadOnly: true})
	}
	if spec.ManagerCert != "" {
		spec.StatusAddress = statusapi.ListenAddress
		c.Env = []corev1.EnvVar{{
			Name:      statusapi.PodUIDVariable,
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.uid"}},
		}}
	}
	c.Args = moverapi.EscapeForKubelet(spec.Args())
	return c
}
