package transcript

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"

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
		box = p.Link(box, link.Label, look.Action, link.OnTap)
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

// Links adds a row of quiet actions.
func (p *Page) Links(links ...Link) {
	p.Row(24, "", func(painter *look.Painter, box look.Box) {
		for _, link := range links {
			box = painter.Word(box, link.Label, look.Note, link.OnTap)
		}
	})
}

// Note adds a quiet line.
func (p *Page) Note(text string) { p.Text(Span{Text: text, Style: look.Note}) }

// Fact adds a row with a name at the left and its value at the right, or below it if that is long.
func (p *Page) Fact(name, value string) {
	if look.Small.Width(name+value)+16 > p.right-p.left || strings.Contains(value, "\n") {
		p.Note(name)
		p.Indent(12, func() { p.Text(Span{Text: value, Style: look.Small}) })
		return
	}
	p.Row(18, name+"\t"+value, func(painter *look.Painter, box look.Box) {
		painter.Text(painter.TextRight(box, format.OneLine(value), look.Small), name, look.Note)
	})
}

// Space is an item of empty room.
func Space(key string, height float32) Item {
	return Item{Key: key, Text: " ", Build: func(p *Page) { p.Space(height) }}
}

// Copy puts a text on the clipboard.
func Copy(text string) { fyne.CurrentApp().Clipboard().SetContent(text) }
