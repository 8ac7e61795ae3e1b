package permit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// Shell returns the program and arguments that run a script.
func Shell(script string) []string { return append(slices.Clone(shell()), script) }

// posixShell is false under PowerShell, whose scripts the command rules cannot parse.
func posixShell() bool { return shell()[0] != powerShell }

const powerShell = "powershell.exe"

var shell = sync.OnceValue(func() []string {
	candidates := []string{"bash", "/bin/bash", "/bin/sh"}
	if runtime.GOOS == "windows" { // the bash on the PATH there is WSL's, which sees other paths
		candidates = []string{
			filepath.Join(os.Getenv("ProgramFiles"), `Git\bin\bash.exe`),
			filepath.Join(os.Getenv("LocalAppData"), `Programs\Git\bin\bash.exe`),
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return []string{path, "-c"}
		}
	}
	return []string{powerShell, "-NoProfile", "-NonInteractive", "-Command"}
})
