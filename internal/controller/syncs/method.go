package syncs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/claims"
)

const (
	annotationDefaultClass = "snapshot.storage.kubernetes.io/is-default-class"
	// defaultSchedule is for a Sync that asks for snapshots and has no trigger.
	defaultSchedule = "@every 5m"
)

// method is how a Sync's passes read its source. The zero value is Direct.
type method struct {
	bySnapshot bool
	// required keeps a pass that can have no snapshot from reading the claim itself.
	required bool
	// class is the VolumeSnapshotClass, and storageClass that of the temporary claim.
	class, storageClass string
	// reach is where the source's volume can be used, or nil for anywhere.
	reach *corev1.NodeSelector
	// unavailable says why no snapshot can be had. It stops a Sync that requires one.
	unavailable string
}

func asksForSnapshots(source v1alpha1.SyncSource) bool {
	return source.CopyMethod == v1alpha1.CopySnapshot || source.CopyMethod == "" && source.VolumeSnapshotClassName != ""
}

// wantsSnapshots reports whether a Sync reads snapshots where it can have them.
func wantsSnapshots(spec v1alpha1.SyncSpec) bool {
	timed := spec.Trigger.Schedule != "" || spec.Trigger.Manual != ""
	return spec.Source.ClaimName != "" && (asksForSnapshots(spec.Source) || spec.Source.CopyMethod == "" && timed)
}

// storage is what decides whether a claim can be snapshotted and restored.
type storage struct {
	// volume is nil while the claim is not bound.
	volume    *corev1.PersistentVolume
	classes   []storagev1.StorageClass
	snapshots snapshotAPI
}

// chooseMethod is for a Sync that wantsSnapshots. One whose copy has been a point in time
// is proven, and would rather fall behind than overwrite that with a copy that is none.
func chooseMethod(source v1alpha1.SyncSource, claim *corev1.PersistentVolumeClaim, s storage, proven bool) method {
	m := method{required: proven || asksForSnapshots(source), storageClass: claims.ClassOf(claim, s.classes)}
	m.class, m.unavailable = s.snapshotClass(claim.Name, m.storageClass, source.VolumeSnapshotClassName)
	m.bySnapshot = m.required || m.unavailable == ""
	if s.volume != nil && s.volume.Spec.NodeAffinity != nil {
		m.reach = s.volume.Spec.NodeAffinity.Required
	}
	return m
}

// snapshotClass returns the class to use, or else why there is none.
func (s storage) snapshotClass(claim, storageClass, named string) (class, whyNot string) {
	switch {
	case s.volume == nil:
		return "", fmt.Sprintf("claim %s has no volume yet", claim)
	case s.volume.Spec.CSI == nil:
		return "", fmt.Sprintf("the volume of claim %s is not a CSI driver's, and so has no snapshots", claim)
	case !s.snapshots.installed:
		return "", "the cluster has no VolumeSnapshot API; install the CSI snapshot CRDs and controller"
	}
	driver := s.volume.Spec.CSI.Driver
	if !slices.ContainsFunc(s.classes, func(c storagev1.StorageClass) bool { return c.Name == storageClass && c.Provisioner == driver }) {
		return "", fmt.Sprintf("claim %s has no storage class of its driver %s, with which a snapshot could be restored", claim, driver)
	}
	for _, c := range s.snapshots.classes {
		switch {
		case c.Name == named && c.Driver != driver:
			return "", fmt.Sprintf("VolumeSnapshotClass %s is for the driver %s, and claim %s has the driver %s", named, c.Driver, claim, driver)
		case c.Name == named, named == "" && c.Driver == driver && c.Annotations[annotationDefaultClass] == "true":
			return c.Name, ""
		}
	}
	if named != "" {
		return "", fmt.Sprintf("VolumeSnapshotClass %s does not exist", named)
	}
	return "", fmt.Sprintf("the driver %s has no default VolumeSnapshotClass; name one in source.volumeSnapshotClassName", driver)
}

func (p *pass) gatherMethod(ctx context.Context, proven types.UID) (err error) {
	claim := p.ends[sender].claim
	if claim == nil || !wantsSnapshots(p.sync.Spec) {
		return nil
	}
	var s storage
	if name := claim.Spec.VolumeName; name != "" {
		if s.volume, err = moverrun.Find[corev1.PersistentVolume](ctx, p.Cache, "", name); err == nil && s.volume == nil {
			// It may have been made a moment ago, and a manual pass has only one chance.
			s.volume, err = moverrun.Find[corev1.PersistentVolume](ctx, p.Live, "", name)
		}
		if err != nil {
			return fmt.Errorf("reading the volume of claim %s: %w", claim.Name, err)
		}
	}
	if s.volume != nil && s.volume.Spec.CSI != nil {
		var list storagev1.StorageClassList
		listErr := p.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
		s.snapshots, err = p.classes.get(ctx, p.Live)
		if s.classes, err = list.Items, cmp.Or(err, listErr); err != nil {
			return err
		}
	}
	p.method = chooseMethod(p.sync.Spec.Source, claim, s, proven == claim.UID)
	return nil
}

// snapshotAPI is what a cluster has of it.
type snapshotAPI struct {
	installed bool
	classes   []snapshotv1.VolumeSnapshotClass
}

// classCache lets all Syncs share one listing. A watch would keep the manager from running without the CRDs.
type classCache struct {
	mu     sync.Mutex
	listed time.Time
	api    snapshotAPI
}

// get fails only if no listing has ever succeeded, so that a passing fault changes no Sync's method.
func (c *classCache) get(ctx context.Context, live client.Reader) (snapshotAPI, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.listed) < time.Second {
		return c.api, nil
	}
	var list snapshotv1.VolumeSnapshotClassList
	if err := live.List(ctx, &list); err == nil || isAbsent(err) {
		c.api = snapshotAPI{installed: err == nil, classes: list.Items}
	} else if c.listed.IsZero() {
		return snapshotAPI{}, fmt.Errorf("listing VolumeSnapshotClasses: %w", err)
	}
	c.listed = time.Now()
	return c.api, nil
}

// isAbsent reports whether an object, or its whole kind, does not exist.
func isAbsent(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }
