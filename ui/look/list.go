package look

import "fyne.io/fyne/v2"

// WheelSpeed scales a wheel's movement, which Fyne makes too short for long content.
const WheelSpeed = 2

// List scrolls rows of any height, and draws those in view.
type List struct {
	Surface
	rows   Rows
	offset float32
	bar    ScrollBar
	// follow keeps the end in view as rows are added, until the user scrolls away from it.
	follow, atEnd bool
	wanted        *int
}

// Rows is what a list shows.
type Rows struct {
	Count  func() int
	Height func(row int) float32
	Draw   func(p *Painter, row int, box Box)
	// Empty is shown when there are no rows.
	Empty string
}

// NewList returns a list. One that follows starts at its end.
func NewList(rows Rows, follow bool) *List {
	l := &List{rows: rows, follow: follow, atEnd: follow}
	l.Extend(l, l.drawRows)
	return l
}

// Rewind goes back to where the list started.
func (l *List) Rewind() { l.offset, l.atEnd = 0, l.follow }

// Hold stops following, so that a row which the user opens stays where it is.
func (l *List) Hold() { l.atEnd = false }

// Reveal scrolls a row into view, when the list is next drawn.
func (l *List) Reveal(row int) { l.wanted, l.atEnd = &row, false }

// SetEmpty changes what is shown when there are no rows.
func (l *List) SetEmpty(text string) { l.rows.Empty = text }

func (l *List) drawRows(p *Painter) {
	count, total := l.rows.Count(), float32(0)
	if count == 0 {
		p.Lines(p.Bounds.Inset(14, 0).Row(5, 18), Note.Wrap(l.rows.Empty, p.Bounds.W-28), Note)
	}
	for row := range count {
		top := total
		if total += l.rows.Height(row); l.wanted != nil && *l.wanted == row {
			l.offset = min(max(l.offset, total-p.Bounds.H), top)
		}
	}
	revealed := l.wanted != nil
	l.wanted = nil
	end := max(total-p.Bounds.H, 0)
	if l.atEnd = l.follow && !revealed && (l.atEnd || l.offset >= end); l.atEnd {
		l.offset = end
	}
	l.offset = min(max(l.offset, 0), end)
	y := -l.offset
	for row := 0; row < count && y < p.Bounds.H; row++ {
		height := l.rows.Height(row)
		if y+height > 0 {
			l.rows.Draw(p, row, p.Bounds.Row(y, height))
		}
		y += height
	}
	l.bar.Draw(p, l.offset, total)
}

func (l *List) scrollTo(offset float32) {
	l.offset, l.atEnd = offset, false
	l.Refresh()
}

// Scrolled implements fyne.Scrollable, which also makes Fyne clip the list.
func (l *List) Scrolled(event *fyne.ScrollEvent) { l.scrollTo(l.offset - event.Scrolled.DY*WheelSpeed) }

// Dragged implements fyne.Draggable.
func (l *List) Dragged(event *fyne.DragEvent) {
	if offset, onBar := l.bar.Drag(event); onBar {
		l.scrollTo(offset)
	}
}

// DragEnd implements fyne.Draggable.
func (l *List) DragEnd() { l.bar.Release() }

// ScrollBar is the bar at the right edge of a surface.
type ScrollBar struct {
	track, thumb Box
	end          float32
	// A drag belongs to the bar if it began there; grip is where on the thumb it holds.
	dragging, held bool
	grip           float32
}

// Draw shows the bar if the content is taller than the surface.
func (b *ScrollBar) Draw(p *Painter, offset, total float32) {
	if b.end = total - p.Bounds.H; b.end < 1 {
		b.track = Box{}
		return
	}
	b.track = p.Bounds.From(p.Bounds.W - 12)
	height := min(max(p.Bounds.H*p.Bounds.H/total, 28), p.Bounds.H-1)
	b.thumb = b.track.Row((p.Bounds.H-height)*min(offset/b.end, 1), height)
	color := Border
	if p.Spot(b.track, nil) || b.held {
		color = Muted
	}
	p.Fill(b.thumb.Inset(3.5, 2), color, 2.5)
}

// Drag returns the offset that a drag on the bar asks for.
func (b *ScrollBar) Drag(event *fyne.DragEvent) (offset float32, onBar bool) {
	if start := event.Position.Subtract(event.Dragged); !b.dragging {
		b.dragging, b.held, b.grip = true, b.track.contains(start), b.thumb.H/2
		if b.thumb.contains(start) {
			b.grip = start.Y - b.thumb.Y
		}
	}
	if !b.held || b.track.H == 0 {
		return 0, false
	}
	return (event.Position.Y - b.grip) / (b.track.H - b.thumb.H) * b.end, true
}

// Release ends a drag.
func (b *ScrollBar) Release() { b.dragging, b.held = false, false }
