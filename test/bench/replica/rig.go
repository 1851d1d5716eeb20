// Package replica runs the sync movers and their peers as processes on one tree
// of files or one database, on loopback or over a slow link. It measures them, and checks their copies.
package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/cluster/process"
)

// A source can work out its own content again, to check a copy.
type source interface {
	root() string
	create(context.Context) error
	verify(ctx context.Context, dir string) error
}

// A Rig is a source and its copies.
type Rig struct {
	// dir takes the logs, and work all that Close deletes.
	dir, work string
	source    source
	// target is the latest copy, and seeded has those that belong to one tool, by its name.
	target   string
	seeded   map[string]string
	password string
	ports    process.Ports
	starts   int
}

// New writes a tree of files of one size under dir, if there is room for it and that many copies.
func New(ctx context.Context, dir string, files, size, copies int) (*Rig, error) {
	r, err := newRig(dir, files, size, copies)
	if err != nil {
		return nil, err
	}
	r.source = &tree{dir: filepath.Join(r.work, "source"), files: files, size: size, edits: map[int]int{}}
	return r.fill(ctx)
}

func newRig(dir string, files, size, copies int) (*Rig, error) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return nil, fmt.Errorf("the sync benchmarks need Linux with CONFIG_PROC_CHILDREN: %w", err)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := checkRoom(dir, uint64(files*(1+copies)), uint64(size)); err != nil {
		return nil, err
	}
	return &Rig{dir: dir, work: filepath.Join(dir, "work"), password: rand.Text(), seeded: map[string]string{}}, nil
}

func (r *Rig) fill(ctx context.Context) (*Rig, error) {
	if err := errors.Join(r.writeCertificates(), r.source.create(ctx)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close deletes the source and the copies.
func (r *Rig) Close() error {
	r.ports.Release()
	return os.RemoveAll(r.work)
}

func checkRoom(dir string, files, size uint64) error {
	const spare = 1 << 30
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	block := uint64(disk.Bsize)
	inodes := files + files/10 // Directories and temporary files take some too.
	// A filesystem that makes inodes on demand reports none.
	if need := files*max(size, block) + spare; disk.Bavail*block < need || disk.Files > 0 && disk.Ffree < inodes {
		return fmt.Errorf("it needs %d MiB and %d inodes free in %s", need>>20, inodes, dir)
	}
	return nil
}

func (r *Rig) writeCertificates() error {
	ca, err := peercert.NewAuthority("bench", 0)
	if err != nil {
		return err
	}
	for side, request := range map[string]peercert.Request{"sender": {Client: true}, "receiver": {Hosts: []string{"127.0.0.1"}}} {
		request.Subject.CommonName = side
		pair, err := ca.Issue(request)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(r.work, side), 0o700); err != nil {
			return err
		}
		for name, data := range map[string][]byte{moverapi.KeyTLSCert: pair.Cert, moverapi.KeyTLSKey: pair.Key, moverapi.KeyCA: ca.Cert} {
			if err := os.WriteFile(filepath.Join(r.work, side, name), data, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// Watch says how to measure a tool after its first pass. The zero value measures nothing.
type Watch struct {
	Idle    time.Duration
	Changes int
	// AmidRepair wants a full pass to run during the changes.
	AmidRepair bool
}

// A Report covers both sides of a tool, with all their children.
type Report struct {
	// FirstPass runs from the sender's start, and FirstPassCPU includes both sides' starts.
	FirstPass, FirstPassCPU time.Duration
	// IdleCores is CPU time for each second in which nothing changed, and BusyCores while the changes came.
	IdleCores, BusyCores float64
	Lags                 Lags
	PeakBytes            int64
	// LinkBytes crossed the slow link in the first pass, in either direction.
	LinkBytes int64
}

func (r Report) String() string {
	text := fmt.Sprintf("%d MiB peak; first pass in %.2f s and %.2f s of CPU", r.PeakBytes>>20, r.FirstPass.Seconds(), r.FirstPassCPU.Seconds())
	if r.LinkBytes > 0 {
		text += fmt.Sprintf(", with %d bytes on the link", r.LinkBytes)
	}
	if len(r.Lags) > 0 {
		text += fmt.Sprintf("; idle at %.2f%% of a core, busy at %.0f%%; lag p50 %d ms, p99 %d ms, most %d ms", 100*r.IdleCores, 100*r.BusyCores,
			r.Lags.Percentile(50).Milliseconds(), r.Lags.Percentile(99).Milliseconds(), r.Lags.Percentile(100).Milliseconds())
	}
	return text
}

// Copy has the tool fill an empty directory. Earlier copies stay, as deleting them would slow the filesystem.
func (r *Rig) Copy(ctx context.Context, tool Tool) (Report, error) {
	r.target = filepath.Join(r.work, "copy-"+strconv.Itoa(r.starts))
	if err := os.Mkdir(r.target, 0o755); err != nil {
		return Report{}, err
	}
	return r.Follow(ctx, tool, Watch{})
}

// Follow starts the tool on the latest copy, measures it, stops it and checks the copy.
func (r *Rig) Follow(ctx context.Context, tool Tool, watch Watch) (Report, error) {
	return r.follow(ctx, tool, watch, false)
}

func (r *Rig) follow(ctx context.Context, tool Tool, watch Watch, distant bool) (Report, error) {
	// No tool pays for what the one before it left to write.
	syscall.Sync()
	report, err := r.measure(ctx, tool, watch, distant)
	if err == nil {
		err = r.source.verify(ctx, r.target)
	}
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", tool.Name, err)
	}
	return report, nil
}

func (r *Rig) measure(ctx context.Context, tool Tool, watch Watch, distant bool) (report Report, err error) {
	port, err := r.ports.Reserve("127.0.0.1")
	if err != nil {
		return Report{}, err
	}
	direct := process.Address("127.0.0.1", port)
	slow, err := newLink(ctx, func() string { return direct })
	if err != nil {
		return Report{}, err
	}
	defer slow.close()
	via := direct
	if distant {
		via = slow.address()
	}
	r.starts++
	s := newSession(ctx, filepath.Join(r.dir, fmt.Sprintf("%02d-%s", r.starts, tool.Name)), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.work, "LC_ALL=C", "RSYNC_PASSWORD=" + r.password,
		"SRC=" + r.source.root(), "DST=" + r.target, "WORK=" + r.work, "PORT=" + strconv.Itoa(port), "VIA=" + via,
	})
	defer func() {
		var crash error
		if report.PeakBytes, crash = s.stop(); crash != nil {
			err = crash
		}
	}()
	if err := s.start("receiver", tool.receiver); err != nil {
		return Report{}, err
	}
	began := time.Now()
	if err := s.start("sender", tool.sender); err != nil {
		return Report{}, err
	}
	report.FirstPass, report.LinkBytes = time.Since(began), slow.bytes.Load()
	if err := s.wait(settle); err != nil {
		return Report{}, err
	}
	report.FirstPassCPU, began = s.sample().cpu, time.Now()
	if watch == (Watch{}) {
		return report, nil
	}
	if watch.Idle > 0 {
		if err := s.wait(watch.Idle); err != nil {
			return Report{}, err
		}
		report.IdleCores = (s.sample().cpu - report.FirstPassCPU).Seconds() / time.Since(began).Seconds()
	}
	files, ok := r.source.(*tree)
	if !ok {
		return Report{}, errors.New("only a tree has a lag")
	}
	measureLag := files.measureLag
	if watch.AmidRepair {
		measureLag = files.measureLagAmidRepair
	}
	before, began := s.sample().cpu, time.Now()
	report.Lags, err = measureLag(s.ctx, r.target, watch.Changes)
	report.BusyCores = (s.sample().cpu - before).Seconds() / time.Since(began).Seconds()
	return report, err
}
