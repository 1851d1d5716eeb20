package replica

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestVerifyFindsEachFault(t *testing.T) {
	for name, spoil := range map[string]func(file string) error{
		"missing":       os.Remove,
		"wrong content": func(file string) error { return os.WriteFile(file, make([]byte, 8), 0o644) },
		"left over":     func(file string) error { return os.WriteFile(file+".tmp", nil, 0o644) },
	} {
		source := &tree{dir: t.TempDir(), files: 150, size: 8}
		if err := source.create(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := source.verify(t.Context(), source.dir); err != nil {
			t.Fatal(err)
		}
		if err := spoil(filepath.Join(source.dir, source.name(149))); err != nil {
			t.Fatal(err)
		}
		if source.verify(t.Context(), source.dir) == nil {
			t.Errorf("%s: the copy passed", name)
		}
	}
}

func TestVerifyFindsAStaleDatabase(t *testing.T) {
	source := &database{dir: t.TempDir(), edits: make([]uint8, 100), random: rand.New(rand.NewPCG(1, 1))}
	stale := t.TempDir()
	if err := errors.Join(source.create(t.Context()), os.CopyFS(stale, os.DirFS(source.dir)), source.change(1), source.verify(t.Context(), source.dir)); err != nil {
		t.Fatal(err)
	}
	if source.verify(t.Context(), stale) == nil {
		t.Error("a copy from before the change passed")
	}
}

// A busy machine can only make the link slower.
func TestTheLinkIsSlowAndCountsBothWays(t *testing.T) {
	const size = 1 << 20
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = echo.Close() }()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}
	}()
	slow, err := newLink(t.Context(), echo.Addr().String)
	if err != nil {
		t.Fatal(err)
	}
	defer slow.close()
	began := time.Now()
	conn, err := net.Dial("tcp", slow.address())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	go func() { _, _ = conn.Write(make([]byte, size)) }()
	_, err = io.ReadFull(conn, make([]byte, size))
	if took, least := time.Since(began), 2*roundTrip+timeFor(size); err != nil || took < least || slow.bytes.Load() != 2*size {
		t.Errorf("it counted %d bytes in %s, want %d in at least %s: %v", slow.bytes.Load(), took, 2*size, least, err)
	}
}

func TestPercentile(t *testing.T) {
	var lags Lags
	for i := range 1000 {
		lags = append(lags, time.Duration(i+1))
	}
	for p, want := range map[int]time.Duration{50: 500, 99: 990, 100: 1000} {
		if got := lags.Percentile(p); got != want {
			t.Errorf("p%d is %d, want %d", p, got, want)
		}
	}
}

func TestStatCountsChildren(t *testing.T) {
	got := parseStat([]byte("7 (a) b) S 1 7 7 0 -1 0 9 9 9 9 1 20 300 4000 20 0 1 0 55 999 12 0\n"))
	if want := (usage{cpu: 43210 * time.Millisecond, mapped: 999, resident: 12 * int64(os.Getpagesize())}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The source stands for its own copy, which has each change as soon as it is made.
func TestEveryChangeIsTimed(t *testing.T) {
	source := &tree{dir: t.TempDir(), files: 150, size: 8, edits: map[int]int{}}
	if err := source.create(t.Context()); err != nil {
		t.Fatal(err)
	}
	lags, err := source.measureLag(t.Context(), source.dir, 10)
	if err != nil || len(lags) != 10 || len(source.edits) != 10 {
		t.Fatalf("timed %d of %d changes: %v", len(lags), len(source.edits), err)
	}
	if err := source.verify(t.Context(), source.dir); err != nil {
		t.Error(err)
	}
}
