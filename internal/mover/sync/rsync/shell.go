package rsync

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

// abilitiesIn returns what follows the "e" among the server's short options.
func abilitiesIn(args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			_, abilities, _ := strings.Cut(arg, "e")
			return abilities
		}
	}
	return ""
}

// shellEnds are what a client takes for its connection to the server.
type shellEnds struct {
	fromClient, toClient *os.File
	abilities            string
}

// awaitShell receives what package shell sends.
func awaitShell(socket *net.UnixConn) (*shellEnds, error) {
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	text, control := make([]byte, 1024), make([]byte, syscall.CmsgSpace(2*4))
	n, controlBytes, _, _, err := socket.ReadMsgUnix(text, control)
	if err != nil {
		return nil, err
	}
	var fds []int
	if messages, _ := syscall.ParseSocketControlMessage(control[:controlBytes]); len(messages) == 1 {
		fds, _ = syscall.ParseUnixRights(&messages[0])
	}
	if len(fds) != 2 {
		return nil, errors.New("its remote shell did not start")
	}
	// Only then does closing a file wake whoever is blocked on it.
	err = errors.Join(syscall.SetNonblock(fds[0], true), syscall.SetNonblock(fds[1], true))
	return &shellEnds{
		fromClient: os.NewFile(uintptr(fds[0]), "from rsync"), toClient: os.NewFile(uintptr(fds[1]), "to rsync"),
		abilities: abilitiesIn(strings.Split(string(text[:n]), "\x00")),
	}, err
}
