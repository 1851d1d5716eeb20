package unpack

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// archive/tar takes 1 MiB each of pax records, long name and long link.
	maxExtendedHeader   = 1 << 20
	maxHeaderBytes      = 8 << 20
	headerBytesPerEntry = 64 << 10
)

// A tarReader hands archive/tar one entry at a time, after a look at its headers.
type tarReader struct {
	from  io.Reader
	taken int64
	// credit pays for headers, which yield nothing. Only real entries renew it.
	credit int64
}

// A tarContent reads an entry's data. If sparse is set, that lacks the holes.
type tarContent struct {
	io.Reader
	sparse *sparseMap
}

func newTarReader(from io.Reader) *tarReader { return &tarReader{from: from, credit: maxHeaderBytes} }

func (r *tarReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.taken += int64(n)
	return n, err
}

// next returns io.EOF at an end-of-archive marker. The content before must have been read to its end.
func (r *tarReader) next() (*tar.Header, *tarContent, error) {
	if _, err := io.CopyN(io.Discard, r, -r.taken&(tarBlock-1)); err != nil {
		return nil, nil, err
	}
	headers, sparse, err := r.readHeaders()
	if err != nil {
		return nil, nil, err
	}
	entry := tar.NewReader(io.MultiReader(bytes.NewReader(headers), r))
	h, err := entry.Next()
	if errors.Is(err, tar.ErrFieldTooLong) {
		return nil, nil, errLongHeader
	} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
		return nil, nil, err
	}
	switch h.PAXRecords[paxSparseVersion] {
	case "", "0":
	case hiddenVersion:
		if sparse, err = readPAXSparseMap(h, entry); err != nil {
			return nil, nil, err
		}
	default:
		return nil, nil, fmt.Errorf("%w: the tar has a sparse file of an unknown version", ErrUnsupported)
	}
	if sparse != nil {
		if sparse.data != h.Size {
			return nil, nil, errSparseMap
		}
		h.Size = sparse.size
	}
	if h.Typeflag != tar.TypeXGlobalHeader && h.Typeflag != typeVolumeLabel {
		r.credit = min(r.credit+headerBytesPerEntry, maxHeaderBytes)
	}
	return h, &tarContent{&decoder{format: "tar", from: entry}, sparse}, nil
}

var errLongHeader = fmt.Errorf("%w: the tar has an extended header of more than %d MiB; for a sparse file, use tar's default --sparse-version", ErrUnsupported, maxExtendedHeader>>20)

// readHeaders reads up to an entry's own header, or a block that is none.
func (r *tarReader) readHeaders() (headers []byte, sparse *sparseMap, err error) {
	read := func(n int64) ([]byte, error) {
		if r.credit -= n; r.credit < 0 {
			return nil, fmt.Errorf("%w: the tar has more than %d MiB of pax headers or long names in a row, or more than %d KiB for each entry",
				ErrUnsupported, maxHeaderBytes>>20, headerBytesPerEntry>>10)
		}
		at := len(headers)
		headers = append(headers, make([]byte, n)...)
		_, err := io.ReadFull(r, headers[at:])
		if at > 0 {
			err = unexpectedEOF(err)
		}
		return headers[at:], err
	}
	for {
		block, err := read(tarBlock)
		if err != nil || !hasTarChecksum(block) {
			return headers, nil, err
		}
		kind, size := block[tarTypeAt], parseTarNumber(block[tarSizeAt:][:12])
		switch kind {
		case tar.TypeGNUSparse:
			if hasMagic(block, tarMagicAt, gnuTarMagic) {
				sparse, err = readGNUSparseMap(block, r)
			}
			return headers, sparse, err
		case tar.TypeXHeader, tar.TypeXGlobalHeader, tar.TypeGNULongName, tar.TypeGNULongLink:
		default:
			return headers, nil, nil
		}
		if size < 0 {
			return nil, nil, tar.ErrHeader
		} else if size > maxExtendedHeader {
			return nil, nil, errLongHeader
		}
		body, err := read(size + -size&(tarBlock-1))
		if err != nil || kind == tar.TypeXGlobalHeader {
			return headers, nil, err
		}
		if kind == tar.TypeXHeader {
			hidePAXSparse(body)
		}
	}
}
