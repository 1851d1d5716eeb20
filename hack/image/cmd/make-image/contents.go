package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kubestow.io/kubestow/hack/image"
)

const (
	// user is the one that the chart runs as.
	user       = "65532:65532"
	searchPath = "PATH=/usr/local/bin:/usr/bin"
	docDir     = "/usr/share/doc/kubestow"
	rootsPath  = "/etc/ssl/certs/ca-certificates.crt"
)

// programs are those that the mover runs.
var programs = []string{"qemu-img", "rsync", "xz", "zstd"}

type inputs struct {
	binaries         []string
	license, notices string
}

func assemble(in inputs) (image.Image, error) {
	own, err := ownFiles(in)
	if err != nil {
		return image.Image{}, err
	}
	system, err := systemFiles()
	if err != nil {
		return image.Image{}, fmt.Errorf("%w\nInstall the system's packages for that, or build the Dockerfile: docker build", err)
	}
	skeleton := []image.File{
		image.Dir("/tmp", fs.ModeSticky|0o777),
		image.Text("/etc/passwd", "root:x:0:0:root:/:/sbin/nologin\nnonroot:x:"+user+":nonroot:/tmp:/sbin/nologin\n"),
		image.Text("/etc/group", "root:x:0:\nnonroot:x:65532:\n"),
		image.Text("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
	}
	return image.Image{Files: slices.Concat(skeleton, system, own), User: user, Env: []string{searchPath}}, nil
}

func ownFiles(in inputs) ([]image.File, error) {
	license, licenseErr := image.Copy(docDir+"/LICENSE", in.license, 0o644)
	notices, noticesErr := image.Copy(docDir+"/THIRD_PARTY_NOTICES", in.notices, 0o644)
	if err := errors.Join(licenseErr, noticesErr); err != nil {
		return nil, err
	}
	files := []image.File{license, notices}
	for _, binary := range in.binaries {
		program, err := image.Program("/usr/local/bin/"+filepath.Base(binary), binary)
		if err != nil {
			return nil, err
		}
		files = append(files, program...)
	}
	return files, nil
}

// systemFiles are what comes from the host's distribution.
func systemFiles() ([]image.File, error) {
	var files []image.File
	for _, name := range programs {
		program, err := image.Program("/usr/bin/"+name, name)
		if err != nil {
			return nil, err
		}
		files = append(files, program...)
	}
	roots, err := caRoots(os.DirFS("/"))
	if err != nil {
		return nil, err
	}
	files = append(files, roots)
	records, err := packageRecords(files)
	if err != nil {
		// The image works without them.
		fmt.Fprintf(os.Stderr, "make-image: warning: the image lacks the licences of its programs, their libraries and the CA roots (%v). Build the Dockerfile for one that you hand to others.\n", err)
	}
	return append(files, records...), nil
}

// caRoots prefers Mozilla's roots to the host's bundle, which also has whatever its admin chose to trust.
func caRoots(host fs.FS) (image.File, error) {
	for _, pattern := range []string{
		"usr/share/ca-certificates/mozilla/*.crt",
		"etc/ssl/certs/ca-certificates.crt",
		"etc/pki/tls/certs/ca-bundle.crt",
		"etc/ssl/ca-bundle.pem",
	} {
		sources, err := fs.Glob(host, pattern)
		if err != nil {
			return image.File{}, err
		}
		roots := image.Text(rootsPath, "")
		for _, source := range sources {
			pem, err := fs.ReadFile(host, source)
			if err != nil {
				return image.File{}, err
			}
			roots.Data, roots.Source = append(append(roots.Data, pem...), '\n'), "/"+source
		}
		if len(sources) > 0 {
			return roots, nil
		}
	}
	return image.File{}, errors.New("this host has no CA roots")
}
