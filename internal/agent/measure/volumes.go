package measure

import (
	"context"
	"maps"
	"path"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/policy/backoff"
)

const (
	// A volume that no pod uses may be deleted unseen, so it is read again this often.
	volumeRecheck = 10 * time.Minute
	firstRetry    = 5 * time.Second
)

// provisionedName matches how provisioners name a volume, and begin its directory's name.
var provisionedName = regexp.MustCompile(`^pvc-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// API is what a Measurer asks of the API server.
type API interface {
	Claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
	Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error)
}

// claimUse is keyed by pod because a claim can be replaced only once no pod uses it.
type claimUse struct {
	pod             types.UID
	namespace, name string
}

// lookup is a cached answer from the API server.
type lookup struct {
	value    string
	next     time.Time
	failures int32
}

func (l *lookup) due() bool { return !time.Now().Before(l.next) }

func (l *lookup) retryLater() {
	l.failures++
	l.next = time.Now().Add(backoff.Curve{Initial: firstRetry, Max: volumeRecheck}.Delay(l.failures))
}

// volumeFinder learns which persistent volumes are directories on this node,
// by reading the few that its pods and its pools' directories point to.
type volumeFinder struct {
	api API
	// inPool reports whether a path is worth remembering.
	inPool  func(path string) bool
	claims  map[claimUse]*lookup // to the volume's name
	volumes map[string]*lookup   // to its path, if that is in a pool
	// mounted names the volumes of the last call's pods.
	mounted map[string]bool
}

// writers returns the one pod that may write each volume, or "" if there are more. It follows find.
func (f *volumeFinder) writers(pods []Pod) map[string]types.UID {
	writers := map[string]types.UID{}
	for _, pod := range pods {
		for _, name := range pod.writable {
			volume := f.claims[claimUse{pod.uid, pod.namespace, name}].value
			if _, shared := writers[volume]; shared {
				writers[volume] = ""
			} else if volume != "" {
				writers[volume] = pod.uid
			}
		}
	}
	return writers
}

// find returns the paths of volumes by name. names are those at the top of the pools.
func (f *volumeFinder) find(ctx context.Context, pods []Pod, names []string) map[string]string {
	mounted := f.mountedVolumes(ctx, pods)
	f.mounted = mounted
	wanted := maps.Clone(mounted)
	for _, name := range names {
		if volume := provisionedName.FindString(name); volume != "" {
			wanted[volume] = true
		}
	}
	maps.DeleteFunc(f.volumes, func(name string, l *lookup) bool { return !wanted[name] && l.value == "" })
	for name := range wanted {
		if f.volumes[name] == nil {
			f.volumes[name] = &lookup{}
		}
	}
	paths := map[string]string{}
	for name, l := range f.volumes {
		// A mounted volume that was read cannot change or go away.
		if settled := mounted[name] && l.failures == 0 && !l.next.IsZero(); !settled && l.due() {
			f.readVolume(ctx, name, l)
		}
		if l.value != "" {
			paths[name] = l.value
		}
	}
	return paths
}

func (f *volumeFinder) mountedVolumes(ctx context.Context, pods []Pod) map[string]bool {
	mounted := map[string]bool{}
	claims := map[claimUse]*lookup{}
	for _, pod := range pods {
		for _, name := range pod.claims {
			use := claimUse{pod.uid, pod.namespace, name}
			l := f.claims[use]
			if l == nil {
				l = &lookup{}
			}
			claims[use] = l
			if l.value == "" && l.due() {
				f.readClaim(ctx, use, l)
			}
			if l.value != "" {
				mounted[l.value] = true
			}
		}
	}
	f.claims = claims
	return mounted
}

func (f *volumeFinder) readClaim(ctx context.Context, use claimUse, l *lookup) {
	claim, err := f.api.Claim(ctx, use.namespace, use.name)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot read a claim; its volume counts as empty", "claim", klog.KRef(use.namespace, use.name))
	}
	if err != nil || claim.Status.Phase != corev1.ClaimBound {
		l.retryLater()
		return
	}
	l.value = claim.Spec.VolumeName
	// The name may be a new volume's by now.
	delete(f.volumes, l.value)
}

func (f *volumeFinder) readVolume(ctx context.Context, name string, l *lookup) {
	volume, err := f.api.Volume(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		// A provisioner makes the directory first, so the volume may be yet to come.
		l.value = ""
		l.retryLater()
	case err != nil:
		klog.FromContext(ctx).Error(err, "Cannot read a persistent volume", "volume", name)
		l.retryLater()
	default:
		*l = lookup{next: time.Now().Add(volumeRecheck)}
		if p := directoryOf(volume); p != "" && f.inPool(p) {
			l.value = p
		}
	}
}

func directoryOf(volume *corev1.PersistentVolume) string {
	switch spec := volume.Spec; {
	case spec.VolumeMode != nil && *spec.VolumeMode == corev1.PersistentVolumeBlock:
		return ""
	case spec.Local != nil:
		return path.Clean(spec.Local.Path)
	case spec.HostPath != nil:
		return path.Clean(spec.HostPath.Path)
	}
	return ""
}
