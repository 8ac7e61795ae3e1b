package config

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	blanks     = " \t"
	whitespace = " \t\r\n"
)

// span is a range of bytes in a document.
type span struct{ start, end int }

// entry is a table's header, a key with its value, or an item of an array.
type entry struct {
	span
	// key is the whole path, as the user spelt it. Its first depth parts come from the table around.
	key   []string
	depth int
	// kind is Table for a header, and otherwise that of the value.
	kind unstable.Kind
	// listed marks what stands between commas, in an array or an inline table.
	listed     bool
	valueStart int
	// data is a string's content, or any other plain value as it is written.
	data  string
	items []entry
}

// document knows where everything is in a TOML text. Its methods return a changed text.
type document struct {
	text string
	// bare is the text with blanks for its comments, in which to look for commas and brackets.
	bare     string
	entries  []entry
	comments []span
}

func parseDocument(text string) (document, error) {
	d, content := document{text: text}, parsable(text)
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(content)
	var table []string
	for parser.NextExpression() {
		node := parser.Expression()
		d.addComments(node)
		switch node.Kind {
		case unstable.Table, unstable.ArrayTable:
			key, at := keyOf(node)
			table = key
			at.start = len(strings.TrimRight(text[:at.start], "["+blanks))
			at.start += strings.IndexByte(text[at.start:], '[')
			at.end = len(text) - len(strings.TrimLeft(strings.TrimLeft(text[at.end:], blanks), "]"))
			d.entries = append(d.entries, entry{span: at, key: key, kind: unstable.Table})
		case unstable.KeyValue:
			d.addPair(node, table, false)
		}
	}
	for _, comment := range d.comments {
		copy(content[comment.start:], strings.Repeat(" ", comment.end-comment.start))
	}
	d.bare = string(content)
	return d, parser.Error()
}

// parsable stands in, byte for byte, for what PlainText mends and the parser would refuse.
func parsable(text string) []byte {
	content := []byte(text)
	for i, r := range text {
		if r == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			content[i] = '\n'
		} else if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			content[i] = '?'
		}
	}
	return content
}

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func keyOf(node *unstable.Node) (key []string, at span) {
	for parts := node.Key(); parts.Next(); {
		if key == nil {
			at = spanOf(parts.Node())
		}
		key, at.end = append(key, string(parts.Node().Data)), spanOf(parts.Node()).end
	}
	return key, at
}

func (d *document) addComments(node *unstable.Node) {
	for ; node.Valid(); node = node.Next() {
		if node.Kind == unstable.Comment {
			at := spanOf(node)
			d.comments = append(d.comments, span{at.start, len(strings.TrimRight(d.text[:at.end], "\r"))})
		}
		d.addComments(node.Child())
	}
}

func (d *document) addPair(node *unstable.Node, table []string, listed bool) {
	key, at := keyOf(node)
	value := node.Value()
	pair := entry{
		span: spanOf(node), key: slices.Concat(table, key), depth: len(table), kind: value.Kind, listed: listed,
		valueStart: len(d.text) - len(strings.TrimLeft(d.text[at.end:], "="+blanks)), data: string(value.Data),
	}
	for children := value.Children(); children.Next(); {
		switch child := children.Node(); child.Kind {
		case unstable.Comment:
		case unstable.KeyValue:
			d.addPair(child, pair.key, true)
		default:
			pair.items = append(pair.items, entry{span: spanOf(child), kind: child.Kind, listed: true, data: string(child.Data)})
		}
	}
	d.entries = append(d.entries, pair)
}

// newline is the first line ending that the text uses.
func (d document) newline() string {
	index := strings.IndexAny(d.text, "\r\n")
	switch {
	case index < 0:
		return "\n"
	case strings.HasPrefix(d.text[index:], "\r\n"):
		return "\r\n"
	}
	return d.text[index : index+1]
}

func (d document) lineStart(at int) int { return strings.LastIndexByte(d.bare[:at], '\n') + 1 }

// nextLine is where the following line starts, or the end of the text.
func (d document) nextLine(at int) int {
	_, rest, _ := strings.Cut(d.bare[at:], "\n")
	return len(d.bare) - len(rest)
}

func (d document) indent(at int) string {
	line := d.text[d.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, blanks))]
}

// skipBack returns the end of the last thing before a position, comments aside.
func (d document) skipBack(at int) int { return len(strings.TrimRight(d.bare[:at], whitespace)) }

func isBlank(text string) bool { return strings.Trim(text, whitespace) == "" }

// insertLines adds lines at the start of a line, or at the end of the text.
func (d document) insertLines(at int, lines ...string) string {
	if at > 0 && d.bare[at-1] != '\n' {
		lines = slices.Insert(lines, 0, "")
	}
	return d.text[:at] + strings.Join(lines, d.newline()) + d.newline() + d.text[at:]
}

// remove takes an entry out with its comma, and its line if nothing else is on it.
func (d document) remove(e entry) string {
	var kept string
	for _, comment := range d.comments {
		if comment.start > e.start && comment.start < e.end {
			kept += d.text[comment.start:comment.end] + d.newline()
		}
	}
	before, after := d.text[:e.start], d.text[e.end:]
	if e.listed {
		next, previous := len(d.bare)-len(strings.TrimLeft(d.bare[e.end:], whitespace)), d.skipBack(e.start)-1
		if d.bare[next] == ',' {
			after = d.text[e.end:next] + d.text[next+1:]
		} else if d.bare[previous] == ',' {
			before = d.text[:previous] + d.text[previous+1:e.start]
		}
	}
	rest, indented := strings.TrimLeft(after, blanks), strings.TrimRight(before, blanks)
	first := isBlank(d.text[d.lineStart(e.start):e.start])
	last := rest == "" || rest[0] == '\r' || rest[0] == '\n'
	switch {
	case first && last && kept == "":
		return indented + strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
	case last:
		return before + strings.TrimSuffix(kept, d.newline()) + rest
	case !first && (rest[0] == '}' || rest[0] == ']'):
		return indented + kept + after
	}
	return before + kept + rest
}

// extend adds to the end of an array or an inline table, on a line of its own if the bracket has one.
func (d document) extend(list entry, item string) string {
	bracket := list.end - 1
	last := d.skipBack(bracket)
	empty, comma, trailing := last == list.valueStart+1, ",", ""
	if empty {
		comma = ""
	} else if d.bare[last-1] == ',' {
		comma, trailing = "", ","
	}
	if line := d.lineStart(bracket); line >= last {
		indent := d.indent(last)
		if d.lineStart(last) <= list.valueStart {
			indent += "  "
		}
		return d.text[:last] + comma + d.insertLines(line, indent+item+trailing)[last:]
	}
	if list.kind == unstable.InlineTable && empty && last == bracket {
		item += " "
	}
	if list.kind == unstable.InlineTable || !empty {
		item = " " + item
	}
	return d.text[:last] + comma + item + trailing + d.text[last:]
}
