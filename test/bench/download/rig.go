// Package download runs stow-mover and its peers as processes against one
// local server, measures them, and checks what they wrote.
package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/origin"
)

const (
	accessKey = "bench"
	// gnuTime starts each tool. A child of this process would inherit its peak memory.
	gnuTime = "/usr/bin/time"
	// patience ends a tool that retries forever.
	patience = 30 * time.Minute
)

// A Rig is a server, and a directory to download into.
type Rig struct {
	server *origin.Server
	dir    string
	// caFile is empty without TLS.
	caFile string
}

// Usage is what one download cost.
type Usage struct {
	Elapsed time.Duration
	// User and System are the tool's CPU time, and Server is this process's.
	User, System, Server time.Duration
	// PeakBytes is the resident memory of the tool's processes together.
	PeakBytes int64
	Requests  int64
}

func (u Usage) String() string {
	return fmt.Sprintf("%.2f s; CPU: %.2f s user, %.2f s system, %.2f s in the server; %d requests; %d MiB peak",
		u.Elapsed.Seconds(), u.User.Seconds(), u.System.Seconds(), u.Server.Seconds(), u.Requests, u.PeakBytes>>20)
}

// The networks between a tool and the server.
var (
	// Loopback has neither TLS nor latency, and so shows what a tool costs by itself.
	Loopback = origin.Options{}
	// Distant is like a store in another region.
	Distant = origin.Options{TLS: true, RoundTrip: 30 * time.Millisecond}
)

// Start serves on a loopback address. Downloads and logs go under dir.
func Start(dir string, network origin.Options) (*Rig, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the import benchmarks need Linux")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	server, err := origin.Start(network)
	if err != nil {
		return nil, err
	}
	r := &Rig{server: server, dir: dir}
	if server.CA != nil {
		r.caFile = filepath.Join(dir, "ca.crt")
		if err := os.WriteFile(r.caFile, server.CA, 0o644); err != nil {
			server.Close()
			return nil, err
		}
	}
	return r, nil
}

// Stop ends the server.
func (r *Rig) Stop() { r.server.Close() }

// Throttle limits each connection from now on.
func (r *Rig) Throttle(bytesPerSecond int64) {
	r.server.Inject(origin.Fault{BytesPerSecond: bytesPerSecond})
}

// Measure has the tool download w into an empty directory, checks the result and deletes it.
func (r *Rig) Measure(ctx context.Context, tool Tool, w Workload) (usage Usage, err error) {
	out := filepath.Join(r.dir, "out")
	if err := errors.Join(checkRoom(r.dir, w), os.Mkdir(out, 0o755)); err != nil {
		return Usage{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	// No tool pays for what the one before it left to write.
	syscall.Sync()
	if usage, err = r.run(ctx, tool.Name, tool.command(w, out), r.environment(w, out)); err != nil {
		return Usage{}, err
	}
	return usage, w.verify(ctx, out)
}

// environment is all that a tool gets, so that no proxy, profile or real credential reaches it.
func (r *Rig) environment(w Workload, out string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "LC_ALL=C",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + accessKey, "AWS_EC2_METADATA_DISABLED=true",
		"SERVER=" + w.server, "URL=" + w.url, "KEY=" + w.key, "SHA256=" + w.sha256, "OUT=" + out,
		"IMAGE=" + w.image, "SUMS=" + w.sums, "HF_ENDPOINT=" + w.server, "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1",
		"SSL_CERT_FILE=" + r.caFile, "CURL_CA_BUNDLE=" + r.caFile, "REQUESTS_CA_BUNDLE=" + r.caFile,
	}
}

func (r *Rig) run(ctx context.Context, name string, command, env []string) (usage Usage, err error) {
	log, err := os.Create(filepath.Join(r.dir, name+".log"))
	if err != nil {
		return Usage{}, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	report := filepath.Join(r.dir, name+".time")
	cmd := exec.CommandContext(ctx, gnuTime, append([]string{"--format=%M", "--output=" + report}, command...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	requests, serverCPU, began := r.server.Requests(), process.OwnCPU(), time.Now()
	if err := cmd.Start(); err != nil {
		return Usage{}, err
	}
	stopWatching := watchMemory(cmd.Process.Pid)
	err = cmd.Wait()
	together := stopWatching()
	if err != nil {
		return Usage{}, fmt.Errorf("see %s: %w", filepath.Base(log.Name()), errors.Join(err, ctx.Err()))
	}
	usage = Usage{
		Elapsed: time.Since(began), User: cmd.ProcessState.UserTime(), System: cmd.ProcessState.SystemTime(),
		Server: process.OwnCPU() - serverCPU, Requests: r.server.Requests() - requests,
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return Usage{}, err
	}
	if _, err := fmt.Fscan(bytes.NewReader(text), &usage.PeakBytes); err != nil {
		return Usage{}, fmt.Errorf("reading %s: %w", report, err)
	}
	usage.PeakBytes = max(usage.PeakBytes<<10, together)
	return usage, nil
}

func checkRoom(dir string, w Workload) error {
	const spare = 1 << 30
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < uint64(w.Bytes+spare) {
		return fmt.Errorf("it needs %d MiB free in %s, which has %d MiB", (w.Bytes+spare)>>20, dir, free>>20)
	}
	// A filesystem that makes inodes on demand reports none.
	if disk.Files > 0 && disk.Ffree < 2*uint64(len(w.files)) {
		return fmt.Errorf("it needs %d free inodes in %s, which has %d", 2*len(w.files), dir, disk.Ffree)
	}
	return nil
}
