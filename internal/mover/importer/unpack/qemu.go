package unpack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/confined"
)

const (
	qemuMemory = 1 << 30
	// qemu-img gets qemuPatience, and as long as the disk takes at qemuSlowest bytes a second.
	qemuPatience = 10 * time.Minute
	qemuSlowest  = 1 << 20
)

var findQemuImg = installed("qemu-img")

// A qemuDriver converts with qemu-img, which is told the format and never guesses it.
type qemuDriver struct {
	name string
	// unsupported is what the driver means by a bare "Operation not supported".
	unsupported string
}

func (d qemuDriver) format(check func(head []byte) (int64, error)) *imageFormat {
	return &imageFormat{check: check, measure: d.measure, convert: d.convert}
}

// source turns off backing files, and the locks that some network filesystems lack.
func (d qemuDriver) source() string {
	return fmt.Sprintf(`json:{"driver":%q,"backing":null,"file":{"driver":"file","locking":"off","filename":%q}}`, d.name, confined.InputPath)
}

// measure goes through the image's map, because qemu-img would read as zeros what lies past the end of a file that is cut short.
func (d qemuDriver) measure(c *conversion) (size int64, err error) {
	r, w := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		ran <- d.run(c, confined.Command{Args: []string{"map", "--output=json", d.source()}, Stdout: w})
		_ = w.Close()
	}()
	size, needed, err := readMap(r)
	_, _ = io.Copy(io.Discard, r) // A pipe's reader cannot fail.
	switch runErr := <-ran; {
	case runErr != nil:
		return 0, runErr
	case err != nil:
		return 0, fmt.Errorf("reading the output of qemu-img map: %w", err)
	case needed > c.in.size:
		return 0, fmt.Errorf("%w: the %s image is cut short: it has %d bytes, and data up to byte %d", ErrBadArchive, c.archive.content, c.in.size, needed)
	}
	return size, nil
}

// readMap returns where the disk ends, and where its data ends in the image.
func readMap(r io.Reader) (size, needed int64, err error) {
	extents := json.NewDecoder(r)
	if _, err := extents.Token(); err != nil {
		return 0, 0, err
	}
	for extents.More() {
		var e struct{ Start, Length, Offset int64 }
		if err := extents.Decode(&e); err != nil {
			return 0, 0, err
		}
		if size = e.Start + e.Length; e.Offset > 0 {
			needed = max(needed, e.Offset+e.Length)
		}
	}
	return size, needed, nil
}

// convert zeroes the target itself, which then works on the same devices as for every other format.
func (d qemuDriver) convert(c *conversion) error {
	for off := int64(0); off < c.size; off += extentSpan {
		if err := errors.Join(c.ctx.Err(), c.out.Zero(off, min(extentSpan, c.size-off))); err != nil {
			return err
		}
	}
	protocol := "file"
	if _, isDevice := c.out.Capacity(); isDevice {
		protocol = "host_device"
	}
	target := fmt.Sprintf("driver=raw,file.driver=%s,file.locking=off,file.filename=%s", protocol, confined.OutputPath)
	return d.run(c, confined.Command{
		Args:   []string{"convert", "-p", "-n", "--target-is-zero", "--target-image-opts", d.source(), target},
		Stdout: qemuProgress{c.job},
		Output: c.target,
	})
}

func (d qemuDriver) run(c *conversion, command confined.Command) error {
	format := c.archive.content
	program, err := findQemuImg()
	if err != nil {
		return fmt.Errorf("%w: converting a %s image needs qemu-img, and %w; install it (on Debian: qemu-utils)", ErrUnsupported, format, err)
	}
	if c.image == nil {
		return fmt.Errorf("qemu-img needs the %s image as a file", format)
	}
	patience := qemuPatience + time.Duration(c.size/qemuSlowest)*time.Second
	ctx, cancel := context.WithTimeoutCause(c.ctx, patience, fmt.Errorf("%w: qemu-img did not get through the %s image in %s", ErrUnsupported, format, patience))
	defer cancel()
	command.Input, command.Memory = c.image, qemuMemory
	err = program.Run(ctx, command)
	if refusal, refused := errors.AsType[*confined.Refusal](err); refused {
		return d.explain(format, refusal.Message)
	}
	return err
}

// qemuSource is the source argument, which messages repeat.
var qemuSource = regexp.MustCompile(` '?json:\S*\}\}'?`)

// explain tells the faults of the disks from those of the image.
func (d qemuDriver) explain(format *format, message string) error {
	message = qemuSource.ReplaceAllString(message, " the image")
	lower := strings.ToLower(message)
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, syscall.EACCES} {
		if strings.Contains(lower, errno.Error()) {
			return fmt.Errorf("qemu-img: %w", errno)
		}
	}
	switch {
	case strings.Contains(lower, "error while writing"):
		return fmt.Errorf("%w: %s", syscall.EIO, message)
	case strings.Contains(lower, "not supported") && d.unsupported != "":
		return errNamesOthers(format.name, d.unsupported)
	}
	return fmt.Errorf("%w: the %s image is damaged, cut short or of a kind that is not read: %s", ErrBadArchive, format, message)
}

// qemuProgress reads lines such as "(12.50/100%)". One that is split between two writes is missed.
type qemuProgress struct{ *job }

var qemuPercent = regexp.MustCompile(`\(([0-9.]+)/100%\)`)

func (q qemuProgress) Write(p []byte) (int, error) {
	for _, match := range qemuPercent.FindAllSubmatch(p, -1) {
		if percent, err := strconv.ParseFloat(string(match[1]), 64); err == nil {
			q.reached(percent / 100)
		}
	}
	return len(p), nil
}
