// Package proc starts and ends child processes the same way on every platform.
package proc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"muster/core/proc/locale"
)

// Command is an isolated command that ends with ctx, together with all it started.
func Command(ctx context.Context, name string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, arguments...)
	command.Cancel = func() error { KillGroup(command); return nil }
	Isolate(command)
	return command
}

// replaced holds, by name, the entries that SetOwn has replaced. An empty one was not set.
var replaced sync.Map

// SetOwn sets a variable for Muster's libraries, and not for the programs that it starts.
func SetOwn(name, value string) error {
	entry := ""
	if before, set := os.LookupEnv(name); set {
		entry = name + "=" + before
	}
	replaced.LoadOrStore(name, entry)
	return os.Setenv(name, value)
}

// Environ returns the environment that Muster was started with, less the named variables.
func Environ(without ...string) (entries []string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if before, ours := replaced.Load(name); ours {
			entry = before.(string)
		}
		if entry != "" && !slices.Contains(without, name) && (name != locale.Variable || !locale.Changed) {
			entries = append(entries, entry)
		}
	}
	return entries
}
