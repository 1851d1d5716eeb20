package progress

import (
	"io"
	"strings"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// barSteps is the bar's fixed total. The real one changes with the phase, and
// mpb ends a bar for good when it reaches its total.
const barSteps = 1000

type bar struct {
	*mpb.Progress
	bar    *mpb.Bar
	latest atomic.Pointer[reading]
}

func newBar(out io.Writer, colour bool) *bar {
	b := &bar{Progress: mpb.New(mpb.WithOutput(out), mpb.WithAutoRefresh(), mpb.WithRefreshRate(barInterval))}
	b.latest.Store(&reading{})
	style := mpb.BarStyle()
	if colour {
		green := func(s string) string { return "\x1b[32m" + s + "\x1b[0m" }
		style = style.FillerMeta(green).TipMeta(green)
	}
	b.bar = b.New(0, style, mpb.BarWidth(30),
		mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return strings.TrimSpace(b.latest.Load().label()) })),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return b.latest.Load().figures() })))
	b.bar.SetTotal(barSteps, false)
	return b
}

func (b *bar) show(r reading) {
	b.latest.Store(&r)
	b.bar.SetCurrent(int64(r.fraction() * barSteps))
}

func (b *bar) finish(r reading) {
	b.show(r)
	// Unlike completing it, this leaves the bar of a failed transfer where it was.
	b.bar.Abort(false)
	b.Wait()
}
