package transcript

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"fyne.io/fyne/v2"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"muster/ui/format"
	"muster/ui/look"
)

const blockGap = 10

var markdownParser = sync.OnceValue(func() parser.Parser { return goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser() })

// frozen is the start of a streaming text that later text cannot change, and where its layout ends.
type frozen struct {
	source        string
	lines, panels int
	height        float32
}

// Markdown adds a text. Nothing in it is dropped: HTML shows as written, and an image as a link.
func (p *Page) Markdown(source string) {
	m := markdown{Page: p, source: []byte(source), style: look.Body, highlight: true}
	m.blocks(markdownParser().Parse(text.NewReader(m.source)))
}

// Stream is Markdown for a text that is still growing. It must be all that its page holds.
// Only the last block is laid out again, so a frame costs the same however long the text is.
func (p *Page) Stream(source string) {
	if !strings.HasPrefix(source, p.frozen.source) {
		p.frozen = frozen{}
	}
	kept := p.frozen
	p.lines, p.panels, p.height = p.lines[:kept.lines], p.panels[:kept.panels], kept.height
	m := markdown{Page: p, source: []byte(source[len(kept.source):]), style: look.Body}
	for block := markdownParser().Parse(text.NewReader(m.source)).FirstChild(); block != nil; block = block.NextSibling() {
		// An unfinished line may yet turn out to belong to the block before it.
		if start := max(block.Pos(), 0); block.PreviousSibling() != nil && bytes.IndexByte(m.source[start:], '\n') >= 0 {
			if start = bytes.LastIndexByte(m.source[:start], '\n') + 1; bytes.HasSuffix(m.source[:start], []byte("\n\n")) {
				p.frozen = frozen{source[:len(kept.source)+start], len(p.lines), len(p.panels), p.height}
			}
		}
		if p.height > 0 {
			p.Space(blockGap)
		}
		m.highlight = block.NextSibling() != nil
		m.block(block)
	}
}

type markdown struct {
	*Page
	source    []byte
	style     look.Style
	highlight bool
}

func (m markdown) blocks(parent ast.Node) {
	for block := parent.FirstChild(); block != nil; block = block.NextSibling() {
		if previous := block.PreviousSibling(); previous != nil && previous.Kind() != ast.KindTextBlock {
			m.Space(blockGap)
		}
		m.block(block)
	}
}

func (m markdown) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		style := m.style.Strong()
		style.Size += float32(max(8-2*node.Level, 0))
		m.Text(m.inline(node, Span{Style: style})...)
	case *ast.FencedCodeBlock:
		m.codeBlock(string(node.Language(m.source)), string(node.Lines().Value(m.source)), m.highlight)
	case *ast.CodeBlock:
		m.codeBlock("", string(node.Lines().Value(m.source)), false)
	case *ast.HTMLBlock:
		written := string(node.Lines().Value(m.source))
		if node.HasClosure() {
			written += string(node.ClosureLine.Value(m.source))
		}
		m.Text(Span{Text: strings.TrimSuffix(written, "\n"), Style: m.style})
	case *ast.Blockquote:
		top := m.height
		m.style.Color = look.Muted
		m.Indent(14, func() { m.blocks(node) })
		m.panels = append(m.panels, panel{Box: look.Box{X: m.left, Y: top, W: 3, H: m.height - top}, fill: look.Border, border: look.Clear})
	case *ast.List:
		m.list(node)
	case *ast.ThematicBreak:
		m.Row(9, "", func(p *look.Painter, box look.Box) { p.Fill(box.Row(4, 1), look.Border, 0) })
	case *gfm.Table:
		m.table(node)
	default:
		if node.HasChildren() {
			m.Text(m.inline(node, Span{Style: m.style})...)
		} else if node.Lines().Len() > 0 { // the definition of a link
			m.Text(Span{Text: strings.TrimSpace(string(node.Lines().Value(m.source))), Style: m.style.In(look.Muted)})
		}
	}
}

func (m markdown) list(list *ast.List) {
	marker := func(int) string { return "• " }
	if list.IsOrdered() {
		marker = func(index int) string { return fmt.Sprintf("%d%c ", list.Start+index, list.Marker) }
	}
	indent := max(m.style.Width(marker(list.ChildCount()-1))+2, 20)
	index := 0
	for item := list.FirstChild(); item != nil; item, index = item.NextSibling(), index+1 {
		if index > 0 && !list.IsTight {
			m.Space(blockGap / 2)
		}
		first := len(m.lines)
		m.Indent(indent, func() { m.blocks(item) })
		if first == len(m.lines) {
			m.Text()
		}
		width := m.style.Width(marker(index))
		lead := run{Span: Span{Text: marker(index), Style: m.style}, x: m.left + indent - width - 2, width: width}
		m.lines[first].runs = append([]run{lead}, m.lines[first].runs...)
	}
}

// inline flattens a block's text into spans that inherit from base.
func (m markdown) inline(parent ast.Node, base Span) (spans []Span) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		span := base
		switch node := node.(type) {
		case *ast.Text:
			span.Text = m.textOf(node, base.Chip)
		case *ast.String:
			span.Text = string(node.Value)
		case *ast.RawHTML:
			span.Text = string(node.Segments.Value(m.source))
		case *ast.AutoLink:
			span = linked(span, string(node.URL(m.source)))
			span.Text = string(node.Label(m.source))
		case *gfm.TaskCheckBox:
			span.Text = format.If(node.IsChecked, "[x] ", "[ ] ")
		default:
			spans = append(spans, m.styled(node, span)...)
			continue
		}
		// The parser splits text wherever markup might have begun; a word must not break there.
		if previous := node.PreviousSibling(); previous != nil && isPlain(previous) && isPlain(node) {
			spans[len(spans)-1].Text += span.Text
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

func isPlain(node ast.Node) bool {
	return node.Kind() == ast.KindText || node.Kind() == ast.KindRawHTML
}

func (m markdown) styled(node ast.Node, span Span) []Span {
	destination := ""
	switch node := node.(type) {
	case *ast.CodeSpan:
		span.Face, span.Chip = look.Face{Size: span.Size - 1, Mono: true}, true
	case *ast.Emphasis:
		// In a coding chat, __init__ is a name and 2*3*4 a product.
		if start := max(node.Pos(), 0); node.Level == 2 && m.source[start] == '_' || start > 0 && util.IsAlphaNumeric(m.source[start-1]) {
			return m.unstyled(node, span, strings.Repeat(string(m.source[start]), node.Level))
		}
		span.Bold, span.Italic = span.Bold || node.Level == 2, span.Italic || node.Level == 1
	case *gfm.Strikethrough:
		if start := node.Pos(); start >= 0 && !bytes.HasPrefix(m.source[start:], []byte("~~")) { // a single ~ is "about", or a home folder
			return m.unstyled(node, span, "~")
		}
		span.Struck = true
	case *ast.Link:
		destination = string(node.Destination)
	case *ast.Image:
		destination = string(node.Destination)
	}
	if destination == "" {
		return m.inline(node, span)
	}
	// The address is shown too: a model's label must not hide where a click leads.
	address := span
	address.Text, address.Color = " ("+destination+")", look.Muted
	spans := m.inline(node, linked(span, destination))
	if len(spans) == 1 && spans[0].Text == destination {
		return spans
	}
	return append(spans, address)
}

// unstyled shows what looked like markup as it was written.
func (m markdown) unstyled(node ast.Node, span Span, marks string) []Span {
	inner := m.inline(node, span)
	span.Text = marks
	return append(append([]Span{span}, inner...), span)
}

func (m markdown) textOf(node *ast.Text, verbatim bool) string {
	value := node.Value(m.source)
	if verbatim {
		return strings.ReplaceAll(string(value), "\n", " ")
	}
	value = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
	if node.SoftLineBreak() || node.HardLineBreak() { // in a chat, a new line is meant as one
		return string(value) + "\n"
	}
	return string(value)
}

// linked makes a span open a web address when it is clicked. Other schemes could start programs.
func linked(span Span, destination string) Span {
	if address, err := url.Parse(destination); err == nil && (address.Scheme == "http" || address.Scheme == "https") {
		span.Color = look.Accent
		span.OnTap = func() {
			if err := fyne.CurrentApp().OpenURL(address); err != nil {
				fyne.LogError("open link", err)
			}
		}
	}
	return span
}
