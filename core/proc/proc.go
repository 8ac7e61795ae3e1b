// Package proc starts and ends child processes the same way on every platform.
package proc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"muster/core/proc/locale"
)

// Command is an isolated command that ends with ctx, together with all it started.
func Command(ctx context.Context, name string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, arguments...)
	command.Cancel = func() error { KillGroup(command); return nil }
	Isolate(command)
	return command
}

// Environ returns the environment that Muster was started with, less the named variables.
func Environ(without ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(without, name) || name == locale.Variable && locale.Changed
	})
}
