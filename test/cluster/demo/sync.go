package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	syncFile = "manifests/examples/sync.yaml"
	syncName = "uploads"
)

// syncScene is what the steps of the scene share.
type syncScene struct {
	*stage
	namespace string
	sync      v1alpha1.Sync
}

func playSync(ctx context.Context, s *stage) error {
	d := &syncScene{stage: s}
	for _, step := range []func(context.Context) error{d.create, d.write, d.remove} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *syncScene) create(ctx context.Context) (err error) {
	d.say("1. Create two claims, and a Sync from one to the other.")
	if d.namespace, err = d.CreateNamespace(ctx, "syncs", nil); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "apply", "-n", d.namespace, "-f", syncFile); err != nil {
		return err
	}
	err = process.Poll(ctx, patience, func(ctx context.Context) error {
		if err := d.Client.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: syncName}, &d.sync); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(d.sync.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("the Sync is not ready: %+v", d.sync.Status.Conditions)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "syncs", "-n", d.namespace)
}

func (d *syncScene) pods(ctx context.Context) (map[string]types.UID, error) {
	var pods corev1.PodList
	err := d.Client.List(ctx, &pods, client.InNamespace(d.namespace))
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		uids[pod.Name] = pod.UID
	}
	return uids, err
}

func (d *syncScene) write(ctx context.Context) error {
	const name = "hello.txt"
	from, to := d.sync.Spec.Source.ClaimName, d.sync.Spec.Target.ClaimName
	d.say("2. Write %s in the claim %q, and then change it. Each version arrives in %q.", name, from, to)
	source, sourceErr := d.ClaimDir(ctx, d.namespace, from)
	target, targetErr := d.ClaimDir(ctx, d.namespace, to)
	before, podsErr := d.pods(ctx)
	if err := errors.Join(sourceErr, targetErr, podsErr); err != nil {
		return err
	}
	table := "WRITTEN          IN THE COPY      SEEN AFTER\n"
	for _, word := range []string{"hello", "again"} {
		want, began := word+" "+rand.Text()[:8], time.Now()
		if err := os.WriteFile(filepath.Join(source, name), []byte(want), 0o644); err != nil {
			return err
		}
		var got []byte
		err := process.Poll(ctx, patience, func(context.Context) (err error) {
			if got, err = os.ReadFile(filepath.Join(target, name)); err == nil && string(got) != want {
				return fmt.Errorf("the copy has %q, want %q", got, want)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s has not arrived: %w", name, err)
		}
		table += fmt.Sprintf("%s   %s   %.1f s\n", want, got, time.Since(began).Seconds())
	}
	d.show(table)

	d.say("   The same two pods made every pass.")
	after, err := d.pods(ctx)
	if err != nil {
		return err
	}
	if len(after) != 2 || !maps.Equal(before, after) {
		return fmt.Errorf("the pods were %v, and are %v", before, after)
	}
	return d.kubectl(ctx, "get", "pods", "-n", d.namespace, "-o", "custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName")
}

func (d *syncScene) remove(ctx context.Context) error {
	d.say("3. Delete the Sync and the claims.")
	if err := d.kubectl(ctx, "delete", "-n", d.namespace, "-f", syncFile, "--timeout", patience.String()); err != nil {
		return err
	}
	return process.Poll(ctx, patience, d.poolsAreEmpty)
}
