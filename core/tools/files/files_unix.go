//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// The umask can only be read by setting it, so that is done before any goroutine makes files.
var newFileMode = func() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return 0o666 &^ fs.FileMode(mask)
}()

func hasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

func copyOwner(file *os.File, from fs.FileInfo) {
	stat := from.Sys().(*syscall.Stat_t)
	_ = file.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
}
