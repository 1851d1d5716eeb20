// Command make-image assembles KubeStow's image from built binaries and from
// this host's programs and CA roots. `make image` and the Dockerfile both run it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	archive := flag.String("archive", "", "Write the image to this `file`. Without it, its files go to standard output as a tar stream.")
	tag := flag.String("tag", "", "The image's `name` in the archive.")
	var in inputs
	flag.StringVar(&in.license, "license", "", "KubeStow's licence `file`.")
	flag.StringVar(&in.notices, "notices", "", "The `file` of the licences of the Go modules in the binaries.")
	flag.Parse()
	in.binaries = flag.Args()

	if err := run(in, *archive, *tag); err != nil {
		fmt.Fprintln(os.Stderr, "make-image:", err)
		os.Exit(1)
	}
}

func run(in inputs, archive, tag string) error {
	if len(in.binaries) == 0 || in.license == "" || in.notices == "" {
		return errors.New("usage: make-image -license FILE -notices FILE [-archive FILE -tag NAME] BINARY [BINARY]")
	}
	im, err := assemble(in)
	if err != nil {
		return err
	}
	if archive == "" {
		return im.WriteLayer(os.Stdout)
	}
	return im.WriteArchive(archive, tag)
}
