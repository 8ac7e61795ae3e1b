package look

import (
	"math"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
)

// Box is a rectangle in a widget.
type Box struct{ X, Y, W, H float32 }

// Inset shrinks the box on all sides.
func (b Box) Inset(x, y float32) Box { return Box{b.X + x, b.Y + y, b.W - 2*x, b.H - 2*y} }

// Row returns a strip of the box, from an offset down.
func (b Box) Row(offset, height float32) Box { return Box{b.X, b.Y + offset, b.W, height} }

// From drops the left part of the box.
func (b Box) From(offset float32) Box { return Box{b.X + offset, b.Y, b.W - offset, b.H} }

func (b Box) contains(at fyne.Position) bool {
	return at.X >= b.X && at.X < b.X+b.W && at.Y >= b.Y && at.Y < b.Y+b.H
}

// Painter draws one frame of a [Surface], reusing the canvas objects of the frame before.
// Later shapes cover earlier ones.
type Painter struct {
	// Bounds is the whole surface.
	Bounds Box

	variant fyne.ThemeVariant
	pointer fyne.Position
	objects []fyne.CanvasObject
	spots   []spot
	rects   pool[canvas.Rectangle]
	texts   pool[canvas.Text]
	lines   pool[canvas.Line]
	arcs    pool[canvas.Arc]
}

type spot struct {
	Box
	onTap func()
	tip   string
}

type pool[T any] struct {
	items []*T
	used  int
}

func (p *pool[T]) next() *T {
	if p.used == len(p.items) {
		p.items = append(p.items, new(T))
	}
	p.used++
	return p.items[p.used-1]
}

func (p *Painter) begin(size fyne.Size) {
	p.Bounds = Box{W: size.Width, H: size.Height}
	settings := fyne.CurrentApp().Settings()
	ours, _ := settings.Theme().(Theme)
	p.variant = ours.variant(settings.ThemeVariant())
	p.objects, p.spots = p.objects[:0], p.spots[:0]
	p.rects.used, p.texts.used, p.lines.used, p.arcs.used = 0, 0, 0, 0
}

// Put adds an object of the caller's own, such as an image.
func (p *Painter) Put(object fyne.CanvasObject, box Box) {
	object.Move(fyne.NewPos(box.X, box.Y))
	object.Resize(fyne.NewSize(box.W, box.H))
	p.objects = append(p.objects, object)
}

// Fill draws a box with round corners.
func (p *Painter) Fill(box Box, fill Color, radius float32) {
	if fill == Clear {
		return
	}
	rect := p.rects.next()
	rect.FillColor, rect.CornerRadius = fill.In(p.variant), radius
	p.Put(rect, box)
}

// Frame draws a box with a border, as one box on another: Fyne blurs a thin stroke away.
func (p *Painter) Frame(box Box, fill, border Color, radius float32) {
	if border != Clear {
		p.Fill(box, border, radius)
		box, radius = box.Inset(1, 1), radius-1
	}
	p.Fill(box, fill, radius)
}

// Run draws text that is known to fit, on the middle of the box's height.
func (p *Painter) Run(box Box, text string, style Style) {
	if text == "" {
		return
	}
	object := p.texts.next()
	object.Text, object.Color, object.TextSize, object.TextStyle = text, style.Color.In(p.variant), style.Size, style.fyne()
	// By baseline, because fallback fonts and monospace have line boxes of their own.
	size, baseline := fyne.CurrentApp().Driver().RenderedTextSize(text, style.Size, object.TextStyle, nil)
	top := float32(math.Round(float64(box.Y+box.H/2+style.Size*0.36))) - float32(math.Ceil(float64(baseline)))
	// On whole pixels, or the texture is stretched by one and blurs.
	p.Put(object, Box{float32(math.Round(float64(box.X))), top, size.Width, size.Height})
}

// Text draws a line at the left of the box, shortened to fit, and returns the rest of the box.
func (p *Painter) Text(box Box, text string, style Style) Box {
	text = style.Fit(text, box.W)
	p.Run(box, text, style)
	return box.From(style.Width(text))
}

// Lines draws lines that are known to fit, the first in the box and the others below it.
func (p *Painter) Lines(box Box, lines []string, style Style) {
	for i, line := range lines {
		p.Run(box.Row(box.H*float32(i), box.H), line, style)
	}
}

// Centred draws a line in the middle of the box.
func (p *Painter) Centred(box Box, text string, style Style) {
	p.Text(box.From(max(box.W-style.Width(text), 0)/2), text, style)
}

// Empty says, in the middle of a box, why nothing else is there.
func (p *Painter) Empty(box Box, title, text string) {
	line := box.Inset(20, 0).Row(float32(int(box.H*0.4)), 20)
	p.Centred(line, title, Heading)
	for i, part := range Note.Wrap(text, line.W) {
		p.Centred(line.Row(24+18*float32(i), 20), part, Note)
	}
}

// Column draws a line at the right of the box, and returns what is left beside a column of that width.
func (p *Painter) Column(box Box, width float32, text string, style Style) Box {
	p.TextRight(box.From(box.W-width+Gap), text, style)
	box.W -= width
	return box
}

// Word is Text for a word that can be clicked. The rest of the box begins after a gap.
func (p *Painter) Word(box Box, text string, style Style, onTap func()) Box {
	if p.Spot(Box{box.X, box.Y, style.Width(text), box.H}.Inset(-4, 0), onTap) {
		style.Color = Ink
	}
	return p.Text(box, text, style).From(2 * Gap)
}

// Icon draws a sign that can be clicked at the right of the box, and returns what is left of the box.
func (p *Painter) Icon(box Box, icon Mark, tip string, onTap func()) Box {
	const side = 24
	square := box.From(box.W-side).Row((box.H-side)/2, side)
	p.Choice(square, false, onTap)
	p.Tip(tip)
	p.Mark(square.From(side/2-6), icon)
	box.W -= side
	return box
}

// Hovers reports whether the pointer is over a box, which must also be a spot for a change to be drawn.
func (p *Painter) Hovers(box Box) bool { return box.contains(p.pointer) }

// Gap is the space between neighbours in a row.
const Gap = 8

// TextRight draws a line at the right of the box and returns what is left of the box.
func (p *Painter) TextRight(box Box, text string, style Style) Box {
	if text = style.Fit(text, box.W); text != "" {
		width := style.Width(text)
		p.Run(box.From(box.W-width), text, style)
		box.W -= width + Gap
	}
	return box
}

// Link is TextRight for a word that can be clicked.
func (p *Painter) Link(box Box, text string, style Style, onTap func()) Box {
	if p.Spot(box.From(box.W-style.Width(text)).Inset(-4, 0), onTap) {
		style.Color = Ink
	}
	return p.TextRight(box, text, style)
}

// Spot makes a box clickable, and reports whether the pointer is over it.
func (p *Painter) Spot(box Box, onTap func()) bool {
	p.spots = append(p.spots, spot{Box: box, onTap: onTap})
	return box.contains(p.pointer)
}

// Choice draws the background of a row that can be chosen.
func (p *Painter) Choice(box Box, chosen bool, onTap func()) {
	if hovered := p.Spot(box, onTap); chosen {
		p.Fill(box, Chosen, 6)
	} else if hovered {
		p.Fill(box, Hover, 6)
	}
}

func (p *Painter) spotAt(at fyne.Position) spot {
	for _, candidate := range slices.Backward(p.spots) {
		if candidate.contains(at) {
			return candidate
		}
	}
	return spot{}
}

// stroke joins points that are given as x and y offsets from a centre.
func (p *Painter) stroke(x, y float32, color Color, points ...float32) {
	for i := 0; i+3 < len(points); i += 2 {
		line := p.lines.next()
		line.StrokeColor, line.StrokeWidth = color.In(p.variant), 1.4
		line.Position1, line.Position2 = fyne.NewPos(x+points[i], y+points[i+1]), fyne.NewPos(x+points[i+2], y+points[i+3])
		p.objects = append(p.objects, line)
	}
}
