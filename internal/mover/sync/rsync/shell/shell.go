// Package shell makes any program that imports it serve as the remote shell of
// an rsync client. The shell hands its standard input and output to the mover
// that started the client and ends, so no data goes through it.
//
// One starts for every pass. So it runs in an init function, and ends before the rest
// of the program is initialized. Importing even strings would put fifty packages first.
package shell

import (
	"os"
	"syscall"
)

const (
	// Command is the first argument that turns the program into the shell.
	Command = "rsync-shell"
	// socket is the first of exec.Cmd.ExtraFiles.
	socket = 3
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != Command {
		return
	}
	if err := syscall.Sendmsg(socket, []byte(abilitiesIn(os.Args[2:])+"\n"), syscall.UnixRights(0, 1), nil, 0); err != nil {
		_, _ = os.Stderr.WriteString(Command + ": sendmsg: " + err.Error() + "\n")
		os.Exit(1)
	}
	os.Exit(0)
}

// abilitiesIn finds them in the command line that a client gives its remote shell.
func abilitiesIn(args []string) string {
	for _, arg := range args {
		if len(arg) < 2 || arg[0] != '-' || arg[1] == '-' {
			continue
		}
		for i := range len(arg) {
			if arg[i] == 'e' {
				return arg[i+1:]
			}
		}
		break
	}
	return ""
}
