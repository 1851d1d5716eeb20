package unpack

// The driver for vhdx opens no other file, so there is nothing to check before it runs.
var formatVHDX = &format{
	name:     "vhdx",
	suffixes: []string{".vhdx", ".avhdx"},
	detect:   startsWith("vhdxfile"),
	image: qemuDriver{name: "vhdx", unsupported: "needs a parent, or has sectors of 4 KiB"}.
		format(func([]byte) (int64, error) { return 0, nil }),
}
