package restore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/keptapi"
)

// keptView is what kubectl stow kept prints. Both lists have the newest first.
type keptView struct {
	Files     []keptapi.File          `json:"files"`
	Omitted   int64                   `json:"omitted,omitempty"`
	Snapshots []v1alpha1.SyncSnapshot `json:"snapshots"`
}

func (j *job) list(ctx context.Context, path string, format output.Format) error {
	view := keptView{Files: []keptapi.File{}, Snapshots: []v1alpha1.SyncSnapshot{}}
	good := labels.Set{v1alpha1.LabelSync: j.sync.Name, v1alpha1.LabelSnapshot: v1alpha1.SnapshotGood}
	err := cluster.Each(ctx, j.client, j.sync.Namespace, metav1.ListOptions{LabelSelector: good.String()}, func(s *snapshotv1.VolumeSnapshot) {
		taken := s.CreationTimestamp
		if s.Status != nil && s.Status.CreationTime != nil {
			taken = *s.Status.CreationTime
		}
		if s.DeletionTimestamp == nil {
			view.Snapshots = append(view.Snapshots, v1alpha1.SyncSnapshot{Name: s.Name, Time: taken})
		}
	})
	// A cluster that does not serve snapshots has none.
	if err != nil && !apierrors.IsNotFound(err) {
		output.PrintNotes(j.errOut, []string{"no snapshots are shown: " + cluster.WhyUnread(err)})
	}
	slices.SortFunc(view.Snapshots, func(a, b v1alpha1.SyncSnapshot) int { return b.Time.Compare(a.Time.Time) })

	// The snapshots are worth showing even if the volume cannot be read.
	if err = nil; j.target != nil && j.target.Spec.VolumeName != "" && !claims.IsBlock(j.target) {
		err = j.listFiles(ctx, path, &view)
	}
	if err != nil && len(view.Snapshots) == 0 {
		return err
	}
	return errors.Join(err, format.Write(j.out, view, func(output.Painter) string { return view.render(j.client.Now(), err == nil) }))
}

func (j *job) listFiles(ctx context.Context, path string, view *keptView) error {
	pod, err := j.start(ctx, task{claim: j.target, args: []string{keptapi.ListCommand, flag(keptapi.FlagPath, path)}})
	if err == nil {
		pod, _, err = j.await(ctx, pod, false)
	}
	if err != nil {
		return err
	}
	log, err := j.client.Log(ctx, pod, moverpod.ContainerName)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	for lines := json.NewDecoder(log); ; {
		var line keptapi.Line
		if err := lines.Decode(&line); err != nil {
			return fmt.Errorf("the log of pod %s is not a whole listing: %w", pod.Name, err)
		}
		if line.File == nil {
			view.Omitted = line.Omitted
			return nil
		}
		view.Files = append(view.Files, *line.File)
	}
}

func (v keptView) render(now time.Time, filesKnown bool) string {
	var parts []string
	if len(v.Files) > 0 {
		rows := [][]string{{"PATH", "BYTES", "AGE", "KEPT AS", "BATCH"}}
		for _, file := range v.Files {
			kind := "trash"
			if file.Retained {
				kind = "retained"
			} else if file.Scratch {
				kind = "scratch"
			}
			rows = append(rows, []string{output.Printable(file.Path), fmt.Sprint(file.Size), output.Age(now.Sub(file.Time)), kind, output.Printable(file.Batch)})
		}
		parts = append(parts, output.Align(rows))
	} else if filesKnown {
		parts = append(parts, "No deleted file is kept.\n")
	}
	if v.Omitted > 0 {
		parts = append(parts, fmt.Sprintf("%d older files are not shown; give a PATH to narrow the list.\n", v.Omitted))
	}
	if len(v.Snapshots) == 0 {
		return strings.Join(append(parts, "There is no good snapshot.\n"), "\n")
	}
	rows := [][]string{{"SNAPSHOT", "AGE", "TAKEN"}}
	for _, s := range v.Snapshots {
		rows = append(rows, []string{s.Name, output.Age(now.Sub(s.Time.Time)), s.Time.UTC().Format(time.RFC3339)})
	}
	return strings.Join(append(parts, output.Align(rows)), "\n")
}
