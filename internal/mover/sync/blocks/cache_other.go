//go:build !linux

package blocks

import "os"

func dropCache(*os.File) error { return nil }
