package proc

import (
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Isolate gives a command a process group of its own and no console window.
func Isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// KillGroup ends a running command and all it started, and reports whether any of it was left.
func KillGroup(command *exec.Cmd) bool {
	// Windows finds children through their parent, and reuses the id of one that has ended.
	if command.Process.WithHandle(func(uintptr) {}) != nil {
		return false
	}
	kill := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid))
	Isolate(kill)
	return kill.Run() == nil
}

// Start starts an isolated command. The caller must call end, which is KillGroup.
func Start(command *exec.Cmd) (end func(), err error) {
	return func() { KillGroup(command) }, command.Start()
}
