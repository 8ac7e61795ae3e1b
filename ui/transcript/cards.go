package transcript

import (
	"slices"

	"muster/ui/format"
	"muster/ui/look"
)

// Link is an action at the right of a heading or a card.
type Link struct {
	Label string
	OnTap func()
}

// Span is the link as part of a text.
func (l Link) Span() Span {
	return Span{Text: l.Label, Style: look.Body.Strong().In(look.Accent), OnTap: l.OnTap}
}

func drawLinks(p *look.Painter, box look.Box, links []Link) look.Box {
	for _, link := range slices.Backward(links) {
		box = p.Link(box, link.Label, look.Small.Strong().In(look.Accent), link.OnTap)
		box.W -= look.Gap
	}
	return box
}

// Heading starts a section of a screen.
func (p *Page) Heading(text string, links ...Link) {
	p.Space(16)
	p.Row(32, text, func(painter *look.Painter, box look.Box) {
		painter.Text(drawLinks(painter, box, links), text, look.Heading)
	})
}

// Card adds a box with a line of title, subtitle and links, above whatever body adds.
func (p *Page) Card(border look.Color, title, subtitle string, links []Link, body func()) {
	title, subtitle = format.OneLine(title), format.OneLine(subtitle)
	p.Panel(look.Card, border, func() {
		p.Row(24, format.Join(title, subtitle), func(painter *look.Painter, box look.Box) {
			box = drawLinks(painter, box, links)
			box = painter.Text(box, look.Heading.FitEnd(title, box.W), look.Heading).From(look.Gap)
			painter.Text(box, look.Note.FitEnd(subtitle, box.W), look.Note)
		})
		body()
	})
	p.Space(8)
}
