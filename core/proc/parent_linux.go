package proc

import "syscall"

// endWithParent covers the exit that runs no clean-up: Muster being killed.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
