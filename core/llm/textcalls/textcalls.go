// Package textcalls understands what models write into their text that belongs elsewhere:
// tool calls and thinking. It also gives tools to models that have no place for them.
package textcalls

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/core/llm"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	// maxCandidates keeps a text that is full of markup from taking quadratic time.
	maxCandidates = 64
)

// Chat is the provider's Chat with calls and thinking taken out of the text. Markup is held back
// from the deltas; the reply has the last word on what was text after all.
func Chat(ctx context.Context, provider llm.Provider, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	r := reader{request: request, openers: openersFor(request.Tools)}
	stream := filter{openers: r.openers, emit: onDelta}
	reply, err := provider.Chat(ctx, Adapt(request), stream.take)
	reply.Message = splitThinking(reply.Message)
	if err == nil && len(reply.Calls) == 0 {
		r.recover(&reply)
	}
	for i, call := range reply.Calls { // the next provider may need an id where this one gave none
		reply.Calls[i].ID = cmp.Or(call.ID, "call_"+strings.ToLower(rand.Text()[:8]))
	}
	return reply, err
}

// Adapt rewrites a request for what its model cannot take.
func Adapt(request llm.Request) llm.Request {
	if request.ToolsAsText {
		request = Spell(request)
	}
	if request.Blind { // another model may have been shown some
		request.Messages = slices.Clone(request.Messages)
		for i := range request.Messages {
			request.Messages[i].Images = nil
		}
	}
	return request
}

func splitThinking(message llm.Message) llm.Message {
	rest, opened := strings.CutPrefix(strings.TrimSpace(message.Text), thinkOpen)
	thought, answer, closed := strings.Cut(rest, thinkClose)
	// Some templates write the opening tag themselves. A closing one that is being talked about is not theirs.
	onlyClosed := closed && message.Thinking == "" && !strings.Contains(thought, thinkOpen) && strings.Count(thought, "`")%2 == 0 && strings.Count(thought, `"`)%2 == 0
	if opened || onlyClosed {
		message.Thinking, message.Text = message.Thinking+strings.TrimSpace(thought), strings.TrimSpace(answer)
	}
	return message
}

type reader struct {
	request llm.Request
	openers openers
}

func (r reader) recover(reply *llm.Reply) {
	source := &reply.Text
	if strings.TrimSpace(reply.Text) == "" {
		source = &reply.Thinking
	}
	start, calls := r.findTail(*source)
	switch {
	case calls == nil:
		reply.Malformed = reply.Malformed || len(r.request.Tools) > 0 && brokenCall(reply.Text)
	case r.wasRead((*source)[start:]) || announcesExample.MatchString((*source)[:start]):
	// A call that was cut off can still look whole, as its closing tags are optional.
	case reply.CutOff || slices.ContainsFunc(calls, r.notOffered):
		reply.Malformed = len(r.request.Tools) > 0 && (r.openers.tagged((*source)[start:]) || reply.CutOff)
	default:
		for i := range calls {
			calls[i].Recovered = true
		}
		*source, reply.Calls = strings.TrimSpace((*source)[:start]), calls
	}
}

// findTail returns the calls that the text ends in, and where they start.
func (r reader) findTail(text string) (start int, calls []llm.Call) {
	for range maxCandidates {
		offset, found := r.openers.find(text[start:])
		if !found {
			break
		}
		start += offset
		// Inside a code span or a block that was opened earlier, it is being shown and not made.
		if strings.Count(text[:start], "`")%2 == 0 {
			if calls = parseCalls(text[start:]); calls != nil {
				return start, calls
			}
		}
		start++
	}
	return 0, nil
}

func (r reader) notOffered(call llm.Call) bool {
	return !slices.ContainsFunc(r.request.Tools, func(tool llm.Tool) bool { return tool.Name == call.Name })
}

// wasRead is true of a call that the model only repeats from a file or a page.
func (r reader) wasRead(markup string) bool {
	markup = squeeze(fences.ReplaceAllString(markup, ""))
	return slices.ContainsFunc(r.request.Messages, func(m llm.Message) bool {
		return m.Role == llm.ToolResult && strings.Contains(squeeze(lineNumbers.ReplaceAllString(m.Text, "")), markup)
	})
}

var (
	fences           = regexp.MustCompile("```\\w*")
	lineNumbers      = regexp.MustCompile(`(?m)^\d+\t`)
	tagOnItsOwn      = regexp.MustCompile(`(?m)^\s*(<tool_call>|<function=|\[TOOL_CALLS\])`)
	announcesExample = regexp.MustCompile(`(?i)\b(for example|an example|example call|e\.g|syntax|looks like)\b[^\n.]*[:.]\s*$`)
	proseAfter       = regexp.MustCompile(`(?s)(</tool_call>|</function>)[^<]*\w[^<]*$`)
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// brokenCall is true of a text that begins or ends with what can only have been meant as a call.
func brokenCall(text string) bool {
	at := tagOnItsOwn.FindStringIndex(text)
	return at != nil && strings.Count(text[:at[0]], "`")%2 == 0 && (at[0] == 0 || !proseAfter.MatchString(text[at[0]:]))
}

// Spell rewrites a request for a model whose template knows neither tools nor their results.
func Spell(request llm.Request) llm.Request {
	if len(request.Tools) > 0 {
		request.System += "\n\nTools:"
		for _, tool := range request.Tools {
			request.System += fmt.Sprintf("\n- %s: %s Arguments: %s", tool.Name, tool.Description, llm.PlainJSON(tool.Schema))
		}
		request.System += "\nTo call a tool, end your reply with:\n" + `<tool_call>{"name":"TOOL","arguments":{...}}</tool_call>`
	}
	spelled := make([]llm.Message, len(request.Messages))
	for i, message := range request.Messages {
		spelled[i] = llm.Message{Role: message.Role, Text: message.Text, Thinking: message.Thinking, Extras: llm.Extras{Images: message.Images}}
		for _, call := range message.Calls {
			spelled[i].Text += fmt.Sprintf("\n"+`<tool_call>{"name":%q,"arguments":%s}</tool_call>`, call.Name, llm.PlainJSON(call.Args))
		}
		if message.Role == llm.ToolResult {
			spelled[i].Role, spelled[i].Text = llm.User, "<tool_response>\n"+message.Text+"\n</tool_response>"
		}
	}
	request.Tools, request.Messages = nil, spelled
	return request
}
