package look

import (
	"cmp"
	"time"

	"muster/core"
)

// Mark is a small sign of state.
type Mark int

// The marks.
const (
	NoMark Mark = iota
	Spinner
	Ring
	Attention
	Tick
	Cross
	Dash
	Folded
	Unfolded
	Raised
	Plus
	More
	Close
	LeftPanel
	RightPanel
)

// MarkWidth is the room that a mark takes in a row, with the gap after it.
const MarkWidth = 20

// Frame is how often spinners move. Each step repaints the whole window, so it is slow on purpose.
const Frame = time.Second / 6

// MarkOf returns the sign for a span's state.
func MarkOf(node *core.Node) Mark {
	if node.Status == core.Running {
		return cmp.Or(map[core.Phase]Mark{core.Asking: Attention, core.Queued: Ring}[node.Busy().Phase], Spinner)
	}
	return StatusMark(node.Status)
}

// StatusMark is MarkOf where only the status is known.
func StatusMark(status core.Status) Mark {
	switch status {
	case core.Running:
		return Spinner
	case core.Done:
		return Tick
	case core.Failed, core.Rejected:
		return Cross
	default:
		return Dash
	}
}

// Color is the colour of the mark, and of words that go with it.
func (m Mark) Color() Color {
	switch m {
	case Attention, Dash:
		return Amber
	case Tick:
		return Green
	case Cross:
		return Red
	default:
		return Muted
	}
}

// Mark draws a mark at the left of the box and returns the rest.
func (p *Painter) Mark(box Box, mark Mark) Box {
	x, y := box.X+6, box.Y+box.H/2
	circle := Box{x - 6, y - 6, 12, 12}
	switch mark {
	case NoMark:
		return box
	case Spinner:
		start := float32(time.Now().UnixNano() / int64(Frame) % 8 * 45)
		p.arc(circle, Border, 0, 360)
		p.arc(circle, Accent, start, start+150)
	case Ring:
		p.arc(circle, Muted, 0, 360)
	case Attention:
		p.Dot(box, Amber, 11)
	case Tick:
		p.stroke(x, y, Green, -4.5, 0.5, -1.5, 3.5, 4.5, -4)
	case Cross:
		p.cross(x, y, Red)
	case Dash:
		p.Fill(Box{x - 4, y - 1, 8, 2}, Amber, 1)
	case Folded:
		p.stroke(x, y, Muted, -2, -3.5, 1.5, 0, -2, 3.5)
	case Unfolded:
		p.stroke(x, y, Muted, -3.5, -1.5, 0, 2, 3.5, -1.5)
	case Raised:
		p.stroke(x, y, Muted, -3.5, 1.5, 0, -2, 3.5, 1.5)
	case Plus:
		p.Fill(Box{x - 6, y - 1, 12, 2}, Muted, 1)
		p.Fill(Box{x - 1, y - 6, 2, 12}, Muted, 1)
	case More:
		for dx := float32(-5); dx <= 5; dx += 5 {
			p.Fill(Box{x + dx - 1.5, y - 1.5, 3, 3}, Muted, 1.5)
		}
	case Close:
		p.cross(x, y, Muted)
	case LeftPanel, RightPanel:
		p.Frame(Box{x - 7, y - 6, 14, 12}, Page, Muted, 3)
		p.Fill(Box{x + map[Mark]float32{LeftPanel: -3, RightPanel: 2}[mark], y - 6, 1, 12}, Muted, 0)
	}
	return box.From(MarkWidth)
}

func (p *Painter) cross(x, y float32, color Color) {
	p.stroke(x, y, color, -3.5, -3.5, 3.5, 3.5)
	p.stroke(x, y, color, -3.5, 3.5, 3.5, -3.5)
}

// Fold returns the arrow of something that is open or closed.
func Fold(open bool) Mark {
	if open {
		return Unfolded
	}
	return Folded
}

// Dot draws a dot where a mark would be, and returns the rest of the box.
func (p *Painter) Dot(box Box, color Color, size float32) Box {
	p.Fill(Box{box.X + 6 - size/2, box.Y + (box.H-size)/2, size, size}, color, size/2)
	return box.From(MarkWidth)
}

func (p *Painter) arc(box Box, color Color, from, to float32) {
	arc := p.arcs.next()
	arc.FillColor, arc.StartAngle, arc.EndAngle, arc.CutoutRatio = color.In(p.variant), from, to, 0.68
	p.Put(arc, box)
}
