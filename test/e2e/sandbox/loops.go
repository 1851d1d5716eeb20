package sandbox

import (
	"os/exec"
	"path/filepath"
	"strings"

	"kubestow.io/kubestow/test/cluster/process"
)

// ReleaseLoops is for after a sandbox has ended whose machines had their disks under dir, a
// directory with a unique name. For each block volume, kubelet sets up a loop device on a
// file of its disk. That belongs to no namespace, and would keep the disk for ever.
func ReleaseLoops(dir string) error {
	list, err := process.Output(exec.Command("losetup", "--list", "--noheadings", "--output=NAME,MAJ:MIN,BACK-MAJ:MIN,AUTOCLEAR,BACK-FILE"))
	if err != nil {
		return err
	}
	disks := map[string]bool{}
	// lasting has the devices that stay until they are detached, by the device that contains their file.
	lasting := map[string][]string{}
	for line := range strings.Lines(list) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		name, device, backing, autoclear := fields[0], fields[1], fields[2], fields[3]
		if strings.Contains(line, "/"+filepath.Base(dir)+"/") {
			disks[device] = true
		} else if autoclear == "0" {
			lasting[backing] = append(lasting[backing], name)
		}
	}
	for device := range disks {
		for _, name := range lasting[device] {
			if _, err := process.Output(exec.Command("losetup", "--detach", name)); err != nil {
				return err
			}
		}
	}
	return nil
}
