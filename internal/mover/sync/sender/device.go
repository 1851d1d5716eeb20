package sender

import (
	"net"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/blocks"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
)

// identify checks that the source can be opened, and returns its id.
// Nothing about a device is sure to last, so only the spec can name one.
func (s *Sender) identify() (string, error) {
	if s.device {
		_, err := s.deviceBytes()
		return s.spec.SourceID + "/", err
	}
	root, id, err := s.openSource()
	if err == nil {
		root.Close()
	}
	return id, err
}

func (s *Sender) deviceBytes() (int64, error) {
	size, err := blocks.SourceSize(s.spec.Dir)
	if err != nil {
		return 0, passes.Unreadable(err.Error(), os.Geteuid())
	}
	return size, nil
}

// listDevice sends a listing that has only the size. The receiver asks for the rest.
func (c *conversation) listDevice(began time.Time) (link.Listing, error) {
	size, err := c.deviceBytes()
	if err != nil {
		return link.Listing{}, err
	}
	listing := link.Listing{Full: true, SourceID: c.sourceID, Clock: began.UnixNano(), DeviceBytes: size}
	if err := c.session.Send(link.Message{Listing: &listing}); err != nil {
		return listing, err
	}
	return listing, c.session.Send(link.Message{End: &link.End{Polled: true}})
}

func (c *conversation) serveDevice(stream net.Conn, size int64) error {
	if size <= 0 {
		return c.session.Violation("it asked a device for files")
	}
	defer func() { _ = stream.Close() }()
	err := blocks.Serve(stream, c.spec.Dir, size)
	if err != nil && failure.ReasonOf(err) == "" {
		err = passes.Unreadable(err.Error(), os.Geteuid())
		// Before the stream ends, so that the receiver does not put it down to the transfer.
		c.session.Close(err)
	}
	return err
}
