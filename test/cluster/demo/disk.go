package demo

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const mebibyte = 1 << 20

// writeFile writes real blocks, of bytes that no filesystem can compress away.
func writeFile(path string, mebibytes int) error {
	block := make([]byte, mebibyte)
	_, _ = rand.Read(block) // It cannot fail.
	f, err := os.Create(filepath.Clean(path))
	if err != nil {
		return err
	}
	for i := 0; i < mebibytes && err == nil; i++ {
		_, err = f.Write(block)
	}
	return errors.Join(err, f.Close())
}

// usedBytes adds up the files under dir, so that the demo need not take the agent's word.
func usedBytes(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
