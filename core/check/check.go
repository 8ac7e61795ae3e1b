// Package check holds the few assertions that tests in every package use.
package check

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports a difference and goes on.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Contains reports each part that the text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// Dir returns a temporary folder by its real path, as projects are named.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	OK(t, err)
	return dir
}

// Write makes a file and the folders that it is in.
func Write(t testing.TB, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content, or "<none>".
func Read(dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return "<none>"
	}
	return string(content)
}

// Property checks a property on so many cases, the same ones in every run.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	OK(t, flag.Set("rapid.seed", "1"))
	OK(t, flag.Set("rapid.checks", strconv.Itoa(cases)))
	OK(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}
