package form

import (
	"slices"

	"muster/ui/look"
)

const (
	padding, lineHeight = 14, 17
	areaHeight          = 78
)

func (f *Form) place(box look.Box) {
	column, y := look.Column(box), float32(4)
	for i := range f.rows {
		f.rows[i].place(column.Row(y, 0))
		y += f.rows[i].box.H
	}
	f.height = y + 24
	look.Place(f.face, box) // last, as it draws the rows where they now are
}

func (r *placed) place(box look.Box) {
	text := box.Inset(padding, 0).Row(10, look.FieldHeight)
	if r.Kind == Heading {
		text = box.Row(18, look.FieldHeight)
	}
	for _, button := range slices.Backward(r.buttons) {
		text = look.PlaceRight(button, text)
	}
	least := text.Y - box.Y + look.FieldHeight + 10
	switch width := float32(int(min(300, text.W*0.48))); r.Kind {
	case Choice:
		text = look.PlaceRight(r.control, text)
	case Line, Lines:
		field := text.From(text.W - width)
		if r.Kind == Lines {
			field.H, least = areaHeight, areaHeight+20
		}
		look.Place(r.control, field)
		text.W -= width + 2*look.Gap
	case Progress:
		least += 22
	default:
	}
	r.help, r.state = look.Note.Wrap(r.Help, text.W), look.Small.Wrap(r.State, text.W)
	lines := float32(len(r.help) + len(r.state))
	if lines > 0 {
		text.H = 20 // the label moves up to make room
	}
	r.text, r.box = text, box.Row(0, max(least, text.Y-box.Y+30+lineHeight*lines))
	if r.Kind == Heading {
		r.box.H -= 4
	}
}

func (f *Form) draw(p *look.Painter) {
	for i, r := range f.rows {
		style := look.Heading
		if r.Kind != Heading {
			style = look.Style{Face: look.Face{Size: 13}}
			f.drawCard(p, i)
		}
		p.Text(r.text, r.Label, style)
		below := r.text.Row(20, lineHeight)
		p.Lines(below, r.help, look.Note)
		p.Lines(below.Row(lineHeight*float32(len(r.help)), lineHeight), r.state, look.Small.In(r.Color))
		if bar := r.box.Inset(padding, 0).Row(r.box.H-18, 6); r.Kind == Progress {
			p.Fill(bar, look.Border, 3)
			bar.W = max(bar.W*min(r.Done, 1), 6)
			p.Fill(bar, look.Accent, 3)
		}
	}
}

// drawCard draws the card that a row begins, or the line above it.
func (f *Form) drawCard(p *look.Painter, row int) {
	card := f.rows[row].box
	if row > 0 && f.rows[row-1].Kind != Heading {
		p.Fill(card.Inset(padding, 0).Row(0, 1), look.Border, 0)
		return
	}
	for row++; row < len(f.rows) && f.rows[row].Kind != Heading; row++ {
		card.H += f.rows[row].box.H
	}
	p.Frame(card, look.Card, look.Border, 8)
}
