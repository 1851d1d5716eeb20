package copies

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const datasetUID = "11111111-2222-3333-4444-555555555555"

// evidence is a node with one pod, whose claim is bound to volume.
type evidence struct {
	label, volume              string
	nodeErr, podsErr, claimErr error
}

func (e evidence) CurrentNode(context.Context, string) (*corev1.Node, error) {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{datasetdir.NodeKey(datasetUID): e.label}}}, e.nodeErr
}

func (e evidence) CurrentPods(context.Context, string) (*corev1.PodList, error) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "claim"}}
	return &corev1.PodList{Items: []corev1.Pod{{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: source}}}}}}, e.podsErr
}

func (e evidence) Claim(context.Context, string, string) (*corev1.PersistentVolumeClaim, error) {
	return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: e.volume}}, e.claimErr
}

func TestRemovalNeedsEvidence(t *testing.T) {
	down, reader := errors.New("down"), datasetdir.ReaderVolume(datasetUID)
	for name, tc := range map[string]struct {
		evidence
		mounted string
		allowed bool
	}{
		"unused":                   {evidence{label: "removing", volume: "other"}, "other", true},
		"called off":               {evidence: evidence{label: "ready"}},
		"no label":                 {},
		"a consumer":               {evidence: evidence{label: "removing", volume: reader}},
		"a mover":                  {evidence: evidence{label: "removing", volume: datasetdir.StagingName(datasetUID)}},
		"a pod deleted by force":   {evidence: evidence{label: "removing"}, mounted: reader},
		"another namespace":        {evidence: evidence{label: "removing", volume: reader + "-" + datasetUID}},
		"its pod deleted by force": {evidence: evidence{label: "removing"}, mounted: reader + "-" + datasetUID},
		"a server for peers":       {evidence: evidence{label: "removing", volume: datasetdir.PeerName(datasetUID)}},
		"no node":                  {evidence: evidence{label: "removing", nodeErr: down}},
		"no pods":                  {evidence: evidence{label: "removing", podsErr: down}},
		"no claim":                 {evidence: evidence{label: "removing", claimErr: down}},
	} {
		check := RemovalCheck{API: tc.evidence, PodsDir: t.TempDir()}
		if err := os.MkdirAll(filepath.Join(check.PodsDir, "pod", "volumes", "kubernetes.io~local-volume", tc.mounted), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := check.ConfirmRemoval(t.Context(), datasetUID); (err == nil) != tc.allowed {
			t.Errorf("%s: got %v, want allowed=%t", name, err, tc.allowed)
		}
	}
}

func TestPublishingWaitsForKubeletToUnmount(t *testing.T) {
	check := RemovalCheck{PodsDir: t.TempDir()}
	volumes := filepath.Join(check.PodsDir, "pod", "volumes", "kubernetes.io~local-volume")
	must(t, os.MkdirAll(filepath.Join(volumes, datasetdir.ReaderVolume(datasetUID)), 0o700), check.AwaitUnmounted(t.Context(), datasetUID))

	must(t, os.Mkdir(filepath.Join(volumes, datasetdir.StagingName(datasetUID)), 0o700))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := check.AwaitUnmounted(ctx, datasetUID); !errors.Is(err, ErrInUse) {
		t.Errorf("under a mover that was deleted by force: got %v", err)
	}
}
