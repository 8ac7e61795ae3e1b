//go:build !linux && !darwin

package permit

// wrap has nothing to confine a command with here, so commands ask.
func wrap(layout, []string) []string { return nil }
