package look

import (
	"slices"
	"unicode/utf8"

	"fyne.io/fyne/v2"
)

// Face is a font at a size.
type Face struct {
	Size               float32
	Bold, Italic, Mono bool
}

// Style is how a piece of text is drawn.
type Style struct {
	Face
	Color Color
}

// The styles in common use.
var (
	Body    = Style{Face: Face{Size: 14}}
	Heading = Style{Face: Face{Size: 14, Bold: true}}
	Small   = Style{Face: Face{Size: 12}}
	Note    = Style{Face: Face{Size: 12}, Color: Muted}
	Code    = Style{Face: Face{Size: 13, Mono: true}}
)

// In returns the style in another colour.
func (s Style) In(color Color) Style { s.Color = color; return s }

// Strong returns the style in bold.
func (s Style) Strong() Style { s.Bold = true; return s }

func (f Face) fyne() fyne.TextStyle {
	return fyne.TextStyle{Bold: f.Bold && !f.Mono, Italic: f.Italic && !f.Mono, Monospace: f.Mono}
}

// Metrics measure text one character at a time, which is far quicker than shaping it.
// That is exact because the fonts have neither kerning nor ligatures.
type Metrics struct {
	face  Face
	ascii [utf8.RuneSelf]float32
	other map[rune]float32
}

var metricsByFace = map[Face]*Metrics{}

// Metrics returns the face's cache of widths.
func (f Face) Metrics() *Metrics {
	if metricsByFace[f] == nil {
		metricsByFace[f] = &Metrics{face: f, other: map[rune]float32{}}
	}
	return metricsByFace[f]
}

// Rune returns the width of a character.
func (m *Metrics) Rune(r rune) float32 {
	if r < utf8.RuneSelf {
		if m.ascii[r] == 0 {
			m.ascii[r] = m.measure(r)
		}
		return m.ascii[r]
	}
	width, known := m.other[r]
	if !known {
		width = m.measure(r)
		m.other[r] = width
	}
	return width
}

func (m *Metrics) measure(r rune) float32 {
	return fyne.MeasureText(string(r), m.face.Size, m.face.fyne()).Width
}

// Width returns the width of one line of text.
func (f Face) Width(text string) (width float32) {
	metrics := f.Metrics()
	for _, r := range text {
		width += metrics.Rune(r)
	}
	return width
}

// Fit shortens a line to a width, ending it with an ellipsis.
func (f Face) Fit(text string, width float32) string {
	metrics := f.Metrics()
	used, cut := float32(0), 0
	for index, r := range text {
		if used+metrics.Rune('…') <= width {
			cut = index
		}
		if used += metrics.Rune(r); used > width+0.5 {
			if cut == 0 {
				return ""
			}
			return text[:cut] + "…"
		}
	}
	return text
}

// FitEnd is Fit for a path, whose end says the most.
func (f Face) FitEnd(text string, width float32) string {
	reversed := func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}
	return reversed(f.Fit(reversed(text), width))
}
