package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"muster/core/check"
)

func TestADiffOfManyChangesShowsOnlyThem(t *testing.T) {
	var code strings.Builder
	for line := range 5000 {
		fmt.Fprintf(&code, "line %d\n}\n", line)
	}
	diff := Change{Before: State{Content: []byte(code.String())}, After: State{Content: []byte(strings.ReplaceAll(code.String(), "8\n", "x\n"))}}.Diff()
	check.Equal(t, "lines added and removed", fmt.Sprint(strings.Count(diff, "\n+"), strings.Count(diff, "\n-")), "500 500")
}

func TestARefinedEditGivesTheSameText(t *testing.T) {
	text := rapid.StringMatching(`([a-m]?\n){0,30}[a-c]?`)
	check.Property(t, 500, func(t *rapid.T) {
		old, updated := text.Draw(t, "old"), text.Draw(t, "new")
		const lead = "kept\n"
		got, err := udiff.Apply(lead+old, refine(lead+old, udiff.Edit{Start: len(lead), End: len(lead + old), New: updated}))
		if err != nil || got != lead+updated {
			t.Fatalf("it gives %q (%v)", got, err)
		}
	})
}
