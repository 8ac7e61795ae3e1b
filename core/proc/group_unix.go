//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// Isolate gives a command a session of its own: no terminal to prompt on, and a process
// group that KillGroup can end.
func Isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	endWithParent(command.SysProcAttr)
}

// KillGroup ends an isolated command and all it started, and reports whether any of it was left.
func KillGroup(command *exec.Cmd) bool {
	return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) == nil
}
