package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// File is an entry of an image. Root owns it, and its parent directories are implied.
type File struct {
	// Path is absolute.
	Path string
	Mode fs.FileMode
	// Data is a file's content, or a link's target.
	Data []byte
	// Source is where on this host the content came from, if it did.
	Source string
}

// Text is a file that anyone may read.
func Text(path, content string) File {
	return File{Path: path, Mode: 0o644, Data: []byte(content)}
}

// Dir is a directory.
func Dir(path string, mode fs.FileMode) File {
	return File{Path: path, Mode: fs.ModeDir | mode}
}

// Symlink is a link to target.
func Symlink(path, target string) File {
	return File{Path: path, Mode: fs.ModeSymlink | 0o777, Data: []byte(target)}
}

// Copy reads a file of this host, following links.
func Copy(path, source string, mode fs.FileMode) (File, error) {
	data, err := os.ReadFile(source)
	return File{Path: path, Mode: mode, Data: data, Source: source}, err
}

// tree adds the parent directories and sorts each before its content.
// A file may be given twice, as programs share libraries.
func tree(files []File) ([]File, error) {
	byPath := map[string]File{}
	for _, file := range files {
		if !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path || file.Path == "/" {
			return nil, fmt.Errorf("%q is not a clean absolute path below /", file.Path)
		}
		if other, ok := byPath[file.Path]; ok && (other.Mode != file.Mode || !bytes.Equal(other.Data, file.Data)) {
			return nil, fmt.Errorf("two different files have the path %s", file.Path)
		}
		byPath[file.Path] = file
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "/"; dir = path.Dir(dir) {
			if parent, ok := byPath[dir]; !ok {
				byPath[dir] = Dir(dir, 0o755)
			} else if !parent.Mode.IsDir() {
				return nil, fmt.Errorf("%s is below %s, which is not a directory", file.Path, dir)
			}
		}
	}
	var sorted []File
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		sorted = append(sorted, byPath[name])
	}
	return sorted, nil
}

func writeLayer(layer *bytes.Buffer, files []File) error {
	files, err := tree(files)
	if err != nil {
		return err
	}
	// Growing by steps would copy the binaries several times over.
	const headerRoom = 4096
	size := headerRoom
	for _, file := range files {
		size += headerRoom + len(file.Data)
	}
	layer.Grow(size)

	archive := tar.NewWriter(layer)
	for _, file := range files {
		if err := writeEntry(archive, file); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return archive.Close()
}

func writeEntry(archive *tar.Writer, file File) error {
	header := &tar.Header{Name: file.Path[1:], Mode: int64(file.Mode.Perm()), ModTime: epoch}
	if file.Mode&fs.ModeSticky != 0 {
		header.Mode |= 0o1000
	}
	switch file.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(file.Data)
	default:
		header.Typeflag, header.Size = tar.TypeReg, int64(len(file.Data))
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(file.Data[:header.Size])
	return err
}

// WriteLayer writes the image's files alone, as a tar stream.
func (im Image) WriteLayer(w io.Writer) error {
	var layer bytes.Buffer
	if err := writeLayer(&layer, im.Files); err != nil {
		return err
	}
	_, err := layer.WriteTo(w)
	return err
}
