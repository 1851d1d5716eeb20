package copies

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	unmountPoll     = 200 * time.Millisecond
	unmountPatience = time.Minute
)

// API reads the latest state from the API server.
type API interface {
	CurrentNode(ctx context.Context, name string) (*corev1.Node, error)
	CurrentPods(ctx context.Context, node string) (*corev1.PodList, error)
	Claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
}

// RemovalCheck is the part of a Node that gathers the evidence that nothing uses a copy.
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
	leadsToCopy := func(volume string) bool {
		return datasetdir.IsReaderVolume(volume, uid) || volume == datasetdir.StagingName(uid) || volume == datasetdir.PeerName(uid)
	}
	for i := range pods.Items {
		for _, name := range claims.OfPod(&pods.Items[i]) {
			switch claim, err := c.API.Claim(ctx, pods.Items[i].Namespace, name); {
			case apierrors.IsNotFound(err):
			case err != nil:
				return fmt.Errorf("read a pod's claim: %w", err)
			case leadsToCopy(claim.Spec.VolumeName):
				return ErrInUse
			}
		}
	}
	return c.checkUnmounted(leadsToCopy)
}

// AwaitUnmounted gives kubelet some time, as it unmounts a pod's volumes only after the pod has ended.
func (c RemovalCheck) AwaitUnmounted(ctx context.Context, uid string) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, unmountPoll, unmountPatience, true, func(context.Context) (bool, error) {
		last = c.checkUnmounted(func(volume string) bool { return volume == datasetdir.StagingName(uid) })
		return last == nil, nil
	})
	if err != nil && ctx.Err() == nil && errors.Is(last, ErrInUse) {
		return errors.New("kubelet still has the staging directory mounted for a pod that has ended")
	}
	return errors.Join(err, last)
}

// checkUnmounted asks kubelet's directory, which also knows of a pod or a claim
// that was deleted by force while its containers ran.
func (c RemovalCheck) checkUnmounted(matches func(volume string) bool) error {
	pods, err := os.ReadDir(c.PodsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, pod := range slices.DeleteFunc(pods, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		volumes, err := os.ReadDir(filepath.Join(c.PodsDir, pod.Name(), "volumes", "kubernetes.io~local-volume"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if slices.ContainsFunc(volumes, func(e fs.DirEntry) bool { return matches(e.Name()) }) {
			return ErrInUse
		}
	}
	return nil
}
