package sender

import (
	"net"
	"strings"
	"sync"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxServers bounds the streams that a receiver can have served. One of the first
// release keeps three open ahead of its passes, and two may be on their way out.
const maxServers = 5

// serveStreams answers what the receiver opens, until the session ends.
func (c *conversation) serveStreams(servers *sync.WaitGroup) {
	slots := make(chan struct{}, maxServers)
	for {
		stream, purpose, err := c.session.Accept()
		if err != nil {
			return
		}
		if c.own.Suspended {
			c.session.Close(c.session.Violation("it asked a suspended sender for files"))
			return
		}
		slots <- struct{}{}
		servers.Go(func() {
			defer func() { <-slots }()
			if err := c.serve(stream, purpose); err != nil {
				c.session.Close(err)
			}
		})
	}
}

func (c *conversation) serve(stream net.Conn, purpose link.Message) error {
	switch {
	case c.device:
		return c.serveDevice(stream, purpose.DeviceBytes)
	case purpose.Rsync != nil:
		if err := c.rsync.Serve(c.session.Context, stream, c.spec.Dir, *purpose.Rsync, c.excludes.Patterns()); err != nil {
			return failure.New(moverapi.ReasonTransferFailed, "cannot start rsync: %w", err)
		}
	case purpose.Digests:
		root, _, err := c.openSource()
		if err != nil {
			return err
		}
		defer root.Close()
		link.ServeDigests(stream, func(path string) tree.Digest {
			if !c.offers(path) {
				return tree.Digest{}
			}
			return root.Digest(c.session.Context, path, (*tree.Dir).Child)
		})
	default:
		return c.session.Violation("a stream has no purpose")
	}
	return nil
}

// offers reports whether a path could be that of a file in a listing.
func (c *conversation) offers(path string) bool {
	end := -1
	for name := range strings.SplitSeq(path, "/") {
		if end += 1 + len(name); name == "" || name == "." || name == ".." || c.excludes.Match(path[:end], end < len(path)) {
			return false
		}
	}
	return true
}
