package proc

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// endWithParent covers the exit that runs no clean-up: Muster being killed.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }

// killSession reaches those that left for a group of their own, as timeout and job control do.
func killSession(session int) (left bool) {
	entries, _ := os.ReadDir("/proc") // without it, the first group is all that can be found
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if its, _ := unix.Getsid(id); its == session {
			if group, err := unix.Getpgid(id); err == nil && group > 1 {
				left = unix.Kill(-group, unix.SIGKILL) == nil || left
			}
		}
	}
	return left
}
