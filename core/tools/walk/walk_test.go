package walk

import (
	"fmt"
	"io/fs"
	"testing"

	"muster/core/check"
)

func TestAVisitorThatPanicsFailsOnlyTheWalk(t *testing.T) {
	// The root's files are visited by the caller's goroutine, and a folder's by another.
	for _, file := range []string{"file", "folder/file"} {
		root := check.Dir(t)
		check.Write(t, root, file, "")
		_, err := Walk(t.Context(), root, Visitor{Hides: func(string) bool { return false }, File: func(string, fs.DirEntry) { panic("broken") }})
		check.Contains(t, fmt.Sprint(err), "the search crashed in walk_test.go:", "broken")
	}
}
