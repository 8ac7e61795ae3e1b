// Package proc starts and ends child processes the same way on every platform.
package proc

import (
	"os"
	"slices"
	"strings"

	"muster/core/proc/locale"
)

// Environ returns the environment that Muster was started with, less the named variables.
func Environ(without ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(without, name) || name == locale.Variable && locale.Changed
	})
}
