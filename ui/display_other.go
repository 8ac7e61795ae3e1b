//go:build !linux

package ui

// A user's session on macOS or Windows always has a display.
func checkDisplay() error { return nil }
