package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

const (
	maxCostOfAKill = 64 * mib
	// socketBuffers bounds what the server has sent, and the mover never reads, of the response that stands by.
	socketBuffers = 40 * mib
)

// seeded follows $SEED, so that a failure can be repeated and other points tried.
func seeded(t *testing.T) *rand.Rand {
	seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
	t.Logf("SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 1))
}

func wantFile(t *testing.T, name string, object origin.Object) {
	t.Helper()
	file, err := os.Open(name)
	must(t, err)
	defer func() { _ = file.Close() }()
	source, size := object.Reader(), min(object.Size()+1, mib)
	got, want := make([]byte, size), make([]byte, size)
	for offset := 0; ; {
		n, _ := io.ReadFull(file, got)
		m, _ := io.ReadFull(source, want)
		if !bytes.Equal(got[:n], want[:m]) {
			t.Fatalf("%s differs after byte %d", name, offset)
		}
		if offset += n; n == 0 {
			return
		}
	}
}

// firstOffset is where a run took up the download, as the server saw it, or -1 if it has not.
func firstOffset(server *origin.Server, query string) int64 {
	least := int64(-1)
	for _, r := range server.Log() {
		var first, last int64
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
		isProbe := first == 0 && last < 1024
		if r.URL.RawQuery == query && !isProbe && (least < 0 || first < least) {
			least = first
		}
	}
	return least
}

func TestFiftyKills(t *testing.T) {
	const kills, size = 50, 1536*mib + 12345
	random, server, dir := seeded(t), startOrigin(t), t.TempDir()
	object := origin.Generated(1, size)
	url, checksum := server.Put("image", object), object.Checksum()
	// The last stretch is left for a run that is not killed. Gaps between the
	// points vary widely, and many are far longer than a kill may cost.
	points := make([]int64, kills)
	for i := range points {
		points[i] = random.Int64N(size - 2*(maxCostOfAKill+socketBuffers))
	}
	slices.Sort(points)

	var reached, worst int64
	for run := range kills + 1 {
		// Each run has a new signed link, which also tells its requests apart.
		query, before := fmt.Sprint("signature=", run), server.BytesServed()
		m := start(t, nil, "import", url+"?"+query, dir, "--checksum", checksum)
		if run == kills {
			m.wantExit(0)
		} else {
			from := int64(-1)
			killed := m.signalWhen(syscall.SIGKILL, func() bool {
				sent := server.BytesServed() - before
				if from < 0 && sent > 1024 {
					from = firstOffset(server, query)
				}
				return from >= 0 && from+sent >= points[run]
			})
			if _, err := os.Stat(filepath.Join(dir, "image")); !killed || err == nil {
				t.Fatalf("run %d was not killed, or published a partial file:\n%s", run, &m.output)
			}
		}
		from := firstOffset(server, query)
		if worst = max(worst, reached-from); worst > maxCostOfAKill+socketBuffers {
			t.Fatalf("kill %d came after %d bytes, and the next run began at %d", run, reached, from)
		}
		reached = from + server.BytesServed() - before
	}
	wantFile(t, filepath.Join(dir, "image"), object)
	t.Logf("the dearest kill cost %d MiB, and the mean %d MiB", worst/mib, (server.BytesServed()-size)/kills/mib)
}

// tree is a seeded set of objects. Most are at the top, where each takes a rename to publish.
func tree(random *rand.Rand, small, large int) (objects map[string]origin.Object, size int64) {
	objects = map[string]origin.Object{}
	for i := range small + large {
		name, length := fmt.Sprintf("%08x-%d", random.Uint32(), i), random.Int64N(20_000)
		if i%4 == 0 {
			name += "/nested/file"
		}
		data := make([]byte, length)
		_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8)}).Read(data)
		if objects[name] = origin.Bytes(data); i >= small {
			objects[name] = origin.Generated(uint64(i), random.Int64N(100*mib))
		}
		size += objects[name].Size()
	}
	return objects, size
}

func wantTree(t *testing.T, dir string, objects map[string]origin.Object) {
	t.Helper()
	files := 0
	must(t, filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == moverapi.StateDir {
			return fs.SkipDir
		} else if err == nil && !d.IsDir() {
			files++
		}
		return err
	}))
	if files != len(objects) {
		t.Errorf("found %d files, want %d", files, len(objects))
	}
	for name, object := range objects {
		wantFile(t, filepath.Join(dir, name), object)
	}
}

// killWhilePublishing kills runs soon after they have begun to publish, until one ends by itself.
func killWhilePublishing(t *testing.T, random *rand.Rand, dir string, args []string) {
	t.Helper()
	for kills := 0; ; kills++ {
		var due time.Time
		killed := start(t, nil, args...).signalWhen(syscall.SIGKILL, func() bool {
			if due.IsZero() && journalHas(dir, []byte(`"publish"`)) {
				due = time.Now().Add(time.Duration(random.IntN(1+kills*10)) * time.Millisecond)
			}
			return !due.IsZero() && time.Now().After(due)
		})
		if !killed {
			t.Logf("%d kills while publishing", kills)
			return
		}
	}
}

func TestKillsOfAPrefix(t *testing.T) {
	const kills = 10
	random, server, dir := seeded(t), startOrigin(t), t.TempDir()
	objects, size := tree(random, 2000, 10)
	for name, object := range objects {
		server.Put("set/"+name, object)
	}
	args := []string{"import", "s3://bucket/set/", dir, "--s3-endpoint", server.URL}
	for range kills {
		point := server.BytesServed() + random.Int64N(size/4)
		start(t, nil, args...).signalWhen(syscall.SIGKILL, func() bool { return server.BytesServed() >= point })
	}
	killWhilePublishing(t, random, dir, args)
	wantTree(t, dir, objects)
	if again := server.BytesServed() - size; again > kills*maxCostOfAKill {
		t.Errorf("%d kills cost %d MiB", kills, again/mib)
	}
}

func TestKillsOfAnArchive(t *testing.T) {
	random, server, dir := seeded(t), startOrigin(t), t.TempDir()
	objects, _ := tree(random, 1000, 0)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, object := range objects {
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: object.Size()}))
		_, err := io.Copy(w, object.Reader())
		must(t, err)
	}
	must(t, w.Close())
	// With one connection no response stands by, so the server's count is exact.
	args := []string{"import", server.Put("set.tar", origin.Bytes(archive.Bytes())), dir, "--unpack", "auto", "--connections", "1"}
	start(t, nil, args...).signalWhen(syscall.SIGKILL, func() bool {
		unpacked, _ := filepath.Glob(filepath.Join(dir, moverapi.StateDir, "work-*", "output", "*"))
		return len(unpacked) > 0
	})
	killWhilePublishing(t, random, dir, args)
	wantTree(t, dir, objects)
	if again := server.BytesServed() - int64(archive.Len()); again > mib {
		t.Errorf("%d bytes were fetched again", again)
	}
}
