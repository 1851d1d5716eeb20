package link

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"
)

// tape is a connection that gives back what was written to it.
type tape struct {
	net.Conn
	bytes.Buffer
}

func (t *tape) Read(p []byte) (int, error)  { return t.Buffer.Read(p) }
func (t *tape) Write(p []byte) (int, error) { return t.Buffer.Write(p) }

func TestPacketsCarryAnyMixOfContentAndSpeed(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, wire := rand.New(source), &tape{}
	w := &packer{Conn: wire, slow: func() bool { return random.IntN(4) > 0 }}
	var want []byte
	for i := range 60 {
		part := make([]byte, random.IntN(1<<random.IntN(20)))
		if i%3 == 0 {
			_, _ = source.Read(part)
		}
		if n, err := w.Write(part); n != len(part) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
		}
		want = append(want, part...)
	}
	if wire.Len() >= len(want) {
		t.Errorf("%d bytes took %d", len(want), wire.Len())
	}
	if got, err := io.ReadAll(&unpacker{Conn: wire}); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes for %d, or others: %v", len(got), len(want), err)
	}
}

func TestAPacketCannotTakeAnyAmountOfMemory(t *testing.T) {
	bomb := encoder().EncodeAll(make([]byte, 16<<20), nil)
	for name, packet := range map[string][]byte{
		"long":     {0x7f, 0xff, 0xff, 0xff},
		"swelling": append([]byte{0x80, 0, byte(len(bomb) >> 8), byte(len(bomb))}, bomb...),
	} {
		wire := &tape{}
		_, _ = wire.Write(packet)
		if got, err := io.ReadAll(&unpacker{Conn: wire}); err == nil {
			t.Errorf("%s: got %d bytes and no error", name, len(got))
		}
	}
}

func TestAGaugeFollowsTheLink(t *testing.T) {
	var g gauge
	for _, step := range []struct {
		megabits time.Duration
		slow     bool
	}{{10_000, false}, {100, true}, {1000, false}, {1, true}} {
		for range 1000 {
			g.note(64<<10, 8*(64<<10)*time.Microsecond/step.megabits)
		}
		if g.slow.Load() != step.slow {
			t.Errorf("at %d Mbit/s, slow is %t", step.megabits, !step.slow)
		}
	}
}
