package copies

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// API reads the latest state from the API server.
type API interface {
	CurrentNode(ctx context.Context, name string) (*corev1.Node, error)
	CurrentPods(ctx context.Context, node string) (*corev1.PodList, error)
	Claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
}

// RemovalCheck is the part of a Node that gathers the evidence for deleting a copy.
type RemovalCheck struct {
	API      API
	NodeName string
	// PodsDir is where kubelet mounts pods' volumes.
	PodsDir string
}

// ConfirmRemoval reads the label before the pods: while it says removing,
// kubelet mounts the copy for no pod that the list could miss.
func (c RemovalCheck) ConfirmRemoval(ctx context.Context, uid string) error {
	node, err := c.API.CurrentNode(ctx, c.NodeName)
	if err != nil {
		return fmt.Errorf("read the Node: %w", err)
	}
	if datasetdir.OrderOf(uid, node.Labels, nil).State != datasetdir.Removing {
		return errors.New("its removal has been called off")
	}
	pods, err := c.API.CurrentPods(ctx, c.NodeName)
	if err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	}
	volumes := []string{datasetdir.ReaderVolume(uid), datasetdir.StagingName(uid)}
	for i := range pods.Items {
		for _, name := range claims.OfPod(&pods.Items[i]) {
			switch claim, err := c.API.Claim(ctx, pods.Items[i].Namespace, name); {
			case apierrors.IsNotFound(err):
			case err != nil:
				return fmt.Errorf("read a pod's claim: %w", err)
			case slices.Contains(volumes, claim.Spec.VolumeName):
				return ErrInUse
			}
		}
	}
	return c.checkUnmounted(volumes)
}

// checkUnmounted asks kubelet's directory, which also knows of a pod or a claim
// that was deleted by force while its containers ran.
func (c RemovalCheck) checkUnmounted(volumes []string) error {
	pods, err := os.ReadDir(c.PodsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, pod := range slices.DeleteFunc(pods, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		for _, volume := range volumes {
			_, err := os.Lstat(filepath.Join(c.PodsDir, pod.Name(), "volumes", "kubernetes.io~local-volume", volume))
			if err == nil {
				return ErrInUse
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
