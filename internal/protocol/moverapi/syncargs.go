package moverapi

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// The subcommands that take a SenderSpec and a ReceiverSpec.
const (
	SyncCommand    = "sync"
	ReceiveCommand = "receive"
)

func (o *SyncOptions) addFlags(f *pflag.FlagSet) {
	f.BoolVar(&o.Once, "once", false, "end after one complete pass")
	f.StringVar(&o.Schedule, "schedule", "", "pass at the start and then on this `cron` schedule, in UTC (default: whenever files change)")
	f.BoolVar(&o.Suspend, "suspend", false, "allow no pass")
	f.StringArrayVar(&o.Exclude, "exclude", nil, "rsync `pattern` of files to neither copy nor delete; may be repeated")
	o.BandwidthLimit = 0
	f.Var((*sizeValue)(&o.BandwidthLimit), "bandwidth-limit", "most bytes to transfer per second, such as 100Mi")
	f.DurationVar(&o.GiveUpAfter, "give-up-after", 0, "end once a failure has lasted this long (default "+DefaultGiveUpAfter.String()+")")
	f.StringVar(&o.TLSDir, "tls-dir", "", "`directory` with tls.crt, tls.key and ca.crt")
	f.StringVar(&o.StatusAddress, "status-address", "", "`host:port` on which to serve status")
	f.StringVar(&o.ManagerCert, "manager-cert", "", "`PEM` certificate of the client that may read status")
	f.StringVar(&o.ResultFile, "result-file", "", "`file` that receives the result as JSON")
}

func (d *Deletion) addFlags(f *pflag.FlagSet) {
	f.BoolVar(&d.Mirror, "delete", false, "delete what the source no longer has (default: move it to the target's trash)")
	f.BoolVar(&d.Retain, "retain", false, "leave in place what the source no longer has")
	f.DurationVar(&d.KeepDeleted, "keep-deleted", 0, "how long the trash keeps a file, unless the target needs the room (default "+DefaultKeepDeleted.String()+")")
	f.StringVar(&d.MaxDelete, "max-delete", "", "most files to lose in an hour: a `count` or a percentage (default "+DefaultMaxDelete+" with --delete, and otherwise no limit)")
	f.StringVar(&d.Resume, "resume", "", "a new `token` lets the deletions that tripped a guard go ahead")
}

func (p *OwnerPolicy) addFlag(f *pflag.FlagSet) {
	f.StringVar((*string)(p), "owners", "", "`mine` accepts a copy that belongs to the receiver's user; strict also checks the target's root (default: fail if a file's owner could not use its copy)")
}

// AddFlags binds every field but Dir and Target to a flag, and resets those fields.
func (s *SenderSpec) AddFlags(f *pflag.FlagSet) {
	s.Deletion.addFlags(f)
	s.Owners.addFlag(f)
	s.addFlags(f)
	f.StringVar(&s.ServerName, "server-name", "", "`name` in the receiver's certificate, also sent by SNI (default: the address's host)")
	f.StringVar(&s.SourceID, "source-id", "", "`id` of the source volume; the receiver takes a change for a swapped source")
	s.SnapshotTime = time.Time{}
	f.Var((*timeValue)(&s.SnapshotTime), "snapshot-time", "with --once, SRC is a snapshot that was taken at this `time`, such as 2026-05-04T12:00:00Z; the copy becomes that point in time")
	f.DurationVar(&s.FullPassEvery, "full-pass-every", 0, "longest wait between full passes (default "+DefaultFullPassEvery.String()+")")
	f.BoolVar(&s.Poll, "poll", false, "use frequent full passes in place of file notifications")
	f.BoolVar(&s.OnRequest, "on-request", false, "make no pass but the last one, when the receiver is asked for it")
	f.StringVar(&s.StateDir, "state-dir", "", stateDirUsage)
}

// AddFlags binds every field but Dir to a flag, and resets those fields.
func (s *ReceiverSpec) AddFlags(f *pflag.FlagSet) {
	s.Deletion.addFlags(f)
	s.Owners.addFlag(f)
	s.addFlags(f)
	f.StringVar(&s.Listen, "listen", "", "`host:port` on which to wait for the sender (default "+SyncListenAddress+")")
	f.DurationVar(&s.StallAfter, "stall-after", 0, "how long a transfer may get nowhere before it is tried again (default "+DefaultStallAfter.String()+")")
	f.StringVar(&s.ClientName, "client-name", "", "common or DNS `name` that the sender's certificate must have (default: any that the CA signed)")
	f.StringVar(&s.OnceToken, "once-token", "", "`id` of a run with --once; once it has finished, it does not run again")
	f.DurationVar(&s.AwaitBarrier, "await-barrier", 0, "with --once, wait this long after the pass for a request to pause for a snapshot")
	f.BoolVar(&s.Settle, "settle", false, "take no sender: finish a switch to a snapshot that was cut off, and say what the copy is")
	f.IntVar(&s.Turn, "turn", 0, "a new `number` says that source and target have changed places, and resets the guards")
	f.StringVar(&s.StateDir, "state-dir", "", stateDirUsage)
}

const stateDirUsage = "`directory` for the state and the journal of a target that is a block device or an image file"

// timeValue is a flag in the form of RFC 3339, also with the space that date(1) puts for the T.
type timeValue time.Time

func (*timeValue) Type() string { return "time" }

func (v *timeValue) String() string {
	if t := time.Time(*v); !t.IsZero() {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return ""
}

func (v *timeValue) Set(text string) error {
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
	if err != nil || t.Year() < 2000 || t.Year() > 2200 {
		return errors.New("want a time of these days with its zone, such as 2026-05-04T12:00:00Z")
	}
	*v = timeValue(t.UTC())
	return nil
}

// Args renders s as the arguments of stow-mover, as ImportSpec.Args does.
func (s SenderSpec) Args() []string {
	var bound SenderSpec
	flags := boundFlags(bound.AddFlags)
	bound = s
	return renderArgs(SyncCommand, flags, s.Dir, s.Target)
}

// Args renders s as the arguments of stow-mover, as ImportSpec.Args does.
func (s ReceiverSpec) Args() []string {
	var bound ReceiverSpec
	flags := boundFlags(bound.AddFlags)
	bound = s
	return renderArgs(ReceiveCommand, flags, s.Dir)
}

// ParseSenderArgs is the inverse of SenderSpec.Args. It does not validate.
func ParseSenderArgs(args []string) (SenderSpec, error) {
	var s SenderSpec
	flags := boundFlags(s.AddFlags)
	if err := flags.Parse(args); err != nil {
		return SenderSpec{}, err
	}
	if flags.NArg() != 3 || flags.Arg(0) != SyncCommand {
		return SenderSpec{}, errors.New("want sync SRC DST")
	}
	s.Dir, s.Target = flags.Arg(1), flags.Arg(2)
	return s, nil
}

// ParseReceiverArgs is the inverse of ReceiverSpec.Args. It does not validate.
func ParseReceiverArgs(args []string) (ReceiverSpec, error) {
	var s ReceiverSpec
	flags := boundFlags(s.AddFlags)
	if err := flags.Parse(args); err != nil {
		return ReceiverSpec{}, err
	}
	if flags.NArg() != 2 || flags.Arg(0) != ReceiveCommand {
		return ReceiverSpec{}, errors.New("want receive DIR")
	}
	s.Dir = flags.Arg(1)
	return s, nil
}

func boundFlags(bind func(*pflag.FlagSet)) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	bind(flags)
	return flags
}

func renderArgs(command string, flags *pflag.FlagSet, operands ...string) []string {
	args := []string{command}
	flags.VisitAll(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok {
			for _, value := range list.GetSlice() {
				args = append(args, "--"+f.Name+"="+value)
			}
		} else if value := f.Value.String(); value != f.DefValue {
			args = append(args, "--"+f.Name+"="+value)
		}
	})
	return append(append(args, "--"), operands...)
}
