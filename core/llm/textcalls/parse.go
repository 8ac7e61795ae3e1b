package textcalls

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"muster/core/llm"
)

// parser reads calls off the front of a text.
type parser struct {
	rest  string
	calls []llm.Call
}

var (
	// Wrappers are skipped wherever they stand, because models leave out any of them.
	wrapper    = regexp.MustCompile(`^(</?tool_call>|</function>|\[TOOL_CALLS\]|<\|(python_tag|eom_id|eot_id)\|>|[\[\],;])`)
	fence      = regexp.MustCompile("^```\\w*")
	xmlCall    = regexp.MustCompile(`^<function=([\w.-]+)>`)
	xmlKey     = regexp.MustCompile(`^<parameter=([\w.-]+)>`)
	mistral    = regexp.MustCompile(`^([\w.-]+)(\[CALL_ID\]\w+)?\[ARGS\]`)
	glmCall    = regexp.MustCompile(`^<tool_call>\s*([\w.-]+)\s*(<arg_key>|</tool_call>)`)
	glmPair    = regexp.MustCompile(`(?s)^<arg_key>\s*([\w.-]+)\s*</arg_key>\s*<arg_value>(.*?)</arg_value>`)
	structural = `<parameter=|</function>|</tool_call>|<function=`
	closedEnd  = regexp.MustCompile(`</parameter>\s*(` + structural + "|```\\s*$|$)")
	openEnd    = regexp.MustCompile(structural + `|$`)
)

// parseCalls returns the calls in a text that holds nothing else, or nil.
func parseCalls(text string) []llm.Call {
	p := parser{rest: text}
	fenced := strings.HasPrefix(text, "```")
	for p.rest = strings.TrimSpace(p.rest); p.rest != ""; p.rest = strings.TrimSpace(p.rest) {
		understood := true
		if match := glmCall.FindStringSubmatch(p.rest); match != nil {
			p.rest = p.rest[len(match[0])-len(match[2]):]
			p.glm(match[1])
		} else if match := p.take(xmlCall); match != nil {
			understood = p.xml(match[1])
		} else if match := p.take(mistral); match != nil {
			understood = p.arguments(match[1])
		} else if p.take(wrapper) == nil && (!fenced || p.take(fence) == nil) {
			understood = p.jsonCall()
		}
		if !understood {
			return nil
		}
	}
	return p.calls
}

// take consumes a pattern, and any whitespace before it.
func (p *parser) take(pattern *regexp.Regexp) []string {
	bare := strings.TrimLeft(p.rest, " \t\r\n")
	match := pattern.FindStringSubmatch(bare)
	if match != nil {
		p.rest = bare[len(match[0]):]
	}
	return match
}

func (p *parser) add(name string, args any) {
	encoded, _ := json.Marshal(args) // strings, or JSON that has been checked
	p.calls = append(p.calls, llm.Call{Name: name, Args: encoded})
}

func (p *parser) glm(name string) {
	args := map[string]string{}
	for pair := p.take(glmPair); pair != nil; pair = p.take(glmPair) {
		args[pair[1]] = pair[2]
	}
	p.add(name, args)
}

func (p *parser) xml(name string) bool {
	if strings.HasPrefix(strings.TrimSpace(p.rest), "{") {
		return p.arguments(name)
	}
	args := map[string]string{}
	for key := p.take(xmlKey); key != nil; key = p.take(xmlKey) {
		// A value is raw text. It ends at its closing tag, or without one at the next piece of the call.
		end := openEnd.FindStringIndex(p.rest)[0]
		next := end
		if closed := closedEnd.FindStringIndex(p.rest); closed != nil && (closed[0] < end || !xmlKey.MatchString(p.rest[end:]) && !strings.Contains(p.rest[:closed[0]], "<function=")) {
			end, next = closed[0], closed[0]+len("</parameter>")
		} else if strings.Contains(p.rest[:end], "</parameter>") {
			return false
		}
		args[key[1]] = strings.TrimSuffix(strings.TrimPrefix(p.rest[:end], "\n"), "\n")
		p.rest = p.rest[next:]
	}
	p.add(name, args)
	return true
}

func (p *parser) arguments(name string) bool {
	object := p.object()
	if object != nil {
		p.add(name, object)
	}
	return object != nil
}

type jsonCall struct {
	Name       string          `json:"name"`
	Arguments  json.RawMessage `json:"arguments"`
	Parameters json.RawMessage `json:"parameters"`
	Function   *jsonCall       `json:"function"`
	Type       string          `json:"type"`
	ID         string          `json:"id"`
}

func (p *parser) jsonCall() bool {
	var call jsonCall
	decoder := json.NewDecoder(bytes.NewReader(p.object()))
	decoder.DisallowUnknownFields() // with a description it is a tool's definition, not a call
	if decoder.Decode(&call) != nil {
		return false
	}
	call = *cmp.Or(call.Function, &call)
	args := json.RawMessage(cmp.Or(string(call.Arguments), string(call.Parameters), "{}"))
	var encodedTwice string
	if json.Unmarshal(args, &encodedTwice) == nil {
		args = json.RawMessage(cmp.Or(strings.TrimSpace(encodedTwice), "{}"))
	}
	if call.Name == "" || !json.Valid(args) || args[0] != '{' {
		return false
	}
	p.add(call.Name, args)
	return true
}

// object consumes a JSON object. It mends only what cannot change a value: raw line breaks in
// strings, a comma before a closing bracket, and the last brace missing before a closing tag.
func (p *parser) object() json.RawMessage {
	text := strings.TrimSpace(p.rest)
	if !strings.HasPrefix(text, "{") {
		return nil
	}
	var out []byte
	depth, inString, i := 0, false, 0
	for ; i < len(text) && (i == 0 || depth > 0); i++ {
		switch c := text[i]; {
		case inString && c == '\\' && i+1 < len(text):
			i++
			out = append(out, c, text[i])
		case inString && c < ' ':
			escaped, _ := json.Marshal(string(rune(c))) // a string always encodes
			out = append(out, bytes.Trim(escaped, `"`)...)
		case inString || c == '"':
			inString = inString != (c == '"')
			out = append(out, c)
		case c == '<' && depth == 1:
			out, depth, i = append(out, '}'), 0, i-1
		case c == '}' || c == ']':
			out, depth = append(bytes.TrimSuffix(bytes.TrimSpace(out), []byte(",")), c), depth-1
		default:
			if out = append(out, c); slices.Contains([]byte("{["), c) {
				depth++
			}
		}
	}
	if p.rest = text[i:]; !json.Valid(out) {
		return nil
	}
	return out
}
