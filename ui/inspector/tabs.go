package inspector

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"muster/core"
	"muster/core/llm"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// tab makes its content only when asked. text is what Copy gives.
type tab struct {
	name  string
	text  func() string
	items func() []transcript.Item
}

var mono = look.Style{Face: look.Face{Size: 12, Mono: true}}

func textTab(name, text string, style look.Style) tab {
	return tab{name, func() string { return text }, func() []transcript.Item { return transcript.Plain(name, text, style) }}
}

func markdownTab(name, text string) tab {
	return tab{name, func() string { return text }, func() []transcript.Item { return Reply(name, llm.Message{Text: text}) }}
}

func (i *Inspector) tabsOf(node *core.Node) []tab {
	switch node.Kind {
	case core.GenerationSpan:
		return i.generationTabs(node)
	case core.ToolSpan:
		tabs := []tab{textTab(words.T("Result"), node.Made(), mono), textTab(words.T("Arguments"), indented([]byte(node.Given())), mono)}
		if node.Diff != "" {
			tabs = slices.Insert(tabs, 0, tab{words.T("Diff"), func() string { return node.Diff }, func() []transcript.Item {
				return []transcript.Item{{Key: "diff", Build: func(p *transcript.Page) { p.Diff(node.Title, node.Diff) }}}
			}})
		}
		return tabs
	case core.AgentSpan:
		tabs := []tab{markdownTab(words.T("Report"), node.Made()), textTab(words.T("Brief"), node.Given(), look.Body)}
		if node.Parent.Kind == core.ToolSpan {
			tabs = append(tabs, textTab(words.T("What its caller got"), node.Parent.Made(), look.Body))
		}
		return tabs
	case core.MessageSpan:
		return []tab{textTab(words.T("Message"), node.Given(), look.Body)}
	default:
		return []tab{markdownTab(words.T("Answer"), node.Made()), textTab(words.T("Prompt"), node.Given(), look.Body)}
	}
}

func (i *Inspector) generationTabs(node *core.Node) []tab {
	reply, request := node.Message(llm.Assistant), &sent{}
	if i.sent != nil {
		request = i.sent
	}
	thinking := reply.Thinking
	reply.Thinking = ""
	return []tab{
		{words.T("Output"), func() string { return inWords(reply) }, func() []transcript.Item { return Reply("output", reply) }},
		{words.T("Input"), request.inWords, request.items},
		textTab(words.T("Thinking"), thinking, look.Body.In(look.Muted)),
		{"JSON", func() string { return request.body }, func() []transcript.Item { return transcript.Plain("json", request.readable, mono) }},
	}
}

// Reply lays out what a model wrote: its thinking, its text and its calls.
func Reply(key string, reply llm.Message) []transcript.Item {
	items := transcript.Plain(key+"/thinking", strings.TrimSpace(reply.Thinking), look.Note)
	items = append(items, transcript.Markdown(key, reply.Text, false)...)
	for n, call := range reply.Calls {
		items = append(items, transcript.Item{Key: fmt.Sprint(key, "/call", n), Build: func(p *transcript.Page) {
			p.Space(6)
			p.Text(transcript.Span{Text: call.Name, Style: look.Small.Strong()})
			p.Code("json", indented(call.Args))
		}})
	}
	return items
}

func indented(encoded []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, encoded, "", "  ") != nil {
		return string(encoded)
	}
	return out.String()
}

func inWords(message llm.Message) string {
	text := message.Text
	if message.Thinking != "" {
		text = "<think>" + message.Thinking + "</think>\n" + text
	}
	for _, call := range message.Calls {
		text += fmt.Sprintf("\n%s %s", call.Name, call.Args)
	}
	for _, image := range message.Images {
		text += fmt.Sprintf("\n[%s, %s]", image.Type, format.Bytes(int64(len(image.Data))))
	}
	return strings.TrimLeft(text, "\n")
}

// each visits the parts of the request in the order sent.
func (s *sent) each(visit func(role, text string)) {
	if s.body == "" {
		return
	}
	visit("system", s.request.System)
	var tools []string
	for _, tool := range s.request.Tools {
		tools = append(tools, tool.Name)
	}
	if tools != nil {
		visit("tools", strings.Join(tools, ", "))
	}
	for _, message := range s.request.Messages {
		visit(format.Join(string(message.Role), message.ToolName), inWords(message))
	}
}

func (s *sent) inWords() string {
	var all strings.Builder
	s.each(func(role, text string) { fmt.Fprintf(&all, "[%s]\n%s\n\n", role, text) })
	return all.String()
}

func (s *sent) items() (items []transcript.Item) {
	s.each(func(role, text string) {
		key := fmt.Sprint("input", len(items))
		items = append(items, transcript.Plain(key+"/role", role, look.Action)...)
		items = append(append(items, transcript.Plain(key, text, look.Small)...), transcript.Space(key, 10))
	})
	return items
}
