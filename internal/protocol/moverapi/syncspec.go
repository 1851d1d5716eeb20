package moverapi

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	// SyncPort is where a receiver listens for its sender, and SyncListenAddress says so to the receiver.
	SyncPort          = 9181
	SyncListenAddress = ":9181"

	// Keys of the kubernetes.io/tls Secret at SyncOptions.TLSDir, which also needs KeyCA.
	KeyTLSCert = "tls.crt"
	KeyTLSKey  = "tls.key"

	// DefaultFullPassEvery stands in for a FullPassEvery of zero.
	DefaultFullPassEvery = 5 * time.Minute
	// DefaultStallAfter stands in for a StallAfter of zero.
	DefaultStallAfter = 5 * time.Minute
	// DefaultGiveUpAfter stands in for a GiveUpAfter of zero.
	DefaultGiveUpAfter = 3 * time.Minute
	// DefaultKeepDeleted stands in for a KeepDeleted of zero.
	DefaultKeepDeleted = 168 * time.Hour
	// DefaultMaxDelete stands in for an empty MaxDelete under Mirror.
	DefaultMaxDelete = "10%"
	// AlwaysDeletable files an hour are allowed whatever MaxDelete is.
	AlwaysDeletable = 10

	// MaxExcludes and MaxExcludeBytes bound each side's patterns.
	MaxExcludes     = 100
	MaxExcludeBytes = 256
	// MaxTokenBytes bounds the manual token, the resume token and the source's id.
	MaxTokenBytes = 512
)

// SyncOptions are what a sender and a receiver both take.
//
// Each side has its own trigger, and a pass runs when both allow one. With
// neither Schedule nor Once the trigger is always. A claim-to-claim Sync gives
// both sides the same.
type SyncOptions struct {
	// Schedule is five cron fields or a name such as @hourly, in UTC. A pass is
	// due at the start and at each tick, and stays due until one is complete.
	Schedule string
	// Once ends the mover with a successful Result after one complete, flushed pass.
	Once bool
	// Suspend allows no pass. The mover still connects and serves its status.
	Suspend bool
	// Exclude are rsync patterns. What either side excludes is neither copied nor deleted.
	Exclude []string
	// BandwidthLimit is in bytes per second; 0 is no limit. The lower side's applies.
	BandwidthLimit int64
	// GiveUpAfter is how long passes, or a sender's connections, may keep failing
	// before the mover ends with a Result. A receiver waits for a sender forever.
	GiveUpAfter time.Duration

	// TLSDir is the mounted Secret (not by subPath), which is read again for each
	// connection. The receiver's certificate is a server's and the sender's a
	// client's, and each side's ca.crt must have signed the other's.
	TLSDir string

	// StatusAddress is where to serve SyncStatus and take requests for a pause, as host:port.
	StatusAddress string
	// ManagerCert is the PEM certificate of the only client that is served there.
	ManagerCert string
	// ResultFile receives the SyncResult: the container's termination message.
	ResultFile string
}

// SenderSpec is one run of `stow-mover sync`.
type SenderSpec struct {
	SyncOptions
	// Dir is the source. It is only read, and the sender writes nowhere else either.
	Dir string
	// Target is the receiver's host:port, or else a directory.
	Target string
	// ServerName is sent by SNI, and the receiver's certificate must have it. The default is Target's host.
	ServerName string
	// SourceID names the volume, such as by its claim's UID. To the receiver, another id is a swapped source.
	SourceID string
	// SnapshotTime says that Dir is a snapshot, and when that was taken. It needs Once. The target then goes from
	// its last complete pass to this one, and to nothing between. SourceID names the volume that the snapshot is of.
	SnapshotTime time.Time
	// FullPassEvery is the longest wait between full passes under the trigger always.
	FullPassEvery time.Duration
	// Poll does without file notifications, for a source that other machines write.
	Poll bool
	// OnRequest offers no pass. The sender stays connected for the one that a LastRequest asks of its receiver.
	OnRequest bool
	// Deletion, Owners and StateDir are only for a Target that is no address. A receiver has its own.
	Deletion Deletion
	Owners   OwnerPolicy
	StateDir string
}

// ReceiverSpec is one run of `stow-mover receive`.
type ReceiverSpec struct {
	SyncOptions
	// Dir is the target, and contains StateDir. The receiver writes nowhere else.
	Dir string
	// Listen is a host:port. The default is SyncListenAddress.
	Listen string
	// ClientName, if set, is a common or DNS name that the sender's certificate must have.
	ClientName string
	Deletion   Deletion
	// OnceToken names a run with Once. If the volume's last pass was that run's,
	// the receiver reports AlreadyDone. Put the Sync's UID in it.
	OnceToken string
	// AwaitBarrier keeps a receiver with Once running after its pass, until a
	// pause has been released unbroken or none has been asked for in this long.
	AwaitBarrier time.Duration
	// StallAfter is how long a transfer may get nowhere before its pass fails.
	StallAfter time.Duration
	Owners     OwnerPolicy
	// Settle takes no sender. The receiver finishes a switch that was cut off, frees the room of an
	// unfinished pass, flushes, and ends with what the copy is. A tripped guard stays, and does not stop it.
	Settle bool
	// Turn counts the reversals of a Sync. If it is not the one that the target has stored, the target is an older
	// state of the source: the guards start afresh, and what only the target has is deleted without counting.
	Turn int
	// StateDir is the directory for the state and the journal, if Dir is a block device or an image file.
	StateDir string
}

// Deletion is the target's policy. The zero value is Trash: the tree follows
// the source, and what leaves it is kept aside in StateDir.
type Deletion struct {
	// Mirror deletes what the source no longer has, and Retain leaves it in place. At most one is set.
	Mirror, Retain bool
	// KeepDeleted is how long the trash keeps a file, unless the target needs the room.
	KeepDeleted time.Duration
	// MaxDelete is a count, or a percentage of the target's files, for any one hour.
	// If it is empty, Mirror has DefaultMaxDelete and Trash has no limit.
	MaxDelete string
	// Resume is the value of the annotation kubestow.io/resume. A tripped guard
	// ends every run at once until this is set and differs from its value at
	// the trip. The next full pass may then delete the files that the guard had
	// counted. If it finds more than the guards allow besides, they trip again.
	Resume string
}

// DeleteLimit is a parsed MaxDelete.
type DeleteLimit struct {
	Value   int64
	Percent bool
}

// ParseMaxDelete reads "10%" or "500".
func ParseMaxDelete(text string) (DeleteLimit, error) {
	if text == "" {
		text = DefaultMaxDelete
	}
	digits, percent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseUint(digits, 10, 62)
	if err != nil || percent && value > 100 {
		return DeleteLimit{}, fmt.Errorf("maxDelete %.40q must be a count such as 500, or a whole percentage up to 100%%", text)
	}
	return DeleteLimit{Value: int64(value), Percent: percent}, nil
}

// ParseSchedule reads a SyncOptions.Schedule, and returns what gives the first tick after a time.
func ParseSchedule(text string) (next func(time.Time) time.Time, err error) {
	// The image has no time zones, and the parser panics on a zone with no fields.
	if len(text) > 256 || strings.Contains(text, "TZ=") {
		return nil, fmt.Errorf("schedule %.60q must be at most 256 bytes and name no time zone: it is in UTC", text)
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w", text, err)
	}
	if schedule.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("schedule %q names a day that never comes", text)
	}
	return func(t time.Time) time.Time { return schedule.Next(t.UTC()) }, nil
}

// IsAddress reports whether a SenderSpec.Target is a host:port. "./a:1" is a directory.
func IsAddress(target string) bool {
	_, port, err := net.SplitHostPort(target)
	if err != nil || strings.Contains(target, "/") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 64)
	return err == nil
}

// ValidateExcludes checks a SyncOptions.Exclude.
func ValidateExcludes(patterns []string) error {
	if len(patterns) > MaxExcludes {
		return fmt.Errorf("there are %d exclude patterns, and at most %d are allowed", len(patterns), MaxExcludes)
	}
	var p problems
	for _, pattern := range patterns {
		p.refuse(strings.Trim(pattern, "/") == "" || len(pattern) > MaxExcludeBytes || strings.ContainsRune(pattern, 0),
			"exclude pattern %.60q must name something, in at most %d bytes", pattern, MaxExcludeBytes)
		p.refuse(strings.Contains(pattern, "***") || strings.Contains(pattern, "[:") || strings.Contains(pattern, "//"),
			"exclude pattern %.60q cannot hold ***, // or a class such as [:alpha:]", pattern)
	}
	return errors.Join(p...)
}

type problems []error

func (p *problems) refuse(bad bool, format string, args ...any) {
	if bad {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (o SyncOptions) problems() problems {
	p := problems{ValidateExcludes(o.Exclude)}
	if o.Schedule != "" {
		_, err := ParseSchedule(o.Schedule)
		p = append(p, err)
	}
	p.refuse(o.Once && o.Schedule != "", "give --once or --schedule, not both")
	p.refuse(o.BandwidthLimit < 0 || o.GiveUpAfter < 0, "rates and timeouts cannot be negative")
	p.refuse((o.StatusAddress == "") != (o.ManagerCert == ""), "the status address and the manager's certificate go together")
	return p
}

func (d Deletion) validate() error {
	_, err := ParseMaxDelete(d.MaxDelete)
	p := problems{err}
	p.refuse(d.Mirror && d.Retain, "give --delete or --retain, not both")
	p.refuse(d.KeepDeleted < 0, "the time to keep deleted files cannot be negative")
	p.refuse(len(d.Resume) > MaxTokenBytes, "the resume token is longer than %d bytes", MaxTokenBytes)
	return errors.Join(p...)
}

const needTLS = "--tls-dir must name a directory with tls.crt, tls.key and ca.crt: there is no transfer without mutual TLS"

// Validate reports every reason why the mover would refuse s.
func (s SenderSpec) Validate() error {
	p := append(s.problems(), s.Deletion.validate(), s.Owners.validate())
	p.refuse(s.Dir == "" || s.Target == "", "the source and the target cannot be empty")
	p.refuse(s.FullPassEvery < 0, "the time between full passes cannot be negative")
	p.refuse(len(s.SourceID) > MaxTokenBytes, "the source's id is longer than %d bytes", MaxTokenBytes)
	p.refuse(!s.SnapshotTime.IsZero() && !s.Once, "--snapshot-time needs --once: a snapshot is good for one pass")
	p.refuse(s.OnRequest && (s.Once || s.Schedule != ""), "--on-request goes with neither --once nor --schedule")
	if IsAddress(s.Target) {
		p.refuse(s.StateDir != "", "the receiver keeps the state: give --state-dir to `stow-mover receive`")
		p.refuse(s.TLSDir == "", needTLS)
		p.refuse(s.Deletion != Deletion{}, "the receiver decides about deletion: give --delete, --retain, --keep-deleted, --max-delete and --resume to `stow-mover receive`")
		p.refuse(s.Owners != OwnersUsable, "the receiver decides about owners: give --owners to `stow-mover receive`")
	} else {
		p.refuse(s.TLSDir != "" || s.ServerName != "", "the target %.100q must be a host:port to be reached over TLS", s.Target)
		// Taking rsync's host:path for a directory would report a copy that never left the machine.
		first, _, _ := strings.Cut(s.Target, "/")
		p.refuse(s.TLSDir == "" && strings.Contains(first, ":"),
			"the target %.100q is not the host:port of `stow-mover receive`; for a directory of that name, write ./%.100s", s.Target, s.Target)
	}
	return errors.Join(p...)
}

// Validate reports every reason why the mover would refuse s.
func (s ReceiverSpec) Validate() error {
	p := append(s.problems(), s.Deletion.validate(), s.Owners.validate())
	p.refuse(s.Dir == "", "the directory is empty")
	p.refuse(s.TLSDir == "" && !s.Settle, needTLS)
	p.refuse(s.Listen != "" && !IsAddress(s.Listen), "the address to listen on, %.100q, must be a host:port", s.Listen)
	p.refuse(!s.Once && (s.OnceToken != "" || s.AwaitBarrier != 0), "--once-token and --await-barrier need --once")
	p.refuse(s.StallAfter != 0 && s.StallAfter < time.Second, "--stall-after must be at least 1s")
	p.refuse(s.AwaitBarrier < 0, "--await-barrier cannot be negative")
	p.refuse(len(s.OnceToken) > MaxTokenBytes, "the once token is longer than %d bytes", MaxTokenBytes)
	return errors.Join(p...)
}
