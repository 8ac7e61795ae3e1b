package transcript

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"muster/core/fence"
	"muster/ui/look"
)

// A long text becomes several items, so that only the part in view is laid out.
const (
	pieceBytes = 16 << 10
	// Markdown that runs on for longer than this with no blank line is shown as plain text, and a code block for longer than that.
	maxProseBytes, maxCodeBytes = 48 << 10, 400 << 10
)

// Plain returns the items of a text.
func Plain(key, text string, style look.Style) (items []Item) {
	for glue := (*string)(nil); text != ""; {
		end := len(text)
		if end > pieceBytes {
			end = cutPoint(text[:pieceBytes+1])
		}
		piece, endsLine := strings.CutSuffix(text[:end], "\n")
		items = append(items, Item{
			Key: fmt.Sprint(key, "#", len(items)), Revision: len(piece), Text: piece, glue: glue,
			Build: func(p *Page) { p.Text(Span{Text: piece, Style: style}) },
		})
		text, glue = text[end:], new("")
		if endsLine {
			*glue = "\n"
		}
	}
	return items
}

// cutPoint is after the last line, else the last word, else the last character.
func cutPoint(text string) int {
	for _, gap := range []byte{'\n', ' '} {
		if index := strings.LastIndexByte(text[:len(text)-1], gap); index > 0 {
			return index + 1
		}
	}
	end := len(text) - 1
	for end > len(text)-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// Markdown returns the items of a text that is whole, or still growing.
func Markdown(key, text string, growing bool) (items []Item) {
	for text != "" {
		end, hasCode := blocksEnd(text)
		piece, pieceKey := text[:end], key
		if text = text[end:]; len(items) > 0 {
			pieceKey = fmt.Sprint(key, "/", len(items))
			items = append(items, Space(pieceKey+"/above", blockGap))
		}
		switch {
		case hasCode && len(piece) > maxCodeBytes:
			items = append(items, Plain(pieceKey, piece, look.Code)...)
		case !hasCode && len(piece) > maxProseBytes:
			items = append(items, Plain(pieceKey, piece, look.Body)...)
		case growing && text == "":
			items = append(items, Item{Key: pieceKey, Revision: len(piece), Text: piece, Build: func(p *Page) { p.Stream(piece) }})
		default:
			items = append(items, Item{Key: pieceKey, Revision: -len(piece), Text: piece, Build: func(p *Page) { p.Markdown(piece) }})
		}
	}
	return items
}

// blocksEnd finds the first place past the size of a piece where a new block begins at the left edge.
func blocksEnd(text string) (end int, hasCode bool) {
	if len(text) <= pieceBytes {
		return len(text), false
	}
	open, afterBlank, prose := "", false, 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if end >= pieceBytes && open == "" && afterBlank && trimmed != "" && line[0] == trimmed[0] {
			break
		}
		next := fence.After(open, trimmed)
		if open == "" && next == "" {
			prose += len(line)
		}
		open, end, afterBlank = next, end+len(line), trimmed == ""
	}
	return end, prose < end && prose <= maxProseBytes
}
