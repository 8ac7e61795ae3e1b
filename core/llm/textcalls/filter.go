package textcalls

import (
	"slices"
	"strings"
	"unicode"

	"muster/core/llm"
)

// openers are how a call can begin, without whitespace.
type openers []string

var (
	tags        = []string{"<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>"}
	fenceStarts = []string{"", "```", "```json", "```xml", "```tool_call", "```tool_code"}
)

const openingCharacters = "<[{`"

func openersFor(tools []llm.Tool) (all openers) {
	objects := []string{`{"arguments":`, `{"parameters":`, `{"type":"function"`}
	for _, tool := range tools {
		objects = append(objects, `{"name":"`+tool.Name+`"`)
	}
	for _, fence := range fenceStarts {
		for _, tag := range tags {
			all = append(all, fence+tag)
		}
		for _, object := range objects {
			all = append(all, fence+object, fence+"["+object)
		}
	}
	return all
}

// match reports whether the text begins with an opener, or ends while it still might.
func (o openers) match(text string) (whole, partial bool) {
	const longest = 120
	start := make([]byte, 0, longest)
	for i := 0; i < len(text) && len(start) < longest; i++ {
		if text[i] > ' ' {
			start = append(start, text[i])
		}
	}
	for _, opener := range o {
		shared := min(len(opener), len(start))
		if opener[:shared] == string(start[:shared]) {
			whole, partial = whole || shared == len(opener), true
		}
	}
	return whole, partial
}

func (openers) tagged(text string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(text, tag) })
}

// find returns where the first opener starts. Failing that, it returns where one may be starting.
func (o openers) find(text string) (at int, found bool) {
	for {
		offset := strings.IndexAny(text[at:], openingCharacters)
		if offset < 0 {
			return len(text), false
		}
		at += offset
		if whole, partial := o.match(text[at:]); partial {
			return at, whole
		}
		at++
	}
}

// filter sorts a stream's text into answer and thinking, and stops showing it where a call begins.
type filter struct {
	openers openers
	emit    func(llm.Delta)

	held                       string
	started, thinking, calling bool
}

func (f *filter) take(delta llm.Delta) {
	if !f.calling {
		f.held += delta.Text
	}
	delta.Text = ""
	if !f.started {
		bare := strings.TrimLeftFunc(f.held, unicode.IsSpace)
		if rest, opened := strings.CutPrefix(bare, thinkOpen); opened {
			f.held, f.thinking = rest, true
		}
		f.started = f.thinking || !strings.HasPrefix(thinkOpen, bare)
	}
	if f.started {
		if before, after, closed := strings.Cut(f.held, thinkClose); closed && f.thinking {
			delta.Thinking += before
			f.held, f.thinking = after, false
		} else if closed { // what came before was thinking, which only the finished reply can put right
			f.held = before + after
		}
		f.release(&delta)
	}
	delta.Calling = delta.Calling || f.calling
	f.emit(delta)
}

func (f *filter) release(delta *llm.Delta) {
	end := len(f.held)
	if tag := strings.LastIndexByte(f.held, '<'); tag >= 0 && strings.HasPrefix(thinkClose, f.held[tag:]) {
		end = tag
	}
	if f.thinking {
		delta.Thinking += f.held[:end]
	} else if !f.calling {
		end, f.calling = f.openers.find(f.held[:end])
		delta.Text = f.held[:end]
	}
	f.held = f.held[end:]
}
