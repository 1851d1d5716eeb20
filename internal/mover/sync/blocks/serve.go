package blocks

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// SourceSize fails for what cannot be a source.
func SourceSize(path string) (int64, error) {
	file, err := openDevice(path, os.O_RDONLY, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	size, err := sizeOf(file)
	if err != nil {
		return 0, err
	}
	if size == 0 {
		return 0, fmt.Errorf("%s has a size of 0 bytes", path)
	}
	return size, nil
}

// Serve answers a receiver's requests about the first size bytes of a source. It returns
// nil when the stream ends, however that was. An error that has no reason is the source's.
func Serve(stream io.ReadWriter, path string, size int64) error {
	file, err := openDevice(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	source, err := newReader(file, span(size))
	if err = errors.Join(err, dropCache(file)); err != nil {
		return err
	}
	s := server{source: source, requests: bufio.NewReader(stream)}
	for {
		var request struct {
			Kind   byte
			Number int64
		}
		if binary.Read(s.requests, binary.BigEndian, &request) != nil {
			return nil
		}
		if err := s.prepareAnswer(request.Kind, request.Number); err != nil || len(s.answer) == 0 {
			return err
		}
		if _, err := stream.Write(s.answer); err != nil {
			return nil
		}
	}
}

type server struct {
	source   *reader
	requests io.Reader
	patch    patch
	answer   []byte
}

// prepareAnswer leaves the answer empty if the stream has ended within the request.
func (s *server) prepareAnswer(kind byte, number int64) error {
	s.answer = s.answer[:0]
	switch whole := s.source.span; {
	case kind == askSums && number >= 0 && number < whole.groups():
		var own sums
		for i := range whole.groupSize(number) {
			chunk, err := s.source.read(number*fanOut + int64(i))
			if err != nil {
				return err
			}
			own[i] = sumOf(chunk)
		}
		s.answer = own.appendTo(s.answer)
	case kind == askPatch && number >= 0 && number < whole.chunks():
		theirs, err := readSums(s.requests)
		if err != nil {
			return nil
		}
		chunk, err := s.source.read(number)
		if err != nil {
			return err
		}
		s.patch.fill(number, chunk, &theirs)
		s.answer = s.patch.appendTo(s.answer)
	default:
		return malformed("a request")
	}
	return nil
}
