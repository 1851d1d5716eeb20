package image

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// libraryDir matches where a loader looks without ld.so.cache, which the image does not have.
var libraryDir = regexp.MustCompile(`^(/usr)?/lib(64)?(/[^/]+-linux-[^/]+)?$`)

// Program is the executable source at path, with its loader and shared libraries.
// A source with no slash is looked up in PATH.
func Program(path, source string) ([]File, error) {
	source, err := exec.LookPath(source)
	if err != nil {
		return nil, err
	}
	program, err := Copy(path, source, 0o755)
	if err != nil {
		return nil, err
	}
	header, err := elf.NewFile(bytes.NewReader(program.Data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a Linux executable: %w", source, err)
	}
	if want, known := machines[runtime.GOARCH]; known && header.Machine != want {
		return nil, fmt.Errorf("%s is for %s, but the image is for %s", source, header.Machine, runtime.GOARCH)
	}
	files := []File{program}
	if !slices.ContainsFunc(header.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return files, nil
	}

	ldd := exec.Command("ldd", source)
	ldd.Env = []string{"LC_ALL=C"} // In particular, no LD_PRELOAD or LD_LIBRARY_PATH.
	listing, err := ldd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("ldd %s: %w: %s", source, err, listing)
	}
	libraries, err := parseLibraries(string(listing))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	for _, library := range libraries {
		file, err := Copy(library, library, 0o755)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// parseLibraries returns the paths in ldd's output.
func parseLibraries(listing string) ([]string, error) {
	var libraries []string
	for line := range strings.Lines(listing) {
		if name, _, missing := strings.Cut(line, "=> not found"); missing {
			return nil, fmt.Errorf("its library %s is not installed", strings.TrimSpace(name))
		}
		// Some systems list the loader as one path that leads to another, and both are needed.
		for field := range strings.FieldsSeq(line) {
			if !path.IsAbs(field) {
				continue
			}
			if !libraryDir.MatchString(path.Dir(field)) {
				return nil, fmt.Errorf("its library %s is outside the system's directories, so it would not load in the image", field)
			}
			libraries = append(libraries, path.Clean(field))
		}
	}
	return libraries, nil
}
