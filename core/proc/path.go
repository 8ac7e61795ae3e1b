package proc

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// LoginPath is Muster's own PATH together with that of the user's login shell. An app started
// from the desktop lacks what the user's profile adds.
var LoginPath = sync.OnceValue(func() string { return mergePaths(os.Getenv("PATH"), shellPath(os.Getenv("SHELL"), 3*time.Second)) })

// mergePaths puts the shell's order first, unless Muster was started with folders that the shell
// lacks: then it came from a terminal, perhaps with a virtual environment that should win.
func mergePaths(own, login string) string {
	first, second := filepath.SplitList(login), filepath.SplitList(own)
	if len(second) > 0 && !slices.Contains(first, second[0]) && !strings.HasPrefix(second[0], "/usr/") {
		first, second = second, first
	}
	for _, dir := range second {
		if !slices.Contains(first, dir) {
			first = append(first, dir)
		}
	}
	return strings.Join(first, string(filepath.ListSeparator))
}

// shellPath asks a shell for its PATH, and gives up on a profile that hangs.
func shellPath(shell string, patience time.Duration) string {
	if shell == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// Interactive too, because that is where version managers hook in. env reads the same in every shell.
	command := Command(ctx, shell, "-i", "-l", "-c", "echo; /usr/bin/env")
	command.Env, command.WaitDelay = Environ(), 200*time.Millisecond
	output, _ := command.Output() // a profile may fail and still have set the PATH
	for _, line := range slices.Backward(strings.Split(string(output), "\n")) {
		if path, found := strings.CutPrefix(line, "PATH="); found {
			return path
		}
	}
	return ""
}

// Find looks for a program on the LoginPath. If it is not there, the name is returned as it is.
func Find(name string) string {
	for _, dir := range filepath.SplitList(LoginPath()) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) && filepath.Base(name) == name {
			return path
		}
	}
	return name
}
