package blocks

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// pair is a source and a target, which are image files.
type pair struct {
	*testing.T
	source, device, dir string
	target              *Target
	// copy is what the target last reported.
	copy *moverapi.Copy
	// traffic counts both ways. The streams break once it passes cutAt, unless that is zero.
	traffic atomic.Int64
	cutAt   int64
}

func newPair(t *testing.T, source, target []byte) *pair {
	dir := t.TempDir()
	p := &pair{T: t, dir: dir, source: filepath.Join(dir, "source"), device: filepath.Join(dir, "target")}
	p.must(errors.Join(os.WriteFile(p.source, source, 0o600), os.WriteFile(p.device, target, 0o600)))
	p.restart()
	t.Cleanup(func() { p.target.Close() })
	return p
}

func (p *pair) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pair) restart() {
	p.Helper()
	if p.target != nil {
		p.target.Close()
	}
	var err error
	p.target, err = OpenTarget(p.device, p.dir, func(c *moverapi.Copy) { p.copy = c })
	p.must(err)
	p.must(p.target.Recover(p.Context(), false))
}

type counted struct {
	net.Conn
	*pair
}

func (c counted) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if total := c.traffic.Add(int64(n)); c.cutAt > 0 && total > c.cutAt {
		return 0, cmp.Or(c.Close(), io.ErrClosedPipe)
	}
	return n, err
}

func (c counted) Write(b []byte) (int, error) {
	c.traffic.Add(int64(len(b)))
	return c.Conn.Write(b)
}

func (p *pair) fetch() (Changes, error) {
	size, err := SourceSize(p.source)
	p.must(err)
	if err := p.target.Begin(p.Context(), size); err != nil {
		return Changes{}, err
	}
	p.traffic.Store(0)
	return p.target.Fetch(p.Context(), size, Streams{p.stream(size), p.stream(size)})
}

func (p *pair) stream(size int64) io.ReadWriter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	defer func() { _ = listener.Close() }()
	near, err := net.Dial("tcp", listener.Addr().String())
	p.must(err)
	p.Cleanup(func() { _ = near.Close() })
	far, err := listener.Accept()
	p.must(err)
	go func() { _ = errors.Join(Serve(far, p.source, size), far.Close()) }() // The fetch fails if this does.
	return counted{near, p}
}

func pointAt(second int64) moverapi.Copy {
	return moverapi.Copy{State: moverapi.CopyPointInTime, Time: time.Unix(second, 0)}
}

func (p *pair) pass(second int64) Changes {
	p.Helper()
	changes, err := p.fetch()
	p.must(err)
	p.must(p.target.Commit(changes, pointAt(second)))
	return changes
}

func (p *pair) has(want []byte, state moverapi.CopyState, second int64) {
	p.Helper()
	got, err := os.ReadFile(p.device)
	p.must(err)
	if want != nil && !bytes.Equal(got, want) {
		p.Fatal("the target has other bytes than it should")
	}
	if p.copy.State != state || second != 0 && p.copy.Time.Unix() != second {
		p.Fatalf("the target says %+v, want %s of second %d", p.copy, state, second)
	}
}

func noise(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

// scribble returns a version of an image with some stretches rewritten or zeroed.
func scribble(random *rand.Rand, image []byte) []byte {
	image = slices.Clone(image)
	for range 1 + random.IntN(8) {
		at := random.IntN(len(image))
		stretch := image[at:min(at+1+random.IntN(1<<random.IntN(21)), len(image))]
		if clear(stretch); random.IntN(3) > 0 {
			copy(stretch, noise(random.Uint64(), len(stretch)))
		}
	}
	return image
}

func TestEveryPassIsExactAndLeavesTheRestOfALargerTarget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, pageBytes, pageBytes + 512, chunkBytes - 1, chunkBytes, 9*chunkBytes + 5000, fanOut*chunkBytes + 1} {
		image, rest := noise(1, size), noise(2, 7000)
		p := newPair(t, image, slices.Concat(noise(3, size), rest))
		for second := int64(1); second < 5; second++ {
			p.must(os.WriteFile(p.source, image, 0o600))
			p.pass(second)
			p.restart()
			p.has(slices.Concat(image, rest), moverapi.CopyPointInTime, second)
			if found, err := p.target.digestOf(t.Context(), span(size), 0); err != nil || found != p.target.record.Digest {
				t.Fatalf("%d bytes: the digest that the pass worked out is not the device's: %v", size, err)
			}
			image = scribble(random, image)
		}
	}
}

func TestOnlyWhatChangedCrossesTheLink(t *testing.T) {
	const size = 32 << 20
	image := noise(1, size)
	p := newPair(t, image, image)
	if changes := p.pass(1); changes.Differs || p.traffic.Load() > size/10_000 {
		t.Errorf("equal images took %d bytes, and gave %+v", p.traffic.Load(), changes)
	}
	const changed = size / pageBytes / 100
	for _, number := range rand.New(rand.NewPCG(1, 1)).Perm(size / pageBytes)[:changed] {
		image[number*pageBytes]++
	}
	p.must(os.WriteFile(p.source, image, 0o600))
	if changes := p.pass(2); changes.Pages != changed || p.traffic.Load() > changed*pageBytes*13/10 {
		t.Errorf("%d changed pages took %d bytes, and gave %+v", changed, p.traffic.Load(), changes)
	}
	p.has(image, moverapi.CopyPointInTime, 2)
}

func TestZerosCostNextToNothing(t *testing.T) {
	const size = 64 << 30
	p := newPair(t, nil, nil)
	source, err := os.OpenFile(p.source, os.O_WRONLY, 0)
	p.must(err)
	_, err = source.WriteAt([]byte("end"), size-3)
	p.must(errors.Join(err, source.Close(), os.Truncate(p.device, size)))
	p.pass(1)
	got := make([]byte, 3)
	_, err = p.target.file.ReadAt(got, size-3)
	if string(got) != "end" || p.traffic.Load() > size/500_000 {
		t.Errorf("the target ends in %q after %d bytes: %v", got, p.traffic.Load(), err)
	}
}

func TestACutPassLeavesTheLastOne(t *testing.T) {
	old, next := noise(1, 4<<20), noise(2, 4<<20)
	p := newPair(t, old, make([]byte, len(old)))
	p.cutAt = 2 << 20
	if _, err := p.fetch(); err == nil {
		t.Fatal("the first pass was not cut")
	}
	p.restart()
	p.has(nil, moverapi.CopyMixed, 0)
	p.cutAt = 0
	if p.pass(1); p.traffic.Load() > 3<<20 {
		t.Errorf("the first pass began again, and took %d bytes", p.traffic.Load())
	}

	p.must(os.WriteFile(p.source, next, 0o600))
	for p.cutAt = 1; p.cutAt < 4<<20; p.cutAt *= 7 {
		if _, err := p.fetch(); failure.ReasonOf(err) != moverapi.ReasonTransferFailed {
			t.Fatalf("a cut at %d bytes gave %v", p.cutAt, err)
		}
		p.has(old, moverapi.CopyPointInTime, 1)
	}
	// A receiver that is killed with a whole journal has not decided to use it.
	p.cutAt = 0
	_, err := p.fetch()
	p.must(err)
	p.restart()
	p.has(old, moverapi.CopyPointInTime, 1)
	if _, err := os.Stat(p.target.journalPath()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the journal is still there: %v", err)
	}
}

func TestAFullJournalLeavesTheLastPass(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("NOT TESTED: this system has no /dev/full")
	}
	old := noise(1, 4<<20)
	p := newPair(t, old, old)
	p.pass(1)
	p.must(errors.Join(os.WriteFile(p.source, noise(2, len(old)), 0), os.Symlink("/dev/full", p.target.journalPath())))
	size := int64(len(old))
	if _, err := p.target.Fetch(t.Context(), size, Streams{p.stream(size), p.stream(size)}); failure.ReasonOf(err) != moverapi.ReasonNoSpace {
		t.Errorf("got %v", err)
	}
	p.has(old, moverapi.CopyPointInTime, 1)
}

func TestACutSwitchIsFinishedOrOwnedUpTo(t *testing.T) {
	old := noise(1, 4<<20)
	next := slices.Concat(old[:1<<20], noise(2, 1<<20), make([]byte, 1<<20), old[3<<20:])
	for name, c := range map[string]struct {
		meanwhile func(*pair) error
		whole     bool
	}{
		"nothing written":   {func(*pair) error { return nil }, true},
		"half written":      {func(p *pair) error { return os.WriteFile(p.device, slices.Concat(next[:3<<19], old[3<<19:]), 0) }, true},
		"another device":    {func(p *pair) error { return os.WriteFile(p.device, noise(3, len(old)), 0) }, false},
		"a smaller device":  {func(p *pair) error { return os.Truncate(p.device, 1<<20) }, false},
		"no journal":        {func(p *pair) error { return os.Remove(p.target.journalPath()) }, false},
		"half of a journal": {func(p *pair) error { return os.Truncate(p.target.journalPath(), 1<<19) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, old, old)
			p.pass(1)
			p.must(os.WriteFile(p.source, next, 0o600))
			changes, err := p.fetch()
			p.must(err)
			// The switch fails at its first write.
			p.target.Close()
			p.target.file, err = os.Open(p.device)
			p.must(err)
			if p.target.Commit(changes, pointAt(2)) == nil || p.target.Whole() {
				t.Fatal("a device that cannot be written was switched")
			}
			p.has(old, moverapi.CopySwitching, 2)
			p.must(c.meanwhile(p))
			if p.restart(); c.whole {
				p.has(next, moverapi.CopyPointInTime, 2)
			} else {
				p.has(nil, moverapi.CopyMixed, 0)
			}
		})
	}
}

func TestAWipedTargetIsNoCopyAndIsFilledAgain(t *testing.T) {
	image := noise(1, 4<<20)
	p := newPair(t, image, image)
	p.pass(1)
	p.must(os.WriteFile(p.device, make([]byte, len(image)), 0))
	p.restart()
	p.has(nil, moverapi.CopyMixed, 0)
	p.pass(2)
	p.has(image, moverapi.CopyPointInTime, 2)
}

func TestASecondReadingTellsWhetherTheSourceStoodStill(t *testing.T) {
	image := noise(1, 2<<20)
	p := newPair(t, image, slices.Concat(image[:1<<20], noise(2, 1<<20)))
	changes, err := p.fetch()
	p.must(err)
	for _, want := range []bool{true, false} {
		if got, err := changes.StoodStill(t.Context(), p.stream(int64(len(image)))); err != nil || got != want {
			t.Errorf("got %t, %v; want %t", got, err, want)
		}
		// Two chunks change places.
		p.must(os.WriteFile(p.source, slices.Concat(image[chunkBytes:2*chunkBytes], image[:chunkBytes], image[2*chunkBytes:]), 0))
	}
}

func TestGuards(t *testing.T) {
	disk, other, blank := noise(1, 2<<20), noise(2, 2<<20), make([]byte, 2<<20)
	large := bytes.Repeat(disk, 16)
	for name, c := range map[string]struct {
		source, target []byte
		same           bool
		want           moverapi.Reason
	}{
		"a blank source":             {blank, disk, true, moverapi.ReasonSourceEmpty},
		"a newly formatted source":   {slices.Concat(other[:9000], make([]byte, len(large)-9000)), large, true, moverapi.ReasonSourceEmpty},
		"half of the source trimmed": {slices.Concat(disk[:1<<20], blank[1<<20:]), disk, false, ""},
		"a stranger":                 {other, disk, false, moverapi.ReasonSourceSwapped},
		"all rewritten":              {other, disk, true, ""},
		"a blank target":             {disk, blank, false, ""},
		"both blank":                 {blank, blank, false, ""},
	} {
		changes, err := newPair(t, c.source, c.target).fetch()
		if got := cmp.Or(changes.Judge(c.same), &moverapi.Problem{}); err != nil || got.Reason != c.want {
			t.Errorf("%s: got %+v, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestAPatchOutsideTheDeviceIsRefused(t *testing.T) {
	for _, header := range []patchHeader{{Chunk: -1}, {Chunk: 2}, {Chunk: 1, Zeroed: 4}, {Chunk: 1, Written: 4}, {Written: 1, Zeroed: 1}} {
		text := (&patch{patchHeader: header, pages: zeros[:]}).appendTo(nil)
		if err := new(patch).readFrom(bytes.NewReader(text), chunkBytes+2*pageBytes); failure.ReasonOf(err) != moverapi.ReasonIncompatiblePeer {
			t.Errorf("%+v gave %v", header, err)
		}
	}
}

func TestARecordOfAnotherVersionIsAnError(t *testing.T) {
	for _, text := range []string{`{"version":2,"bytes":"many"}`, `{}`, `{"version":1,"switching":true}`, `{"vers`} {
		dir := t.TempDir()
		err := os.WriteFile(filepath.Join(dir, recordName), []byte(text), 0o600)
		if err == nil {
			_, err = loadRecord(dir)
		}
		if failure.ReasonOf(err) != moverapi.ReasonBadState {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
