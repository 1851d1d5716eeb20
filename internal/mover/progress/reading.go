package progress

import (
	"fmt"
	"time"
)

// rateWindow is how far back the rate looks.
const rateWindow = 5 * time.Second

// A reading is a snapshot with its recent rate.
type reading struct {
	Snapshot
	bytesPerSecond float64
	hasRate        bool
}

type sample struct {
	at    time.Time
	bytes int64
}

// A meter turns snapshots into readings.
type meter struct {
	phase   string
	samples []sample
}

func (m *meter) read(now time.Time, s Snapshot) reading {
	if n := len(m.samples); s.Phase != m.phase || n > 0 && s.Bytes < m.samples[n-1].bytes {
		m.phase, m.samples = s.Phase, nil
	}
	m.samples = append(m.samples, sample{now, s.Bytes})
	for len(m.samples) > 2 && now.Sub(m.samples[1].at) >= rateWindow {
		m.samples = m.samples[1:]
	}
	r := reading{Snapshot: s}
	if first := m.samples[0]; now.After(first.at) {
		r.bytesPerSecond, r.hasRate = float64(s.Bytes-first.bytes)/now.Sub(first.at).Seconds(), true
	}
	return r
}

func (r reading) fraction() float64 {
	if r.TotalBytes <= 0 {
		return 0
	}
	return min(1, float64(r.Bytes)/float64(r.TotalBytes))
}

func (r reading) label() string {
	if r.Phase == "" {
		return ""
	}
	return r.Phase + ": "
}

func (r reading) figures() string {
	text := formatBytes(float64(r.Bytes))
	if r.TotalBytes > 0 {
		text += fmt.Sprintf(" of %s (%d%%)", formatBytes(float64(r.TotalBytes)), int(r.fraction()*100))
	}
	switch {
	case r.TotalObjects > 1:
		text += fmt.Sprintf(", %d of %d objects", r.Objects, r.TotalObjects)
	case r.Objects > 1:
		text += fmt.Sprintf(", %d objects", r.Objects)
	}
	if !r.hasRate {
		return text
	}
	text += ", " + formatBytes(r.bytesPerSecond) + "/s"
	// A longer estimate says nothing, and may not fit a Duration.
	const longest = 1000 * time.Hour
	if left := float64(r.TotalBytes-r.Bytes) / r.bytesPerSecond; left >= 1 && left < longest.Seconds() {
		text += fmt.Sprintf(", %s left", time.Duration(left)*time.Second)
	}
	return text
}

func formatBytes(n float64) string {
	if n < 1024 {
		return fmt.Sprintf("%.0f B", n)
	}
	units := "KMGTPE"
	for n /= 1024; n >= 1024; n /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", n, units[0])
}
