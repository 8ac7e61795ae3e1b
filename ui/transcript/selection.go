package transcript

import (
	"cmp"
	"math"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"muster/ui/look"
)

// position is a place between two characters: offset counts the bytes of a line's text.
type position struct{ item, line, offset int }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.item, q.item), cmp.Compare(p.line, q.line), cmp.Compare(p.offset, q.offset))
}

// selection runs from where the mouse went down to where it is.
type selection struct{ anchor, head position }

func (s selection) ordered() (from, to position) {
	if s.anchor.compare(s.head) > 0 {
		return s.head, s.anchor
	}
	return s.anchor, s.head
}

// within returns the selected bytes of a line.
func (s selection) within(item, number int, l line) (from, to int) {
	start, end := s.ordered()
	if start == end {
		return 0, 0
	}
	length := len(l.text())
	clamp := func(p position) int {
		switch (position{p.item, p.line, 0}).compare(position{item, number, 0}) {
		case -1:
			return 0
		case 1:
			return length
		}
		return min(p.offset, length)
	}
	return clamp(start), clamp(end)
}

func (l line) text() string {
	var text strings.Builder
	for _, run := range l.runs {
		if !run.gutter {
			text.WriteString(run.Text)
		}
	}
	return text.String()
}

// edges calls visit with the offset and x of each place in the line, until it returns false.
func (l line) edges(visit func(offset int, x float32) bool) {
	offset := 0
	for _, run := range l.runs {
		if run.gutter {
			continue
		}
		x, metrics := run.x, run.Metrics()
		for index, r := range run.Text {
			if !visit(offset+index, x) {
				return
			}
			x += metrics.Rune(r)
		}
		if offset += len(run.Text); !visit(offset, run.x+run.width) {
			return
		}
	}
}

func (l line) xAt(wanted int) (found float32) {
	l.edges(func(offset int, x float32) bool { found = x; return offset < wanted })
	return found
}

func (l line) offsetAt(wanted float32) (found int) {
	nearest := math.Inf(1)
	l.edges(func(offset int, x float32) bool {
		if distance := math.Abs(float64(x - wanted)); distance < nearest {
			found, nearest = offset, distance
		}
		return true
	})
	return found
}

func (v *View) positionAt(at fyne.Position) position {
	if len(v.items) == 0 {
		return position{}
	}
	item, y := min(v.top, len(v.items)-1), at.Y+v.offset
	for ; item < len(v.items)-1 && y >= v.page(item).height; item++ {
		y -= v.page(item).height
	}
	page := v.page(item)
	number := page.lineAt(y)
	if number == len(page.lines) {
		return position{item, number, 0}
	}
	return position{item, number, page.lines[number].offsetAt(at.X - v.column.X)}
}

// MouseDown implements desktop.Mouseable.
func (v *View) MouseDown(event *desktop.MouseEvent) {
	if event.Button != desktop.MouseButtonPrimary {
		return
	}
	look.Focus(v, v)
	if v.selection.head = v.positionAt(event.Position); event.Modifier&fyne.KeyModifierShift == 0 {
		v.selection.anchor = v.selection.head
	}
	v.Refresh()
}

// MouseUp implements desktop.Mouseable.
func (v *View) MouseUp(*desktop.MouseEvent) {}

// Dragged implements fyne.Draggable. Past the top or the bottom it scrolls.
func (v *View) Dragged(event *fyne.DragEvent) {
	if position, onBar := v.bar.Drag(event); onBar {
		v.jumpTo(position)
		return
	}
	inside := min(max(event.Position.Y, 0), v.Size().Height)
	v.selection.head = v.positionAt(fyne.NewPos(event.Position.X, inside))
	v.scrollBy(event.Position.Y - inside)
}

// DragEnd implements fyne.Draggable.
func (v *View) DragEnd() { v.bar.Release() }

// TypedShortcut implements fyne.Shortcutable.
func (v *View) TypedShortcut(shortcut fyne.Shortcut) {
	switch shortcut.(type) {
	case *fyne.ShortcutSelectAll:
		v.selection = selection{head: position{item: len(v.items)}}
		v.Refresh()
	case *fyne.ShortcutCopy:
		if text := v.selectedText(); text != "" {
			Copy(text)
		}
	}
}

func (v *View) selectedText() string {
	start, end := v.selection.ordered()
	var text strings.Builder
	separator := ""
	for item := start.item; item <= end.item && item < len(v.items); item++ {
		for number, line := range v.page(item).lines {
			if here := (position{item, number, 0}); here.compare(position{start.item, start.line, 0}) < 0 || here.compare(end) > 0 {
				continue
			}
			if glue := v.items[item].glue; number == 0 && glue != nil && separator != "" {
				separator = *glue
			} else if separator == "\n" && (line.gapAbove || number == 0) {
				separator = "\n\n"
			}
			from, to := v.selection.within(item, number, line)
			text.WriteString(separator + line.text()[from:to])
			if separator = "\n"; line.continued {
				separator = ""
			}
		}
	}
	return strings.ToValidUTF8(text.String(), "")
}
