package fanout

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

// writePatience outlasts a reader that is hashing what it has of a very large file.
const writePatience = 2 * time.Minute

// sender writes one answer.
type sender struct {
	ctx      context.Context
	w        http.ResponseWriter
	control  *http.ResponseController
	lastBeat time.Time
}

func (s *sender) Write(data []byte) (int, error) {
	if err := s.control.SetWriteDeadline(time.Now().Add(writePatience)); err != nil {
		return 0, err
	}
	return s.w.Write(data)
}

func (s *sender) frame(kind byte, data []byte) error {
	if _, err := s.Write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data)))); err != nil {
		return err
	}
	_, err := s.w.Write(data)
	return err
}

// sendFile follows the tree's position through a file, from an offset.
func (s *sender) sendFile(t *tree, at located, sent int64) error {
	if !at.IsFile() || sent < 0 || sent > at.Size {
		return fmt.Errorf("entry %d has no byte %d", at.index, sent)
	}
	var file *os.File
	defer func() { _ = file.Close() }() // It may be nil.
	for discards := t.position().discards; ; {
		p, moved := t.watch()
		var have int64
		if p.done > at.index {
			have = at.Size
		} else if p.done == at.index {
			have = p.offset
		}
		var err error
		switch {
		case p.closed:
			return errors.New("the plan has changed")
		case p.discards != discards && p.discarded == at.index:
			_ = file.Close()
			file, sent, discards, err = nil, 0, p.discards, s.frame(frameDiscard, nil)
		case have > sent && file == nil:
			file, err = t.open(at)
		case have > sent:
			n := min(have-sent, frameBytes)
			sent, err = sent+n, s.sendData(file, sent, n)
		case p.done > at.index:
			sum, err := t.sumOf(at)
			if err != nil {
				return err
			}
			return s.frame(frameSum, sum[:])
		default:
			err = s.await(moved)
		}
		if err != nil {
			return err
		}
	}
}

func (s *sender) sendData(file *os.File, offset, n int64) error {
	buffer := buffers.Get().(*[frameBytes]byte)
	defer buffers.Put(buffer)
	if _, err := file.ReadAt(buffer[:n], offset); err != nil {
		return err
	}
	return s.frame(frameData, buffer[:n])
}

// await lets the reader have all that was written, and shows it that the peer is alive.
func (s *sender) await(moved <-chan struct{}) error {
	if time.Since(s.lastBeat) >= heartbeat {
		if err := s.frame(frameData, nil); err != nil {
			return err
		}
		s.lastBeat = time.Now()
	}
	if err := s.control.Flush(); err != nil {
		return err
	}
	select {
	case <-moved:
	case <-time.After(heartbeat):
	case <-s.ctx.Done():
	}
	return s.ctx.Err()
}
