package tools

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

const maxMatches = 100_000

// findEdits works out what replacing old by updated means for the text: at exact matches if
// there are any, else at the one run of lines that differs from old only in whitespace.
func (t text) findEdits(old, updated string, all bool) ([]udiff.Edit, error) {
	if old == "" && t.body == "" {
		return t.replace(0, 0, updated), nil
	}
	if old == "" {
		return nil, errors.New("old_text is empty. Quote the lines next to the place to change")
	}
	starts := occurrences(t.body, old, all)
	if len(starts) > maxMatches {
		return nil, fmt.Errorf("old_text matches more than %d places. Quote more, or use a command such as sed", maxMatches)
	}
	if len(starts) > 1 && !all {
		return nil, ambiguous(len(starts), func(i int) int { return strings.Count(t.body[:starts[i]], "\n") })
	}
	if len(starts) != 1 || t.startsInsideIndent(starts[0], old) {
		if edits, err := t.findLoosely(old, updated); len(starts) == 0 || len(starts) == 1 && err == nil {
			return edits, err
		}
	}
	var edits []udiff.Edit
	for _, start := range starts {
		edits = append(edits, t.replace(start, start+len(old), updated)...)
	}
	return edits, nil
}

// occurrences finds where old starts. Overlapping ones make a single edit ambiguous too.
func occurrences(body, old string, disjoint bool) []int {
	step := 1
	if disjoint {
		step = len(old)
	}
	var starts []int
	for from := 0; ; {
		index := strings.Index(body[from:], old)
		if index < 0 || len(starts) > maxMatches {
			return starts
		}
		starts = append(starts, from+index)
		from += index + step
	}
}

// startsInsideIndent is true when old matched only because it is indented too little.
func (t text) startsInsideIndent(start int, old string) bool {
	before := t.body[strings.LastIndexByte(t.body[:start], '\n')+1 : start]
	return indentOf(old) != "" && before != "" && indentOf(before) == before
}

func ambiguous(count int, lineOf func(int) int) error {
	var numbers []string
	for i := range min(count, 10) {
		numbers = append(numbers, strconv.Itoa(lineOf(i)+1))
	}
	return fmt.Errorf("old_text matches %d places, at lines %s. Quote more of the lines around the one to change, or quote it exactly and set replace_all",
		count, strings.Join(numbers, ", "))
}

func (t text) findLoosely(old, updated string) ([]udiff.Edit, error) {
	lines := splitLines(t.body)
	old, updated = dropBlankEdges(old, updated)
	wanted := splitLines(old)
	squeezedLines, squeezedWanted := squeeze(lines), squeeze(wanted)
	var matches []int
	for first := 0; len(wanted) > 0 && first+len(wanted) <= len(lines); first++ {
		if slices.Equal(squeezedLines[first:first+len(wanted)], squeezedWanted) {
			matches = append(matches, first)
		}
	}
	switch len(matches) {
	case 0:
		return nil, miss(lines, wanted)
	case 1:
	default:
		return nil, ambiguous(len(matches), func(i int) int { return matches[i] })
	}

	// Only the lines that the model changed are touched; the others keep the file's whitespace.
	first := matches[0]
	indents := indenter{quoted: wanted, real: lines[first : first+len(wanted)], quotedUnit: indentUnit(splitLines(old + updated)), realUnit: indentUnit(lines)}
	offsetOf := func(line int) int { return len(strings.Join(lines[:line], "\n")) + min(line, 1) }
	var edits []udiff.Edit
	for _, edit := range udiff.Lines(old, updated) {
		from, to := strings.Count(old[:edit.Start], "\n"), strings.Count(old[:edit.End], "\n")
		edit = udiff.Edit{Start: offsetOf(first + from), End: offsetOf(first + to), New: indents.convert(edit.New, from)}
		if edit.End > len(t.body) { // the file's last line has no ending, and keeps it that way
			edit.End, edit.New = len(t.body), strings.TrimSuffix(edit.New, "\n")
			if edit.Start > edit.End {
				edit.Start, edit.New = edit.End, "\n"+edit.New
			}
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// dropBlankEdges makes both texts whole lines, without the blank ones that pad old.
func dropBlankEdges(old, updated string) (string, string) {
	before, after := splitLines(old), splitLines(updated)
	blank := func(lines []string, i int) bool { return len(lines) > 0 && strings.TrimSpace(lines[i]) == "" }
	for blank(before, 0) {
		if before = before[1:]; blank(after, 0) {
			after = after[1:]
		}
	}
	for blank(before, len(before)-1) {
		if before = before[:len(before)-1]; blank(after, len(after)-1) {
			after = after[:len(after)-1]
		}
	}
	return strings.Join(append(before, ""), "\n"), strings.Join(append(after, ""), "\n")
}

func squeeze(lines []string) []string {
	squeezed := make([]string, len(lines))
	for i, line := range lines {
		squeezed[i] = strings.Join(strings.Fields(line), " ")
	}
	return squeezed
}

// miss shows the run of lines that shares the most words with what the model quoted.
func miss(lines, wanted []string) error {
	wordsOf := func(line string) []string {
		return strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	missing := map[string]int{}
	for _, word := range wordsOf(strings.Join(wanted, " ")) {
		missing[word]++
	}
	score, best, bestLast := 0, 0, 0
	for last, line := range lines {
		for _, word := range wordsOf(line) {
			if missing[word]--; missing[word] >= 0 {
				score += len(word)
			}
		}
		if last >= len(wanted) {
			for _, word := range wordsOf(lines[last-len(wanted)]) {
				if missing[word]++; missing[word] > 0 {
					score -= len(word)
				}
			}
		}
		if score > best {
			best, bestLast = score, last
		}
	}
	if best == 0 {
		return errors.New("old_text is not in it, nor anything like it. Read the file and quote it exactly")
	}
	const contextLines, nearestTokens = 2, 800
	nearest := page{room: nearestTokens}
	for i := max(bestLast-len(wanted)+1-contextLines, 0); i < min(bestLast+1+contextLines, len(lines)); i++ {
		nearest.add(numbered(i+1, clipLine(lines[i], lineTokens)))
	}
	return fmt.Errorf("old_text is not in it. Quote from these nearest lines, without their numbers:\n%s", nearest.String())
}
