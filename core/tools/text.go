package tools

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"muster/core/llm"
	"muster/core/tools/files"
)

const (
	byteOrderMark = "\uFEFF"
	// maxEditedLines bounds the memory that matching and diffing take, which goes by lines.
	maxEditedLines = 1_000_000
)

// decode gives a file's text as UTF-8 without a byte order mark. Stray bytes pass through.
func decode(content []byte) []byte {
	if len(content) == 0 || content[0] < 0xEF { // no mark: spare a search the copy
		return content
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content) // these decoders never fail
	return decoded
}

// text is a file's content as a model sees it, with what it takes to write the same bytes back.
type text struct {
	bom string
	// body has \n for every line ending. Each really is \r\n where crlf says so, and else the separator.
	body, separator string
	crlf            []bool
}

func parseText(content string) text {
	var t text
	if rest, found := strings.CutPrefix(content, byteOrderMark); found {
		t.bom, content = byteOrderMark, rest
	}
	if t.separator = "\n"; !strings.Contains(content, "\n") {
		t.separator = "\r"
	}
	t.crlf = make([]bool, 0, strings.Count(content, t.separator))
	var body strings.Builder
	body.Grow(len(content))
	for {
		line, rest, ended := strings.Cut(content, t.separator)
		if !ended {
			body.WriteString(line)
			t.body = body.String()
			return t
		}
		line, crlf := strings.CutSuffix(line, "\r")
		body.WriteString(line)
		body.WriteByte('\n')
		t.crlf = append(t.crlf, crlf)
		content = rest
	}
}

// parseEditable refuses the files whose other bytes an edit could not leave alone.
func parseEditable(state files.State) (text, error) {
	switch {
	case bytes.HasPrefix(state.Content, []byte{0xFF, 0xFE}) || bytes.HasPrefix(state.Content, []byte{0xFE, 0xFF}):
		return text{}, errors.New("it is encoded as UTF-16, which can be read but not edited. Convert it to UTF-8 first")
	case files.IsBinary(state.Content):
		return text{}, errors.New("it is a binary file")
	case state.Mode&0o200 == 0:
		return text{}, errors.New("it is marked read-only")
	}
	t := parseText(string(state.Content))
	if len(t.crlf) > maxEditedLines {
		return text{}, fmt.Errorf("it has %d lines, and the limit is %d. Use a command such as sed", len(t.crlf), maxEditedLines)
	}
	return t, nil
}

// replace returns the edits that turn body[start:end] into new text, leaving equal lines alone.
func (t text) replace(start, end int, with string) []udiff.Edit {
	edits := udiff.Lines(t.body[start:end], with)
	for i := range edits {
		edits[i].Start += start
		edits[i].End += start
	}
	return edits
}

// apply makes sorted edits to the body and returns the file's bytes. An old line keeps its
// ending; a new one takes that of the line it replaces, or of its neighbour.
func (t text) apply(edits []udiff.Edit) ([]byte, error) {
	out := bytes.NewBufferString(t.bom)
	write := func(piece string, firstLine, lastLine int) {
		for line := range strings.Lines(piece) {
			bare, ended := strings.CutSuffix(line, "\n")
			out.WriteString(bare)
			if ended {
				out.WriteString(t.ending(min(firstLine, lastLine)))
				firstLine++
			}
		}
	}
	legacy := !utf8.ValidString(t.body)
	position, line := 0, 0
	for _, edit := range edits {
		kept, removed := t.body[position:edit.Start], t.body[edit.Start:edit.End]
		if legacy && addsNonASCII(removed, edit.New) {
			return nil, errors.New("it is not UTF-8, so only ASCII text can be added without mixing encodings. Change just the ASCII parts, or convert the file first")
		}
		write(kept, line, len(t.crlf))
		line += strings.Count(kept, "\n")
		replaced := strings.Count(removed, "\n")
		write(edit.New, line, line+max(replaced-1, 0))
		line += replaced
		position = edit.End
	}
	write(t.body[position:], line, len(t.crlf))
	return out.Bytes(), nil
}

func (t text) ending(line int) string {
	switch {
	case len(t.crlf) == 0:
		return "\n"
	case t.crlf[min(line, len(t.crlf)-1)]:
		return "\r\n"
	}
	return t.separator
}

func addsNonASCII(before, after string) bool {
	return strings.ContainsFunc(after, func(r rune) bool { return r >= utf8.RuneSelf && !strings.Contains(before, string(r)) })
}

// withLF gives a model's text the line endings of a body.
func withLF(s string) string {
	return strings.ReplaceAll(strings.TrimPrefix(s, byteOrderMark), "\r\n", "\n")
}

// splitLines splits a body into lines without their endings.
func splitLines(body string) []string {
	if body == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(body, "\n"), "\n")
}

// Head returns the longest start of s that fits in so many tokens.
func Head(s string, tokens int64) string {
	quarters := tokens * 4
	for index, r := range s {
		if quarters -= llm.QuarterTokens(r); quarters < 0 {
			return s[:index]
		}
	}
	return s
}

// Clip is Head with a note of what was left out.
func Clip(s string, tokens int64) string {
	if head := Head(s, tokens); head != s {
		return fmt.Sprintf("%s\n[Cut off here to fit the context; %d more bytes are left out.]", head, len(s)-len(head))
	}
	return s
}

// tail returns the longest end of s that fits in so many tokens.
func tail(s string, tokens int64) string {
	start := len(s)
	for quarters := tokens * 4; start > 0; {
		r, size := utf8.DecodeLastRuneInString(s[:start])
		if quarters -= llm.QuarterTokens(r); quarters < 0 {
			break
		}
		start -= size
	}
	return s[start:]
}

// clipLine shortens a line, saying by how much.
func clipLine(line string, tokens int64) string {
	kept := Head(line, tokens)
	if len(kept) < len(line) {
		kept += fmt.Sprintf(" [%d more characters on this line]", utf8.RuneCountInString(line[len(kept):]))
	}
	return strings.ToValidUTF8(kept, "\uFFFD")
}

// page collects lines until a budget of tokens is spent. It always takes the first.
type page struct {
	strings.Builder
	room  int64
	lines int
}

func (p *page) add(line string) bool {
	if p.room -= llm.EstimateTokens(line) + 1; p.room < 0 && p.lines > 0 {
		return false
	}
	p.WriteString(line)
	p.WriteByte('\n')
	p.lines++
	return true
}

func (p *page) note(format string, args ...any) { fmt.Fprintf(p, "["+format+"]\n", args...) }
