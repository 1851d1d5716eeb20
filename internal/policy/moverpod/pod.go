package moverpod

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/scaledown"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// KeyPrefix starts the labels and annotations that controllers keep on their pods.
	KeyPrefix = "mover.kubestow.io/"
	// LabelKind is on every mover pod, and gives the kind of its owner. The
	// manager caches, creates and deletes only pods that have it.
	LabelKind = KeyPrefix + "kind"
	// LabelClaim is the UID of the claim that a pod or a snapshot was made for.
	LabelClaim = KeyPrefix + "claim-uid"
	// LabelSide tells apart the movers of an owner that has several.
	LabelSide = KeyPrefix + "side"
)

// Importer describes a pod that imports into a claim.
type Importer struct {
	// Name is the pod's.
	Name string
	// Owner is an object of this API, of the kind OwnerKind. The pod is in its namespace.
	Owner     metav1.Object
	OwnerKind string
	Image     Image
	// Spec comes from SpecOf.
	Spec      moverapi.ImportSpec
	SecretRef *v1alpha1.SecretReference
	// ClaimName is empty for a mover that only looks at its source.
	ClaimName string
	// Block is set for a claim whose volumeMode is Block.
	Block    bool
	Settings v1alpha1.PodSettings
	// Identity is from Identity.Next. Leave it zero only if the volume contains no file of a user's.
	Identity Identity
	Tenancy  Tenancy
}

// Pod builds it: with no API token and, unless Settings or Identity say otherwise,
// fit for Pod Security restricted. It has labels and annotations to add to, and shares no
// memory with i. The Profile is yet to be applied.
func (i Importer) Pod() *corev1.Pod {
	settings := i.Settings.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: i.Name, Namespace: i.Owner.GetNamespace(),
			Labels: plain(settings.Labels), Annotations: plain(settings.Annotations),
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: i.OwnerKind, Name: i.Owner.GetName(), UID: i.Owner.GetUID(), Controller: new(true),
			}},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			ServiceAccountName:           settings.ServiceAccountName,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			NodeSelector:                 map[string]string{corev1.LabelOSStable: string(corev1.Linux)},
			SecurityContext:              securityContext(settings.SecurityContext, i.Identity, i.Tenancy),
		},
	}
	pod.Labels[LabelKind], pod.Labels[v1alpha1.LabelRole] = i.OwnerKind, string(v1alpha1.RoleImporter)
	scaledown.Mover(pod.Annotations, true).Apply(pod.Annotations)
	if i.Identity.User != 0 {
		pod.Annotations[AnnotationIdentity] = i.Identity.Encode()
	}
	for _, t := range settings.Tolerations {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: t.Key, Operator: t.Operator, Value: string(t.Value), Effect: t.Effect, TolerationSeconds: t.TolerationSeconds,
		})
	}
	for _, name := range i.Image.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}

	volumes := Volumes{Target: "target"}
	pod.Spec.Volumes = []corev1.Volume{{Name: volumes.Target, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: i.ClaimName},
	}}}
	if i.ClaimName == "" {
		pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	}
	if i.Block {
		volumes = Volumes{Device: volumes.Target, Target: "scratch"}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volumes.Target, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if i.SecretRef != nil {
		volumes.Credentials = "credentials"
		pod.Spec.Volumes = append(pod.Spec.Volumes, CredentialsVolume(volumes.Credentials, i.SecretRef.Name))
	}
	container := ImportContainer(ContainerName, i.Image, i.Spec, volumes)
	container.Resources = corev1.ResourceRequirements{Requests: resourceList(settings.Resources.Requests), Limits: resourceList(settings.Resources.Limits)}
	pod.Spec.Containers = []corev1.Container{container}
	return pod
}

func resourceList(amounts v1alpha1.ResourceAmounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourceCPU: amounts.CPU, corev1.ResourceMemory: amounts.Memory, corev1.ResourceEphemeralStorage: amounts.EphemeralStorage,
	} {
		if amount != nil {
			list[name] = *amount
		}
	}
	return list
}

func plain[V ~string](values map[string]V) map[string]string {
	result := make(map[string]string, len(values))
	for key, value := range values {
		result[key] = string(value)
	}
	return result
}
