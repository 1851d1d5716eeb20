package demo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/origin"
)

const (
	datasetName   = "weights"
	datasetFile   = "weights.bin"
	datasetBytes  = 24 * mebibyte
	datasetCopies = 3
	// datasetRoom fits an empty pool, and not one that has datasetFill.
	datasetRoom = 900 * mebibyte
	datasetFill = 100
)

// datasetScene is what the steps of the scene share.
type datasetScene struct {
	*stage
	server        *origin.Server
	object        origin.Object
	dataset       *v1alpha1.Dataset
	nodesWithCopy []string
}

func playDataset(ctx context.Context, s *stage) error {
	server, err := origin.Start(origin.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	d := &datasetScene{stage: s, server: server, object: origin.Generated(1, datasetBytes)}
	for _, step := range []func(context.Context) error{d.crowd, d.create, d.heal, d.consume, d.remove} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *datasetScene) crowd(ctx context.Context) error {
	d.say("1. Write %dMi of real files on %s and %s, which leaves them less than the %dMi that a copy may need.", datasetFill, fullNodes[0], fullNodes[1], datasetRoom/mebibyte)
	for _, node := range cluster.DefaultNodes() {
		// The last scene may have left one.
		if err := os.RemoveAll(fillerPath(d.stage, node.Name)); err != nil {
			return err
		}
	}
	return d.fill(ctx, datasetFill, datasetRoom)
}

func (d *datasetScene) await(ctx context.Context, what string, reached func(*v1alpha1.DatasetStatus) bool) error {
	return process.Poll(ctx, patience, func(ctx context.Context) error {
		now := &v1alpha1.Dataset{}
		if err := d.Client.Get(ctx, client.ObjectKeyFromObject(d.dataset), now); err != nil {
			return err
		}
		if d.dataset = now; !reached(&now.Status) {
			return fmt.Errorf("the Dataset has not %s: %+v", what, now.Status)
		}
		return nil
	})
}

func (d *datasetScene) create(ctx context.Context) error {
	d.say("2. Ask for %d copies of a file of %dMi, which the server does not have yet.", datasetCopies, datasetBytes/mebibyte)
	namespace, err := d.CreateNamespace(ctx, "datasets", nil)
	if err != nil {
		return err
	}
	d.dataset = &v1alpha1.Dataset{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: datasetName},
		Spec: v1alpha1.DatasetSpec{
			Source: v1alpha1.DatasetSource{Source: v1alpha1.Source{URL: d.server.ObjectURL(datasetFile), Checksum: d.object.Checksum()}},
			Size:   *resource.NewQuantity(datasetRoom, resource.BinarySI), Replicas: new(int32(datasetCopies)),
			Retry: v1alpha1.Retry{Backoff: v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: 3 * time.Second}}},
		},
	}
	if err := d.Client.Create(ctx, d.dataset); err != nil {
		return err
	}
	if err := d.await(ctx, "planned a retry", func(s *v1alpha1.DatasetStatus) bool { return s.NextRetryTime != nil }); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "datasets", "-n", namespace)
}

func (d *datasetScene) heal(ctx context.Context) error {
	d.say("3. The file appears, but the server answers 503 three times, and cuts every response after 512Ki.")
	d.server.Inject(origin.Fault{Status: http.StatusServiceUnavailable, Times: 3})
	d.server.Inject(origin.Fault{Drop: true, After: mebibyte / 2})
	d.server.Put(datasetFile, d.object)
	if err := d.await(ctx, "all its copies", func(s *v1alpha1.DatasetStatus) bool { return s.ReadyReplicas == datasetCopies }); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "get", "datasets", "-n", d.dataset.Namespace); err != nil {
		return err
	}
	table := "NODE     ON DISK\n"
	for _, spec := range cluster.DefaultNodes() {
		dir, err := d.Node(spec.Name).ClaimDir(ctx, d.dataset.Namespace, datasetName)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, datasetFile))
		digest, full := fmt.Sprintf("sha256:%x", sha256.Sum256(data)), slices.Contains(fullNodes, spec.Name)
		switch {
		case errors.Is(err, os.ErrNotExist) && full:
			digest = "-  (no room)"
		case errors.Is(err, os.ErrNotExist):
			digest = "-"
		case err != nil:
			return err
		case full:
			return fmt.Errorf("%s has no room, and has a copy", spec.Name)
		case digest != d.object.Checksum():
			return fmt.Errorf("the copy on %s is %s, want %s", spec.Name, digest, d.object.Checksum())
		default:
			d.nodesWithCopy = append(d.nodesWithCopy, spec.Name)
		}
		table += fmt.Sprintf("%s   %.23s\n", spec.Name, digest)
	}
	d.show(table)
	if len(d.nodesWithCopy) != datasetCopies {
		return fmt.Errorf("the copies are on %v, want %d nodes", d.nodesWithCopy, datasetCopies)
	}
	d.say("   The server sent %dMi in %d requests, for %dMi of copies.", d.server.BytesServed()/mebibyte, d.server.Requests(), datasetCopies*datasetBytes/mebibyte)
	return nil
}

func (d *datasetScene) consume(ctx context.Context) error {
	d.say("4. An ordinary pod mounts the claim %q. The stock scheduler takes it to a copy.", datasetName)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.dataset.Namespace, Name: "reader"},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "reader", Image: "registry.k8s.io/pause:3.10", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}}},
			Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: datasetName, ReadOnly: true},
			}}},
		},
	}
	if err := d.Client.Create(ctx, pod); err != nil {
		return err
	}
	err := process.Poll(ctx, patience, func(ctx context.Context) error {
		if err := d.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return err
		}
		return fmt.Errorf("the pod is %s: %+v", pod.Status.Phase, pod.Status.Conditions)
	})
	if err != nil {
		return err
	}
	if !slices.Contains(d.nodesWithCopy, pod.Spec.NodeName) {
		return fmt.Errorf("the pod is on %s, and the copies are on %v", pod.Spec.NodeName, d.nodesWithCopy)
	}
	return d.kubectl(ctx, "get", "pod", pod.Name, "-n", pod.Namespace, "-o", "custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName")
}

func (d *datasetScene) remove(ctx context.Context) error {
	d.say("5. Delete the pod and the Dataset, and the disks are free again.")
	if err := d.kubectl(ctx, "delete", "pod/reader", "dataset/"+datasetName, "-n", d.dataset.Namespace, "--timeout", patience.String()); err != nil {
		return err
	}
	for _, node := range fullNodes {
		if err := os.Remove(fillerPath(d.stage, node)); err != nil {
			return err
		}
	}
	return d.poolsAreEmpty(ctx)
}
