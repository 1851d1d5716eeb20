// Package shell is the remote shell of the receiver's rsync. A client reaches its server only
// through one, and the image has no program but the mover to be it. It hands its arguments,
// and its standard input and output, to the mover that started the client, and ends.
//
// It runs up to ten times a second, and does so before main: the packages that it does not
// import, such as the object stores' clients, would take several times its memory to initialise.
package shell

import (
	"os"
	"syscall"
)

const (
	// Command is the first argument that makes a program the shell.
	Command = "rsync-shell"
	// socket is the descriptor of the first of exec.Cmd.ExtraFiles.
	socket = 3
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != Command {
		return
	}
	var message []byte
	for _, arg := range os.Args[1:] {
		message = append(append(message, arg...), 0)
	}
	if err := syscall.Sendmsg(socket, message, syscall.UnixRights(0, 1), nil, 0); err != nil {
		_, _ = os.Stderr.WriteString(Command + " is only for the mover's own rsync: " + err.Error() + "\n")
		os.Exit(1)
	}
	os.Exit(0)
}
