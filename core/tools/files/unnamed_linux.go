package files

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createUnnamed makes a file that gets its name only from link, so that a crash before then leaves nothing.
func createUnnamed(root *os.Root, name string) (file *os.File, link func() error, err error) {
	dir, err := root.Open(filepath.Dir(name))
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	descriptor, err := unix.Openat(int(dir.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, nil, err
	}
	file, handle := os.NewFile(uintptr(descriptor), "its new copy"), fmt.Sprint("/proc/self/fd/", descriptor)
	if _, err := os.Lstat(handle); err != nil {
		_ = file.Close() // nothing was written
		return nil, nil, err
	}
	return file, func() error {
		dir, err := root.Open(filepath.Dir(name))
		if err != nil {
			return err
		}
		defer dir.Close()
		return unix.Linkat(unix.AT_FDCWD, handle, int(dir.Fd()), filepath.Base(name), unix.AT_SYMLINK_FOLLOW)
	}, nil
}
