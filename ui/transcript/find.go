package transcript

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"muster/ui/format"
)

// MaxMatches bounds the layout that a search for a common letter would take.
const MaxMatches = 500

// Find selects the next match in a direction, 1 or -1, and scrolls to it. A new text starts from
// the end that the direction leads away from. It returns the match's number, from 1, and their count.
func (v *View) Find(text string, direction int) (nth, count int) {
	from := v.selection.anchor
	if text = strings.ToLower(text); text != v.sought {
		from = position{item: format.If(direction > 0, -1, len(v.items))}
	}
	v.sought, v.selection = text, selection{}
	defer v.Refresh()
	matches := v.matches(direction)
	if len(matches) == 0 {
		return 0, 0
	}
	index, exact := slices.BinarySearchFunc(matches, from, func(match selection, at position) int { return match.anchor.compare(at) })
	if exact || direction < 0 {
		index += direction
	}
	index = (index + len(matches)) % len(matches)
	v.selection = matches[index]
	at := v.selection.anchor
	v.top, v.offset, v.following = at.item, v.page(at.item).lines[at.line].y-v.Size().Height/3, false
	return index + 1, len(matches)
}

func (v *View) matches(direction int) (all []selection) {
	// Markup may stand between two words in an item's text, so only one word can rule the item out.
	word := slices.MaxFunc(append(strings.FieldsFunc(v.sought, func(r rune) bool { return !unicode.IsLetter(r) }), ""), func(a, b string) int { return len(a) - len(b) })
	for i := 0; i < len(v.items) && len(all) < MaxMatches && v.sought != "" && v.column.W > 0; i++ {
		index := format.If(direction > 0, i, len(v.items)-1-i)
		if text := v.items[index].Text; text == "" || strings.Contains(strings.ToLower(text), word) {
			all = append(all, v.page(index).matches(index, v.sought)...)
		}
	}
	slices.SortFunc(all, func(a, b selection) int { return a.anchor.compare(b.anchor) })
	return all
}

// matches joins the lines that were wrapped, so that a match may run over their ends.
func (p *Page) matches(item int, sought string) (found []selection) {
	for first := 0; first < len(p.lines) && len(found) < MaxMatches; {
		var text strings.Builder
		var starts []int
		for continued := true; continued && first+len(starts) < len(p.lines); {
			line := p.lines[first+len(starts)]
			starts, continued = append(starts, text.Len()), line.continued
			text.WriteString(line.text())
		}
		at := func(offset int) position {
			line, _ := slices.BinarySearch(starts, offset+1)
			return position{item, first + line - 1, offset - starts[line-1]}
		}
		for _, start := range indexes(text.String(), sought) {
			found = append(found, selection{at(start), at(start + len(sought))})
		}
		first += len(starts)
	}
	return found
}

// indexes returns where a text in lower case stands in another, whatever the case there.
func indexes(text, sought string) (starts []int) {
	lower := strings.Map(func(r rune) rune {
		if small := unicode.ToLower(r); utf8.RuneLen(small) == utf8.RuneLen(r) { // the others would shift the offsets
			return small
		}
		return r
	}, text)
	for from := 0; sought != "" && len(starts) < MaxMatches; from += len(sought) {
		index := strings.Index(lower[from:], sought)
		if from += index; index < 0 {
			break
		}
		starts = append(starts, from)
	}
	return starts
}

// ScrollTo brings the first item whose key begins so to the top, and reports whether there is one.
func (v *View) ScrollTo(key string) bool {
	index := slices.IndexFunc(v.items, func(item Item) bool { return strings.HasPrefix(item.Key, key) })
	if index >= 0 {
		v.top, v.offset, v.following = index, 0, false
		v.Refresh()
	}
	return index >= 0
}
