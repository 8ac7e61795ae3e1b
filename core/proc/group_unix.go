//go:build unix

package proc

import (
	"fmt"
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
	left := syscall.Kill(-command.Process.Pid, syscall.SIGKILL) == nil
	return killSession(command.Process.Pid) || left
}

// guardScript is told a session's id, and kills all in it if its input ends without another word.
// The loop is killSession, and finds nothing where there is no /proc.
const guardScript = `read -r session || exit; read -r _ && exit
kill -9 "-$session"
for file in /proc/[0-9]*/stat; do
	read -r line <"$file" && set -- ${line##*) } && [ "$4" = "$session" ] && kill -9 "-$3"
done`

// Start starts an isolated command that cannot outlive Muster, however that ends: a small shell
// waits beside it on a pipe that the system then closes. The caller must call end, which is KillGroup.
func Start(command *exec.Cmd) (end func(), err error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Dir, guard.Env, guard.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	orders, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, err
	}
	dismiss := func() {
		_ = orders.Close() // nothing is buffered
		_ = guard.Wait()   // it has nothing to report
	}
	if err := command.Start(); err != nil {
		dismiss()
		return nil, err
	}
	fmt.Fprintln(orders, command.Process.Pid)
	return func() {
		KillGroup(command)
		fmt.Fprintln(orders, "done")
		dismiss()
	}, nil
}
