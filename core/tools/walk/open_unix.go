//go:build unix

package walk

import (
	"io"
	"syscall"
)

// File is open for reading. It is a bare descriptor: an os.File's poller and finalizer slow a
// search of many files by a tenth.
type File struct{ fd int }

// Open opens a file that a walk has found, without blocking should it have become a pipe.
func Open(path string) (File, error) {
	fd, err := uninterrupted(func() (int, error) {
		return syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	})
	return File{fd}, err
}

func (f File) Read(into []byte) (int, error) {
	count, err := uninterrupted(func() (int, error) { return syscall.Read(f.fd, into) })
	if count == 0 && err == nil {
		err = io.EOF
	}
	return max(count, 0), err
}

// Close must be called exactly once.
func (f File) Close() error { return syscall.Close(f.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if result, err := call(); err != syscall.EINTR { //nolint:errorlint // a bare error number
			return result, err
		}
	}
}
