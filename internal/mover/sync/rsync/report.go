package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const maxLineBytes = 8 << 10

// Report is how a transfer went.
type Report struct {
	// Reason is empty if everything that did not change meanwhile was copied. Message is then empty too.
	Reason  moverapi.Reason
	Message string
	// Changed counts the complaints about files that vanished or changed meanwhile, such as Example.
	Changed int
	Example string
}

// output sorts rsync's complaints as they come. Its exit status alone does not
// tell an unreadable file from one that was truncated while it was read.
type output struct {
	// line is the start of one that has not ended yet.
	line []byte
	// Each is the first line of its kind.
	first, full, source, target, unverified, other, example string
	changed, harmless                                       int
}

func (o *output) Write(p []byte) (int, error) {
	for _, c := range p {
		if c == '\n' {
			o.sort(string(o.line))
			o.line = o.line[:0]
		} else if len(o.line) < maxLineBytes {
			o.line = append(o.line, c)
		}
	}
	return len(p), nil
}

// explain adds the first complaint, if there was one, to an error.
func (o *output) explain(err error) error {
	if o.first == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, o.first)
}

// A line quotes file names, so these look only at its ends.
var (
	systemError = regexp.MustCompile(`^rsync: \[(sender|receiver|generator|Receiver)\] .*: ([^:]+) \(\d+\)$`)
	moving      = regexp.MustCompile(`^(file has vanished|directory has vanished|could not make way for|cannot delete non-empty directory)`)
	unverified  = regexp.MustCompile(`^ERROR: .* failed verification`)
	summary     = regexp.MustCompile(`^(rsync error:|rsync warning:|WARNING:|$)`)
	// A volume's root is often not the mover's own.
	onRoot = regexp.MustCompile(`(/\."|"\."|\(\.,)[^/]*: (Operation not permitted|Permission denied) \(\d+\)$`)
)

func (o *output) sort(line string) {
	keep := func(first *string) { *first = cmp.Or(*first, line) }
	keep(&o.first)
	var side, cause string
	if match := systemError.FindStringSubmatch(line); match != nil {
		side, cause = match[1], match[2]
	}
	switch {
	case summary.MatchString(line):
	case moving.MatchString(line), side == "sender" && changedUnderfoot(cause):
		o.changed++
		keep(&o.example)
	case unverified.MatchString(line):
		keep(&o.unverified)
	case side == "", cause == "Broken pipe", cause == "Connection reset by peer", cause == "No such file or directory":
		keep(&o.other)
	case side == "sender":
		keep(&o.source)
	case cause == "No space left on device", strings.HasSuffix(cause, "quota exceeded"), cause == "File too large":
		keep(&o.full)
	case onRoot.MatchString(line):
		o.harmless++
	default:
		keep(&o.target)
	}
}

func changedUnderfoot(cause string) bool {
	switch cause {
	case "No such file or directory", "Not a directory", "Is a directory", "Too many levels of symbolic links", "No data available":
		return true
	}
	return false
}

// The exit statuses of a transfer that ran to its end.
const (
	exitPartial  = 23
	exitVanished = 24
)

func (o *output) report(exit error) Report {
	status := 0
	if failed, ok := errors.AsType[*exec.ExitError](exit); ok {
		status = failed.ExitCode()
	}
	r := Report{Changed: o.changed, Example: o.example}
	explained := o.other == "" && (o.changed > 0 || o.harmless > 0 && o.unverified == "")
	switch {
	case exit == nil:
	case o.full != "":
		r.Reason, r.Message = moverapi.ReasonNoSpace, o.full
	case o.source != "":
		r.Reason, r.Message = moverapi.ReasonSourceUnreadable, o.source
	case o.target != "":
		r.Reason, r.Message = moverapi.ReasonTargetUnwritable, o.target
	case status == exitVanished, status == exitPartial && explained:
	default:
		r.Reason, r.Message = moverapi.ReasonTransferFailed, "rsync ended with "+exit.Error()+": "+cmp.Or(o.other, o.unverified, o.first)
	}
	return r
}
