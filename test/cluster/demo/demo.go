// Package demo shows KubeStow at work on a local cluster, and checks every
// statement it makes against the API server and the disk.
package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"kubestow.io/kubestow/test/cluster"
)

// patience bounds a wait whose length is not the point.
const patience = 90 * time.Second

// A scene shows one feature. It starts with empty pools and must leave them so.
type scene struct {
	title string
	play  func(context.Context, *stage) error
}

var scenes = []scene{
	{"Replicas land on different nodes that really have room", playPlacement},
	{"A Dataset is copied from a flaky server to nodes with room", playDataset},
	{"A Sync copies each change, with no new pod", playSync},
	{"Each pod is told, before any outage, whether it can be failed over", playVerdicts},
}

// Run plays every scene on a cluster with the default nodes, and stops at the
// first statement that is not true.
func Run(ctx context.Context, c *cluster.Cluster, out io.Writer) error {
	s := &stage{Cluster: c, out: out}
	for _, scene := range scenes {
		s.say("%s\n%s", scene.title, strings.Repeat("=", len(scene.title)))
		if err := scene.play(ctx, s); err != nil {
			return fmt.Errorf("%q is not true: %w", scene.title, err)
		}
	}
	s.say("All checks passed.")
	return nil
}

// stage is a cluster with a narrator.
type stage struct {
	*cluster.Cluster
	out io.Writer
}

// say prints a paragraph.
func (s *stage) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, "\n"+format+"\n", args...)
}

// show prints an indented block.
func (s *stage) show(text string) {
	s.say("    %s", strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    "))
}

// kubectl runs a command, and shows it with its output.
func (s *stage) kubectl(ctx context.Context, args ...string) error {
	out, err := s.Kubectl(ctx, args...)
	s.show("$ kubectl " + strings.Join(args, " ") + "\n" + out)
	return err
}
