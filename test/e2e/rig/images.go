package rig

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kubestow.io/kubestow/hack/image"
	"kubestow.io/kubestow/test/cluster/process"
)

// busyboxImage is also every pod's pause container.
const busyboxImage = "localhost/busybox:e2e"

// BusyboxFiles are a shell and its commands in /bin, and /tmp.
func BusyboxFiles(ctx context.Context) ([]image.File, error) {
	files, err := image.Program("/bin/busybox", "busybox")
	if err != nil {
		return nil, err
	}
	commands, err := process.Output(exec.CommandContext(ctx, "busybox", "--list"))
	if err != nil {
		return nil, err
	}
	for _, command := range strings.Fields(commands) {
		if command != "busybox" {
			files = append(files, image.Symlink("/bin/"+command, "busybox"))
		}
	}
	return append(files, image.Dir("/tmp", fs.ModeSticky|0o777)), nil
}

func writeBusybox(ctx context.Context, archive string) error {
	files, err := BusyboxFiles(ctx)
	if err != nil {
		return err
	}
	return image.Image{
		Files: files,
		Env:   []string{"PATH=/bin"},
		Cmd:   []string{"sleep", "365d"},
	}.WriteArchive(archive, busyboxImage)
}

// AddImage gives every node an image, for the rest of the run. Its tag must not
// be "latest", which kubelet would try to pull.
func (s *Scenario) AddImage(tag string, content image.Image) {
	s.Helper()
	nodes := s.Nodes()
	archive := filepath.Join(s.TempDir(), "image.tar")
	s.Must(content.WriteArchive(archive, tag))
	for _, node := range nodes {
		s.Must(node.importImage(s.Context(), archive))
	}
}

func (n *Node) importImage(ctx context.Context, archive string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	cmd := n.Command(ctx, "ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = file
	if _, err := process.Output(cmd); err != nil {
		return fmt.Errorf("importing %s on %s: %w", archive, n.Name, err)
	}
	return nil
}
