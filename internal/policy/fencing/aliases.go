package fencing

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/csi-translation-lib/plugins"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A Ref is one name by which pods get at a piece of storage.
type Ref struct {
	// Namespace is empty if the Identity means the same in all.
	Namespace, Identity string
	// Nested is set for a name that leads from one directory to another within or around it. Only selected pods have those.
	Nested bool
}

// localNames start the identities that rest on a claim or a Secret of the namespace, or may.
var localNames = []string{claimPrefix, "azureFile ", "csi ", "flexVolume ", "unknown "}

const claimPrefix = "claim "

func refTo(namespace, identity string) Ref {
	if !slices.ContainsFunc(localNames, func(prefix string) bool { return strings.HasPrefix(identity, prefix) }) {
		namespace = ""
	}
	return Ref{Namespace: namespace, Identity: identity}
}

// IsClaim is false for an inline volume, which any pod can name without an admin's leave.
func (r Ref) IsClaim() bool { return strings.HasPrefix(r.Identity, claimPrefix) }

func refOf(pod *corev1.Pod, volume *corev1.Volume) Ref {
	return refTo(pod.Namespace, Identity(pod, volume))
}

// Refs go with Identities, and a selected pod has nested ones too.
func Refs(pod *corev1.Pod) (refs []Ref) {
	_, judged := pod.Annotations[v1alpha1.AnnotationFencing]
	for _, identity := range Identities(pod) {
		ref := refTo(pod.Namespace, identity)
		if refs = append(refs, ref); judged || IsMarkedHeld(pod) {
			refs = append(refs, ref.nestedNames()...)
		}
	}
	return refs
}

// A Catalog finds objects in the whole cluster by a key. It may return more than have it.
type Catalog interface {
	// Volumes goes by VolumeKeys.
	Volumes(key string) ([]corev1.PersistentVolume, error)
	// Claims goes by ClaimKeys.
	Claims(key string) ([]corev1.PersistentVolumeClaim, error)
}

// VolumeKeys say what storage a volume is, and who has it or could get it.
func VolumeKeys(volume *corev1.PersistentVolume) (keys []string) {
	for _, ref := range storageOf(volume) {
		keys = append(keys, ref.Identity)
		parents, _ := ref.above()
		for _, parent := range parents {
			keys = append(keys, parent.within().Identity)
		}
	}
	if claim := volume.Spec.ClaimRef; claim != nil {
		return append(keys, ownerKey(claim.Namespace, claim.Name))
	}
	return append(keys, classKey(volumehelpers.GetPersistentVolumeClass(volume)))
}

// ClaimKeys say what a claim has, or could get.
func ClaimKeys(claim *corev1.PersistentVolumeClaim) []string {
	if claim.Spec.VolumeName != "" {
		return []string{nameKey(claim.Spec.VolumeName)}
	}
	return []string{classKey(volumehelpers.GetPersistentVolumeClaimClass(claim))}
}

func ownerKey(namespace, claim string) string { return "of " + namespace + "/" + claim }
func classKey(class string) string            { return "class " + class }
func nameKey(volume string) string            { return "volume " + volume }

// PlaceAttributes are, by driver, the attributes that say which share a volume is, as its handle is only a label.
var PlaceAttributes = map[string][]string{nfsDriver: {"server", "share", "subdir", "subDir"}, smbDriver: {"source", "subdir", "subDir"}}

const nfsDriver, smbDriver = "nfs.csi.k8s.io", "smb.csi.k8s.io"

// storageOf names a volume's storage as an inline volume would, where one can.
func storageOf(volume *corev1.PersistentVolume) (refs []Ref) {
	var namespace string
	if claim := volume.Spec.ClaimRef; claim != nil {
		namespace = claim.Namespace
	}
	source, affinity := &volume.Spec.PersistentVolumeSource, volume.Spec.NodeAffinity
	inline := corev1.Volume{Name: volume.Name, VolumeSource: asInline(source)}
	var where string
	switch {
	case source.CSI != nil:
		refs = append(refs, Ref{Identity: "handle " + source.CSI.Driver + " " + source.CSI.VolumeHandle})
		if share := source.CSI.VolumeAttributes; source.CSI.Driver == smbDriver && share["source"] != "" {
			refs = append(refs, Ref{Identity: "smb " + path.Join(share["source"], share["subdir"], share["subDir"])})
		}
		if inline.VolumeSource = inTreeTwin(source.CSI); inline.VolumeSource == (corev1.VolumeSource{}) {
			return refs
		}
	case source.Local != nil:
		inline.HostPath = &corev1.HostPathVolumeSource{Path: source.Local.Path}
	}
	// Each node or rack has a path of that name to itself.
	if inline.HostPath != nil && affinity != nil {
		where = onNodes + affinity.String()
	}
	pod := &corev1.Pod{}
	pod.Namespace = namespace
	return append(refs, refTo(namespace, Identity(pod, &inline)+where))
}

// inTreeTwin is zero for a driver whose volumes have no other spelling.
func inTreeTwin(v *corev1.CSIPersistentVolumeSource) (twin corev1.VolumeSource) {
	switch share := v.VolumeAttributes; v.Driver {
	case nfsDriver:
		if share["server"] != "" {
			twin.NFS = &corev1.NFSVolumeSource{Server: share["server"], Path: path.Join(share["share"], share["subdir"], share["subDir"])}
		}
	case plugins.AWSEBSDriverName:
		twin.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: v.VolumeHandle}
	case plugins.GCEPDDriverName:
		twin.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: path.Base(v.VolumeHandle)}
	case plugins.AzureDiskDriverName:
		twin.AzureDisk = &corev1.AzureDiskVolumeSource{DataDiskURI: v.VolumeHandle}
	case plugins.CinderDriverName:
		twin.Cinder = &corev1.CinderVolumeSource{VolumeID: v.VolumeHandle}
	case plugins.PortworxDriverName:
		twin.PortworxVolume = &corev1.PortworxVolumeSource{VolumeID: v.VolumeHandle}
	}
	return twin
}

// Aliases returns every name of the storage behind one of a pod's volumes, its own
// first. A claim that is not bound yet counts as each volume that it could get.
func (g Gate) Aliases(pod *corev1.Pod, volume *corev1.Volume) ([]Ref, error) {
	own := refOf(pod, volume)
	aliases := []Ref{own}
	if own.Identity == "" || own.IsClaim() && g.Catalog == nil {
		return aliases, nil
	}
	if !own.IsClaim() {
		return g.namesOf(own, "")
	}
	volumes, err := g.volumesOf(pod.Namespace, strings.TrimPrefix(own.Identity, claimPrefix))
	if err != nil {
		return nil, err
	}
	for i := range volumes {
		for _, storage := range storageOf(&volumes[i]) {
			names, err := g.namesOf(storage, volumes[i].Name)
			if err != nil {
				return nil, err
			}
			aliases = append(aliases, names...)
		}
	}
	return aliases, nil
}

// namesOf returns the storage itself, the directories that are nested with it, and the claims on any of those.
func (g Gate) namesOf(storage Ref, except string) (names []Ref, err error) {
	for _, name := range append([]Ref{storage}, storage.nestedWith()...) {
		claims, err := g.claimsOn(name, except)
		if err != nil {
			return nil, err
		}
		names = append(append(names, name), claims...)
	}
	return names, nil
}

// volumesOf returns the volume that a claim has, or those that it could get.
func (g Gate) volumesOf(namespace, name string) (volumes []corev1.PersistentVolume, err error) {
	claim, err := g.Storage.Claim(namespace, name)
	if claim == nil {
		return nil, err
	}
	if claim.Spec.VolumeName != "" {
		volume, err := g.Storage.Volume(claim.Spec.VolumeName)
		if volume == nil {
			return nil, err
		}
		return []corev1.PersistentVolume{*volume}, nil
	}
	for _, key := range []string{ownerKey(namespace, name), classKey(volumehelpers.GetPersistentVolumeClaimClass(claim))} {
		found, err := g.Catalog.Volumes(key)
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, slices.DeleteFunc(found, func(v corev1.PersistentVolume) bool { return !slices.Contains(VolumeKeys(&v), key) })...)
	}
	return volumes, nil
}

// claimsOn returns the claims that have or could get the storage, through any volume but one.
func (g Gate) claimsOn(storage Ref, except string) (refs []Ref, err error) {
	if g.Catalog == nil {
		return nil, nil
	}
	volumes, err := g.Catalog.Volumes(storage.Identity)
	if err != nil {
		return nil, err
	}
	for i := range volumes {
		if volumes[i].Name == except || !slices.ContainsFunc(storageOf(&volumes[i]), func(r Ref) bool { return r.goesBy(storage) }) {
			continue
		}
		// The catalog may be late to see it bound.
		twin, err := g.Storage.Volume(volumes[i].Name)
		switch {
		case err != nil:
			return nil, err
		case twin == nil:
			continue
		case twin.Spec.ClaimRef != nil:
			refs = append(refs, Ref{twin.Spec.ClaimRef.Namespace, claimPrefix + twin.Spec.ClaimRef.Name, storage.Nested})
			continue
		}
		// It may be bound at any moment now, and its claim then goes from the first key to the second.
		for _, key := range []string{classKey(volumehelpers.GetPersistentVolumeClass(twin)), nameKey(twin.Name)} {
			claims, err := g.Catalog.Claims(key)
			if err != nil {
				return nil, err
			}
			for j := range claims {
				if slices.Contains(ClaimKeys(&claims[j]), key) {
					refs = append(refs, Ref{claims[j].Namespace, claimPrefix + claims[j].Name, storage.Nested})
				}
			}
		}
	}
	return refs, nil
}

// Reach returns the Aliases of all of a pod's volumes that outlive it.
func (g Gate) Reach(pod *corev1.Pod) (refs []Ref, err error) {
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; Identity(pod, volume) != "" {
			aliases, err := g.Aliases(pod, volume)
			if err != nil {
				return nil, err
			}
			refs = append(refs, aliases...)
		}
	}
	return refs, nil
}
