package files

import (
	"fmt"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff renders the change as a unified diff.
func (c Change) Diff() string {
	if IsBinary(c.Before.Content) || IsBinary(c.After.Content) {
		return fmt.Sprintf("Binary file, %d bytes before and %d after\n", len(c.Before.Content), len(c.After.Content))
	}
	before := string(c.Before.Content)
	var edits []udiff.Edit
	for _, edit := range udiff.Lines(before, string(c.After.Content)) {
		edits = append(edits, refine(before, edit)...)
	}
	diff, _ := udiff.ToUnified("before", "after", before, edits, udiff.DefaultContextLines) // the edits are in order
	return strings.ToValidUTF8(strings.TrimPrefix(diff, "--- before\n+++ after\n"), "\uFFFD")
}

// refine splits an edit at the lines that it keeps. After some 50 changes the library gives up,
// and calls all the rest one change.
func refine(text string, edit udiff.Edit) (edits []udiff.Edit) {
	old := text[edit.Start:edit.End]
	var from place
	for _, kept := range append(keptLines(old, edit.New), place{len(old), len(edit.New), 0}) {
		if removed, added := old[from.old:kept.old], edit.New[from.new:kept.new]; removed != added {
			for _, part := range udiff.Lines(removed, added) {
				edits = append(edits, udiff.Edit{Start: edit.Start + from.old + part.Start, End: edit.Start + from.old + part.End, New: part.New})
			}
		}
		from = place{old: kept.old + kept.length, new: kept.new + kept.length}
	}
	return edits
}

// place is where a line starts in two texts.
type place struct{ old, new, length int }

// keptLines returns the most lines that are once in the new text, and in the same order in the old one.
func keptLines(old, updated string) []place {
	const several = -1
	starts, offset := map[string]int{}, 0
	for line := range strings.Lines(updated) {
		if _, seen := starts[line]; seen {
			starts[line] = several
		} else {
			starts[line] = offset
		}
		offset += len(line)
	}
	// ends has, for each length, the ascending run of that length which ends earliest.
	type run struct {
		last   place
		before *run
	}
	ends, offset := []*run{nil}, 0
	for line := range strings.Lines(old) {
		if start, found := starts[line]; found && start != several {
			length := 1 + sort.Search(len(ends)-1, func(i int) bool { return ends[i+1].last.new >= start })
			if length == len(ends) {
				ends = append(ends, nil)
			}
			ends[length] = &run{place{offset, start, len(line)}, ends[length-1]}
		}
		offset += len(line)
	}
	kept := make([]place, len(ends)-1)
	for i, r := len(kept)-1, ends[len(ends)-1]; r != nil; i, r = i-1, r.before {
		kept[i] = r.last
	}
	return kept
}
