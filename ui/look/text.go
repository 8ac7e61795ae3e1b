package look

import (
	"slices"
	"strings"
	"unicode"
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
	Title   = Style{Face: Face{Size: 22, Bold: true}}
	Caption = Style{Face: Face{Size: 11}, Color: Muted}
	Action  = Style{Face: Face{Size: 12, Bold: true}, Color: Accent}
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

// Wrap breaks a text into lines of a width.
func (f Face) Wrap(text string, width float32) (lines []string) {
	for line := range strings.Lines(text) {
		for line = strings.TrimSpace(line); line != ""; {
			end, _, _ := f.Metrics().Break(line, max(width, 2*f.Size))
			lines, line = append(lines, line[:end]), line[end:]
		}
	}
	return lines
}

// Break returns how much of the text goes in the room: up to the last place where a line may
// break, or else (whole is false) as many characters as there is room for.
func (m *Metrics) Break(text string, room float32) (end int, width float32, whole bool) {
	used, previous := float32(0), rune(0)
	for index, r := range text {
		if index > 0 && mayBreak(previous, r) {
			end, width = index, used
		}
		next := used + m.Rune(r)
		// One space, or the mark that ends a sentence, may hang over the edge.
		if next > room && (used > room || !strings.ContainsRune(" .,:;)", r)) {
			if end > 0 {
				return end, width, true
			}
			return index, used, false
		}
		used, previous = next, r
	}
	return len(text), used, true
}

func mayBreak(before, after rune) bool {
	if before < 0x2E80 && after < 0x2E80 { // below the scripts that are written without spaces
		return before == ' ' && after != ' '
	}
	joined := before == '\u200D' || unicode.IsMark(after) || unicode.Is(unicode.Sk, after)
	return !joined && !strings.ContainsRune(" ，。、；：！？）」』》,.", after) && !strings.ContainsRune("（「『《", before)
}
