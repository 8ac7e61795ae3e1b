package look

import "fyne.io/fyne/v2"

// KeyList is a list with a current row, which the keyboard moves.
type KeyList struct {
	List
	keys    Keys
	focused bool
}

// Keys connects a list to the keyboard.
type Keys struct {
	// Current is -1 if there is no such row.
	Current func() int
	Move    func(row int)
	// Other gets the keys that do not move. It may be nil.
	Other func(fyne.KeyName)
}

// NewKeyList returns a list. One that follows starts at its end.
func NewKeyList(rows Rows, keys Keys, follow bool) *KeyList {
	l := &KeyList{List: List{rows: rows, follow: follow, atEnd: follow}, keys: keys}
	l.Extend(l, l.drawRows)
	return l
}

// Tapped implements fyne.Tappable.
func (l *KeyList) Tapped(event *fyne.PointEvent) {
	Focus(l, l)
	l.List.Tapped(event)
}

// Row draws the background of a row, marked if it is the current one and has the keyboard.
func (l *KeyList) Row(p *Painter, box Box, current bool, onTap func()) {
	if p.Choice(box, current, onTap); current && l.focused {
		p.Fill(Box{X: box.X, Y: box.Y + 4, W: 2, H: box.H - 8}, Accent, 1)
	}
}

// TypedKey implements fyne.Focusable.
func (l *KeyList) TypedKey(event *fyne.KeyEvent) {
	count := l.rows.Count()
	if count == 0 || event.Name == fyne.KeyEscape {
		PassOn(l, event)
		return
	}
	page := int(l.Size().Height / l.rows.Height(0))
	by, moves := map[fyne.KeyName]int{fyne.KeyUp: -1, fyne.KeyDown: 1, fyne.KeyPageUp: -page, fyne.KeyPageDown: page, fyne.KeyHome: -count, fyne.KeyEnd: count}[event.Name]
	if moves {
		row := min(max(l.keys.Current()+by, 0), count-1)
		l.Reveal(row)
		l.keys.Move(row)
	} else if l.keys.Other != nil {
		l.keys.Other(event.Name)
	}
	l.Refresh()
}

// TypedRune implements fyne.Focusable.
func (l *KeyList) TypedRune(rune) {}

// FocusGained implements fyne.Focusable.
func (l *KeyList) FocusGained() { l.focused = true; l.Refresh() }

// FocusLost implements fyne.Focusable.
func (l *KeyList) FocusLost() { l.focused = false; l.Refresh() }
