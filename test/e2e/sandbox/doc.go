// Package sandbox seals a program in private Linux namespaces, and makes
// machines inside them on which a real kubelet can run.
//
// The program is run again for each part:
//
//	Run                 on the host: waits, then removes the cgroups
//	└─ PID 1            of new mount, network, PID, IPC, UTS and cgroup namespaces
//	   └─ the program   for which Inside is true
//	      └─ PID 1      of each Machine, in further namespaces of the same kinds
//
// When the first PID 1 ends, the kernel kills every process below it and so
// releases all mounts, loop devices, interfaces and firewall rules. The loop devices
// that a kubelet has set up are the exception, and are for ReleaseLoops.
package sandbox

import "os"

// envStage tells a new run of the program which part it plays.
const envStage = "KUBESTOW_SANDBOX_STAGE"

const (
	stageInit    = "init"
	stageProgram = "program"
	stageMachine = "machine"
)

// Inside reports whether this is the run of the program that Run has sealed.
func Inside() bool {
	return os.Getenv(envStage) == stageProgram
}
