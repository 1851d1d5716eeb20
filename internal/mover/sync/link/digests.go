package link

import (
	"bufio"
	"io"
	"iter"
	"net"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// On a stream for digests the receiver writes paths, each ended by a zero byte, and the sender answers each with a tree.Digest.

// digestsWait is how long an answer waits for others to be sent with. The receiver reads its own files meanwhile.
const digestsWait = 10 * time.Millisecond

// Digests are the sender's answers.
type Digests struct {
	session *Session
	stream  net.Conn
	answers *bufio.Reader
	asked   chan struct{}
}

// AskDigests has the sender read files. It goes through paths on another goroutine, until Close.
func (s *Session) AskDigests(paths iter.Seq[string]) (*Digests, error) {
	stream, err := s.Open(Message{Digests: true})
	if err != nil {
		return nil, err
	}
	d := &Digests{session: s, stream: stream, answers: bufio.NewReader(stream), asked: make(chan struct{})}
	go func() {
		defer close(d.asked)
		// Next notices a broken stream.
		questions := bufio.NewWriter(stream)
		for path := range paths {
			if _, err := questions.WriteString(path + "\x00"); err != nil {
				return
			}
		}
		_ = questions.Flush()
	}()
	return d, nil
}

// Next is the digest of the next path. An error has ended the session.
func (d *Digests) Next() (digest tree.Digest, err error) {
	if _, err := io.ReadFull(d.answers, digest[:]); err != nil {
		return tree.Digest{}, d.session.Fail(err)
	}
	return digest, nil
}

// Close ends the stream.
func (d *Digests) Close() {
	_, _ = d.stream.Close(), d.stream.SetDeadline(time.Now())
	<-d.asked
}

// ServeDigests answers until the receiver closes the stream. The paths are as the receiver wrote them.
func ServeDigests(stream net.Conn, digest func(path string) tree.Digest) {
	defer func() { _ = stream.Close() }()
	questions, answers := bufio.NewReaderSize(stream, 2*MaxPathBytes), bufio.NewWriter(stream)
	for flushed := time.Now(); ; {
		path, err := questions.ReadSlice(0)
		if err != nil {
			return
		}
		answer := digest(string(path[:len(path)-1]))
		if _, err = answers.Write(answer[:]); err == nil && (questions.Buffered() == 0 || time.Since(flushed) > digestsWait) {
			flushed, err = time.Now(), answers.Flush()
		}
		if err != nil {
			return
		}
	}
}
