package textcalls

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/llmtest"
)

var offered = []llm.Tool{{Name: "read_file", Description: "Reads.", Schema: json.RawMessage(`{}`)}, {Name: "bash", Schema: json.RawMessage(`{}`)}}

// play streams a reply in pieces, and returns it as understood, with what was shown meanwhile.
func play(t testing.TB, reply llm.Reply, history []llm.Message, pieces ...string) (understood llm.Reply, shown llm.Delta) {
	reply.Text = strings.Join(pieces, "")
	model := llmtest.New(llmtest.Script{"": {func(_ context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		for _, piece := range pieces {
			onDelta(llm.Delta{Text: piece})
		}
		return reply, nil
	}}})
	request := llm.Request{Prompt: llm.Prompt{Tools: offered}, Messages: append([]llm.Message{{Role: llm.User}}, history...)}
	understood, err := Chat(t.Context(), model, request, func(delta llm.Delta) {
		shown.Text, shown.Thinking = shown.Text+delta.Text, shown.Thinking+delta.Thinking
	})
	check.OK(t, err)
	return understood, shown
}

func describe(reply llm.Reply) (text string) {
	for _, call := range reply.Calls {
		var args any
		_ = json.Unmarshal(call.Args, &args) // the fuzz test checks that they decode
		text += fmt.Sprintf("%s %v;", call.Name, args)
	}
	return text
}

const (
	object = `{"name":"read_file","arguments":{"path":"a.go"}}`
	read   = "read_file map[path:a.go];"
)

var forms = map[string]string{
	"<tool_call>" + object + "</tool_call>": read,
	"<tool_call>\n" + object:                read,
	object:                                  read,
	object + "\n" + object:                  read + read,
	"```json\n{\n  \"name\": \"read_file\",\n  \"arguments\": {\"path\": \"a.go\"}\n}\n```": read,
	"```\n" + object + "\n```\n```json\n" + object + "\n```":                                read + read,
	`{"arguments":{"path":"a.go"},"name":"read_file"}`:                                      read,
	`{"type":"function","function":{"name":"read_file","arguments":"{\"path\":\"a.go\"}"}}`: read,
	`<tool_call>{"name":"read_file","arguments":{"path":"a.go",}</tool_call>`:               read,
	"<tool_call>{\"name\":\"bash\",\"arguments\":{\"command\":\"a\n\\\"}\"}}</tool_call>":   "bash map[command:a\n\"}];",

	"<function=read_file><parameter=path>a.go</parameter></function>":                                         read,
	"<tool_call>\n<function=read_file>\n<parameter=path>\na.go\n</parameter>\n</function>\n</tool_call>":      read,
	"<function=read_file><parameter=path>a.go":                                                                read,
	"<function=read_file><parameter=path>a.go</function><function=read_file><parameter=path>a.go</parameter>": read + read,
	"<function=bash><parameter=command>\n  a <b && c</x>\n<parameter=timeout>5</parameter></tool_call>":       "bash map[command:  a <b && c</x> timeout:5];",
	"<function=bash><parameter=command>echo '</function>'</parameter></function>":                             "bash map[command:echo '</function>'];",

	`[TOOL_CALLS]read_file[ARGS]{"path":"a.go"}`:                                           read,
	`[TOOL_CALLS]read_file[ARGS]{"path":"a.go"}[TOOL_CALLS]read_file[ARGS]{"path":"a.go"}`: read + read,
	`[TOOL_CALLS] [` + object + ", " + object + "]":                                        read + read,
	`{"name":"read_file","parameters":{"path":"a.go"}}`:                                    read,
	`<|python_tag|>{"name":"read_file","parameters":{"path":"a.go"}}<|eom_id|>`:            read,
	`<function=read_file>{"path":"a.go"}</function>`:                                       read,

	"<tool_call>read_file<arg_key>path</arg_key><arg_value>a.go</arg_value></tool_call>":         read,
	"<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.go</arg_value>\n</tool_call>\n": read,
}

func TestEveryFormSplitAtEveryByte(t *testing.T) {
	for form, want := range forms {
		for _, lead := range []string{"", "I will look at `a.go` [1] {now}.\n", "<think>Hm <b></think>\nLooking.\n"} {
			text := lead + form
			prose := strings.TrimPrefix(lead, "<think>Hm <b></think>")
			splits := [][]string{strings.Split(text, "")}
			for at := range len(text) {
				splits = append(splits, []string{text[:at], text[at:]})
			}
			for _, pieces := range splits {
				reply, shown := play(t, llm.Reply{}, nil, pieces...)
				if describe(reply) != want || reply.Text != strings.TrimSpace(prose) || strings.TrimSpace(shown.Text) != reply.Text || !reply.Calls[0].Recovered {
					t.Fatalf("%q:\ncalls %q\ntext %q\nshown %q", pieces, describe(reply), reply.Text, shown.Text)
				}
			}
		}
	}
}

func TestWhatIsNoCall(t *testing.T) {
	tagged := "<tool_call>" + object + "</tool_call>"
	for _, text := range []string{
		`{"name":"Alice"}`, `{"name":"Alice","arguments":{}}`, `{"name":"read_file","description":"Reads","parameters":{}}`,
		"Models write " + tagged + " to read a file.", "Like so:\n" + tagged + "\nis the syntax.", "You would send, for example:\n```json\n" + object + "\n```", "The syntax is `" + tagged + "`", "```go\ns := " + object + "\n```",
		"Use <function=read_file><parameter=path>a.go</parameter> to read.", "It begins with <tool_call>.", "[]", "a < b && c[0] == {}",
		"The tag `</think>` ends a thought.",
	} {
		reply, _ := play(t, llm.Reply{}, nil, text)
		check.Equal(t, text, fmt.Sprint(describe(reply), reply.Malformed, reply.Text), "false"+text)
	}
	reply, _ := play(t, llm.Reply{}, []llm.Message{{Role: llm.ToolResult, Text: "1\t<tool_call>\n2\t" + object + "</tool_call>\n"}}, "The file says:\n"+tagged)
	check.Equal(t, "a call from a file that was read", describe(reply), "")
	reply, _ = play(t, llm.Reply{Message: llm.Message{Calls: []llm.Call{{Name: "bash"}}}}, nil, tagged)
	check.Equal(t, "beside a native call", describe(reply), "bash <nil>;")
}

func TestCallsThatMustNotRunAreMalformed(t *testing.T) {
	for text, cutOff := range map[string]bool{
		"<function=bash><parameter=command>rm -r build/tm":                  true,
		`<tool_call>{"name":"bash","arguments":{"command":"rm -r bu`:        true,
		"<tool_call>" + object + "</tool_call>\nI will wait.":               false,
		`<tool_call>{"name":"deploy","arguments":{}}</tool_call>`:           false,
		`<tool_call>{"name":"bash","arguments":{"command":ls}}</tool_call>`: false,
	} {
		reply, _ := play(t, llm.Reply{CutOff: cutOff}, nil, text)
		check.Equal(t, text, fmt.Sprint(describe(reply), reply.Malformed), "true")
	}
}

func TestThinking(t *testing.T) {
	reply, shown := play(t, llm.Reply{}, nil, strings.Split("\n<think>Let me see.</think>\nYes.", "")...)
	check.Equal(t, "in tags", reply.Thinking+"|"+reply.Text, "Let me see.|Yes.")
	check.Equal(t, "as it streamed", shown, llm.Delta{Thinking: "Let me see.", Text: "\nYes."})
	reply, shown = play(t, llm.Reply{}, nil, "Let me see.</th", "ink>Yes.")
	check.Equal(t, "only a closing tag", reply.Thinking+"|"+reply.Text, "Let me see.|Yes.")
	check.Equal(t, "the tag is not shown", strings.Contains(shown.Text, "<"), false)

	reply, _ = play(t, llm.Reply{Message: llm.Message{Thinking: "I need it. " + object}}, nil)
	check.Equal(t, "a thought that ends in a call", reply.Thinking+describe(reply), "I need it."+read)
	reply, _ = play(t, llm.Reply{Message: llm.Message{Thinking: "Maybe " + object + " or not."}}, nil)
	check.Equal(t, "a call in mid-thought", describe(reply), "")
	reply, _ = play(t, llm.Reply{Message: llm.Message{Thinking: object}}, nil, "No need.")
	check.Equal(t, "a thought followed by an answer", describe(reply), "")
}

func TestSpellingToolsOut(t *testing.T) {
	spelled := Spell(llm.Request{Prompt: llm.Prompt{System: "Be brief.", Tools: offered}, Messages: []llm.Message{
		{Role: llm.Assistant, Calls: []llm.Call{llmtest.Call("read_file", "path", "a.go")}}, {Role: llm.ToolResult, Text: "content"},
	}})
	check.Contains(t, spelled.System, "Be brief.", "read_file: Reads.", "<tool_call>")
	check.Equal(t, "tools", len(spelled.Tools), 0)
	check.Equal(t, "the call reads back", describe(llm.Reply{Message: llm.Message{Calls: parseCalls(spelled.Messages[0].Text)}}), read)
	check.Equal(t, "the result's role", spelled.Messages[1].Role, llm.User)
}

func FuzzRecovery(f *testing.F) {
	for form := range forms {
		f.Add("Text "+form, uint(len(form)/2))
	}
	f.Fuzz(func(t *testing.T, text string, split uint) {
		at := int(split % uint(len(text)+1))
		reply, shown := play(t, llm.Reply{}, nil, text[:at], text[at:])
		for _, call := range reply.Calls {
			var args map[string]json.RawMessage
			if json.Unmarshal(call.Args, &args) != nil || args == nil || call.Name != "read_file" && call.Name != "bash" {
				t.Fatalf("recovered %s %s", call.Name, call.Args)
			}
		}
		if strings.Contains(text, "think>") || !utf8.ValidString(text) {
			return
		}
		if len(reply.Calls) == 0 && reply.Text != text || !strings.HasPrefix(strings.TrimSpace(text), strings.TrimSpace(reply.Text)) {
			t.Fatalf("the text became %q", reply.Text)
		}
		if !strings.HasPrefix(text, shown.Text) || len(strings.TrimSpace(shown.Text)) > len(reply.Text) {
			t.Fatalf("shown %q, but the text is %q", shown.Text, reply.Text)
		}
	})
}
