package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"kubestow.io/kubestow/hack/image"
)

// packageRecords are the licence and the dpkg record of each package that a file came from.
// The record names the exact source, and vulnerability scanners read it together with os-release.
func packageRecords(files []image.File) ([]image.File, error) {
	if _, err := exec.LookPath("dpkg-query"); err != nil {
		return nil, errors.New("only Debian's kind of system tells where they are")
	}
	// Debian's copyright files refer to these for the full texts.
	texts, err := filepath.Glob("/usr/share/common-licenses/*")
	if err != nil {
		return nil, err
	}
	texts = append(texts, "/etc/os-release")

	var records []image.File
	for _, file := range files {
		owner, err := packageOf(file.Source)
		if err != nil {
			return nil, err
		}
		status, err := exec.Command("dpkg-query", "--status", owner).Output()
		if err != nil {
			return nil, fmt.Errorf("dpkg-query --status %s: %w", owner, err)
		}
		name, _, _ := strings.Cut(owner, ":")
		records = append(records, image.Text("/var/lib/dpkg/status.d/"+name, string(status)))
		texts = append(texts, "/usr/share/doc/"+name+"/copyright")
	}
	for _, text := range texts {
		file, err := image.Copy(text, text, 0o644)
		if err != nil {
			return nil, err
		}
		records = append(records, file)
	}
	return records, nil
}

// packageOf returns NAME or NAME:ARCHITECTURE.
func packageOf(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	// Where /lib is a link to /usr/lib, dpkg knows a file by only one of its names.
	out, _ := exec.Command("dpkg-query", "--search", resolved, strings.TrimPrefix(resolved, "/usr")).Output()
	for line := range strings.Lines(string(out)) {
		// A line with spaces before its colon tells of a diversion.
		if owner, _, ok := strings.Cut(line, ": "); ok && !strings.Contains(owner, " ") {
			return owner, nil
		}
	}
	return "", fmt.Errorf("no package owns %s", path)
}
