package transcript

import (
	"strings"
	"unicode/utf8"

	"muster/ui/format"
	"muster/ui/look"
)

// Span is a piece of text in one style.
type Span struct {
	Text string
	look.Style
	// Chip puts a background behind it, as for inline code.
	Chip   bool
	Struck bool
	OnTap  func()
}

// run is a span, or part of one, at its place on a line.
type run struct {
	Span
	x, width float32
	// gutter runs, such as line numbers, are not part of a selection.
	gutter bool
}

type line struct {
	y, height float32
	runs      []run
	// continued is set when the next line is the rest of this one, so a copy gets no break.
	continued bool
	// gapAbove is set at the start of a paragraph, where a copy gets an empty line.
	gapAbove bool
	// decorate draws what is not text, behind the runs.
	decorate func(*look.Painter, look.Box)
}

// panel is a background behind several lines.
type panel struct {
	look.Box
	fill, border look.Color
	radius       float32
}

// Page is an item laid out at one width. Its methods add to the bottom.
type Page struct {
	view  *View
	width float32
	// left and right are the edges of the text that is being added.
	left, right float32
	height      float32
	lines       []line
	panels      []panel
	gap         bool

	// index is where its item last was.
	index      int
	revision   int
	stale      bool
	frozen     frozen
	colours    map[snippet]*colouring
	thumbnails map[uint64]*thumbnail
}

// Space adds empty room.
func (p *Page) Space(height float32) {
	p.height += height
	p.gap = true
}

// Indent runs add with the left edge moved in.
func (p *Page) Indent(by float32, add func()) {
	p.within(p.left+min(by, (p.right-p.left)/4), p.right, add)
}

func (p *Page) within(left, right float32, add func()) {
	outerLeft, outerRight := p.left, p.right
	p.left, p.right = left, right
	add()
	p.left, p.right = outerLeft, outerRight
}

// Panel runs add inside a box.
func (p *Page) Panel(fill, border look.Color, add func()) {
	index, top := len(p.panels), p.height
	p.panels = append(p.panels, panel{fill: fill, border: border, radius: 8})
	p.height += 8
	p.within(p.left+12, p.right-12, add)
	p.height += 8
	p.panels[index].Box = look.Box{X: p.left, Y: top, W: p.right - p.left, H: p.height - top}
}

// Bubble adds the user's own words, as typed, on the right.
func (p *Page) Bubble(text string) {
	widest := float32(0)
	for line := range strings.Lines(text) {
		widest = max(widest, look.Body.Width(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
	p.within(max(p.right-widest-26, p.left+(p.right-p.left)/8), p.right, func() {
		p.Panel(look.Chosen, look.Clear, func() { p.Text(Span{Text: text, Style: look.Body}) })
	})
}

// Row adds one line that a function draws. Its text, if any, is what a copy gets.
func (p *Page) Row(height float32, text string, draw func(*look.Painter, look.Box)) {
	left, right := p.left, p.right
	row := p.newLine(height)
	if text != "" {
		row.runs = []run{{Span: Span{Text: text, Style: look.Small.In(look.Clear)}, x: left, width: look.Small.Width(text)}}
	}
	row.decorate = func(painter *look.Painter, box look.Box) {
		draw(painter, look.Box{X: box.X + left, Y: box.Y, W: right - left, H: box.H})
	}
}

func (p *Page) newLine(height float32) *line {
	p.lines = append(p.lines, line{y: p.height, height: height, gapAbove: p.gap})
	p.height, p.gap = p.height+height, false
	return &p.lines[len(p.lines)-1]
}

// Text adds spans, breaking lines at newlines and wherever they do not fit.
func (p *Page) Text(spans ...Span) {
	size := look.Small.Size
	for _, span := range spans {
		size = max(size, span.Size)
	}
	w := wrapper{page: p, lineHeight: float32(int(size * 1.58))}
	w.breakLine()
	for _, span := range spans {
		w.add(span)
	}
}

// chipPadding is the room on each side of a chip's text.
const chipPadding = 4

type wrapper struct {
	page       *Page
	lineHeight float32
	line       *line
	x          float32
}

func (w *wrapper) breakLine() {
	w.line, w.x = w.page.newLine(w.lineHeight), w.page.left
}

func (w *wrapper) wrap() {
	w.line.continued = true
	w.breakLine()
}

func (w *wrapper) add(span Span) {
	if span.Chip {
		w.x += chipPadding
	}
	for text := format.Visible(span.Text); text != ""; {
		end := strings.IndexAny(text, "\n\t")
		switch {
		case end < 0:
			end = len(text)
			fallthrough
		case end > 0:
			w.flow(span, text[:end])
			text = text[end:]
		case text[0] == '\n':
			w.breakLine()
			text = text[1:]
		default: // a run of its own, because Fyne garbles tabs
			stop := 4 * span.Width(" ")
			if w.x+stop > w.page.right {
				w.wrap()
			}
			w.put(span, "\t", stop*float32(int((w.x-w.page.left+1)/stop)+1)-(w.x-w.page.left))
			text = text[1:]
		}
	}
	if span.Chip {
		w.x += chipPadding
	}
}

// flow places text that has no line breaks of its own.
func (w *wrapper) flow(span Span, text string) {
	metrics := span.Metrics()
	for text != "" {
		atStart := len(w.line.runs) == 0
		end, width, whole := metrics.Break(text, w.page.right-w.x)
		// A word goes to the next line, unless it is glued to what precedes it or would not fit there either.
		if !whole && !atStart && (end == 0 || strings.HasSuffix(w.line.runs[len(w.line.runs)-1].Text, " ")) {
			w.wrap()
			continue
		}
		if end == 0 { // narrower than one character
			_, end = utf8.DecodeRuneInString(text)
			width = span.Width(text[:end])
		}
		w.put(span, text[:end], width)
		if text = text[end:]; text != "" {
			w.wrap()
		}
	}
}

func (w *wrapper) put(span Span, text string, width float32) {
	span.Text = text
	w.line.runs = append(w.line.runs, run{Span: span, x: w.x, width: width})
	w.x += width
}
