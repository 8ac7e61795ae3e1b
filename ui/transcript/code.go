package transcript

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"muster/ui/look"
	"muster/ui/words"
)

// maxHighlighted bounds the time that one block's colours take.
const maxHighlighted = 512 << 10

// snippet is code with its language or its file's name.
type snippet struct{ language, code string }

// colouring holds a snippet's spans, line by line, once they have been worked out.
type colouring struct{ lines [][]Span }

// Code adds text in a box, as it is, with a link that copies it.
func (p *Page) Code(language, code string) { p.codeBlock(language, code, true) }

func (p *Page) codeBlock(language, code string, highlight bool) {
	code = strings.TrimSuffix(code, "\n")
	p.Panel(look.Well, look.Border, func() {
		first := len(p.lines)
		p.within(p.left, p.right-32, func() {
			if !highlight {
				language = ""
			}
			for _, spans := range p.coloured(snippet{language, code}) {
				p.Text(spans...)
			}
		})
		right := p.right
		p.lines[first].decorate = func(painter *look.Painter, box look.Box) {
			box.W = right
			painter.Link(box, words.T("Copy"), look.Note, func() { Copy(code) })
		}
	})
}

// Diff adds a unified diff of a file, with line numbers.
func (p *Page) Diff(name, diff string) {
	var marks, code []string
	for line := range strings.Lines(strings.ReplaceAll(diff, "\r\n", "\n")) {
		mark, rest := line[:1], line[1:]
		if !strings.ContainsAny(mark, "+- ") {
			mark, rest = strings.TrimSpace(line), ""
		}
		marks, code = append(marks, mark), append(code, strings.TrimSuffix(rest, "\n"))
	}
	coloured := p.coloured(snippet{filepath.Base(name), strings.Join(code, "\n")})
	oldNumber, newNumber := 0, 0
	for i, mark := range marks {
		switch mark {
		case "-":
			p.diffLine(oldNumber, mark, look.Removed, coloured[i])
			oldNumber++
		case "+":
			p.diffLine(newNumber, mark, look.Added, coloured[i])
			newNumber++
		case " ":
			p.diffLine(newNumber, mark, look.Clear, coloured[i])
			oldNumber, newNumber = oldNumber+1, newNumber+1
		default:
			if ranges := strings.Fields(mark); len(ranges) >= 3 && ranges[0] == "@@" {
				_, _ = fmt.Sscanf(ranges[1], "-%d", &oldNumber) // the header is our own
				_, _ = fmt.Sscanf(ranges[2], "+%d", &newNumber)
				mark = "…"
			}
			if i > 0 || mark != "…" {
				p.Indent(16, func() { p.Text(Span{Text: mark, Style: look.Note}) })
			}
		}
	}
}

func (p *Page) diffLine(number int, mark string, tint look.Color, spans []Span) {
	const gutter = 62
	first, top := len(p.lines), p.height
	p.within(p.left+gutter, p.right, func() { p.Text(spans...) })
	label := strconv.Itoa(number)
	p.lines[first].runs = append([]run{
		{Span: Span{Text: label, Style: look.Code.In(look.Muted)}, x: p.left + gutter - 26 - look.Code.Width(label), gutter: true},
		{Span: Span{Text: mark, Style: look.Code}, x: p.left + gutter - 16, width: look.Code.Width(mark)},
	}, p.lines[first].runs...)
	if tint != look.Clear {
		p.panels = append(p.panels, panel{Box: look.Box{X: p.left - 11, Y: top, W: p.right - p.left + 22, H: p.height - top}, fill: tint, border: look.Clear})
	}
}

// coloured returns a snippet's lines. They are plain until the lexer, which is too slow for
// the UI thread, has finished; the page is then laid out again.
func (p *Page) coloured(s snippet) [][]Span {
	known := p.colours[s]
	if known != nil && known.lines != nil {
		return known.lines
	}
	if known == nil && s.language != "" && len(s.code) <= maxHighlighted {
		known = &colouring{}
		p.colours[s] = known
		go func() {
			if lines := colour(s); lines != nil {
				p.view.post(func() {
					known.lines, p.stale, p.frozen = lines, true, frozen{}
					p.view.Refresh()
				})
			}
		}()
	}
	var lines [][]Span
	for line := range strings.SplitSeq(s.code, "\n") {
		lines = append(lines, []Span{{Text: strings.TrimSuffix(line, "\r"), Style: look.Code}})
	}
	return lines
}

// colour returns nil unless the lexer gave back exactly the text that it got.
func colour(s snippet) [][]Span {
	lexer := lexers.Get(s.language)
	if lexer == nil {
		return nil
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, s.code+"\n")
	if err != nil {
		return nil
	}
	var whole strings.Builder
	lines := [][]Span{nil}
	for token := range tokens.Stdlib() {
		whole.WriteString(token.Value)
		style := look.Code.In(colourOf(token.Type))
		for i, piece := range strings.Split(token.Value, "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			spans := &lines[len(lines)-1]
			if piece = strings.TrimSuffix(piece, "\r"); len(*spans) > 0 && (*spans)[len(*spans)-1].Style == style {
				(*spans)[len(*spans)-1].Text += piece
			} else {
				*spans = append(*spans, Span{Text: piece, Style: style})
			}
		}
	}
	if whole.String() != s.code+"\n" {
		return nil
	}
	return lines[:len(lines)-1]
}

func colourOf(token chroma.TokenType) look.Color {
	switch {
	case token.InCategory(chroma.Keyword):
		return look.Violet
	case token.InCategory(chroma.Comment):
		return look.Muted
	case token.InSubCategory(chroma.LiteralString), token == chroma.GenericInserted:
		return look.Green
	case token.InSubCategory(chroma.LiteralNumber):
		return look.Amber
	case token == chroma.GenericDeleted:
		return look.Red
	case token == chroma.NameFunction, token == chroma.NameBuiltin, token == chroma.NameClass, token == chroma.NameTag:
		return look.Accent
	}
	return look.Ink
}
