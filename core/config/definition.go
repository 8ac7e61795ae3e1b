package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"muster/core/schema"
)

// Names is a list, which may be written as one string with commas.
type Names []string

// UnmarshalJSON accepts both forms.
func (n *Names) UnmarshalJSON(data []byte) error {
	var joined *string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(n))
	}
	if joined != nil {
		*n = append(Names{}, strings.FieldsFunc(*joined, func(r rune) bool { return r == ',' })...)
	}
	return nil
}

// Definition is one agent as a file has it, or why it cannot be used.
type Definition struct {
	Agent
	// Notices are about what was left out of an agent that works all the same.
	Notices []string
	Err     error
}

// ParseAgents reads a Markdown definition, or all those of a JSON file.
func ParseAgents(file string, content []byte) []Definition {
	text := PlainText(content)
	if extension := filepath.Ext(file); fold(extension) != ".json" {
		return []Definition{parseMarkdown(strings.TrimSuffix(filepath.Base(file), extension), text)}
	}
	var all struct {
		Agents map[string]json.RawMessage `json:"agents"`
	}
	if err := decodeJSON(text, &all); err != nil {
		return []Definition{{Err: err}}
	}
	if all.Agents == nil {
		return []Definition{{Err: errors.New(`it must have the form {"agents": {"NAME": {...}}}`)}}
	}
	var definitions []Definition
	for _, name := range slices.Sorted(maps.Keys(all.Agents)) {
		definition := parseFields(name, all.Agents[name])
		if definition.Err != nil {
			definition.Err = fmt.Errorf("agent %s: %w", name, definition.Err)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

var (
	frontMatter      = regexp.MustCompile(`(?ms)\A\s*^---[ \t]*\n(.*?)^---[ \t]*$(.*)`)
	plainDescription = regexp.MustCompile(`(?i)^(description:[ \t]+)([^"'|>\s].*)`)
	// A line of an example in a description, such as "user: ...", is no field.
	nextField   = regexp.MustCompile(`^(#|[a-z][\w-]*:|(?i:name|mode|model|\w*tools|temperature):)`)
	exampleLine = regexp.MustCompile(`^(user|assistant):`)
	bareStar    = regexp.MustCompile(`(?im)^(\w*tools:[ \t]+)\*`)
)

func parseMarkdown(name, text string) Definition {
	parts := frontMatter.FindStringSubmatchIndex(text)
	if parts == nil {
		return Definition{Err: errors.New("it must begin with its fields between two lines of ---")}
	}
	// The empty lines keep the parser's line numbers those of the file.
	fields := strings.Repeat("\n", strings.Count(text[:parts[2]], "\n")) + text[parts[2]:parts[3]]
	// The parser's time and memory grow with the square of the nesting, and far faster with aliases.
	const maxBytes, maxTokens = 64 << 10, 5000
	if len(fields) > maxBytes {
		return Definition{Err: errors.New("its fields take more than 64 KB")}
	}
	fields = quoteLooseValues(fields)
	if tokens := lexer.Tokenize(fields); len(tokens) > maxTokens {
		return Definition{Err: fmt.Errorf("its fields have more than %d parts", maxTokens)}
	} else if i := slices.IndexFunc(tokens, func(t *token.Token) bool { return t.Type == token.AliasType }); i >= 0 {
		return Definition{Err: fmt.Errorf("line %d: a value that begins with * must be in quotes", tokens[i].Position.Line)}
	}
	asJSON, err := yaml.YAMLToJSON([]byte(fields))
	if located, ok := errors.AsType[yaml.Error](err); ok {
		return Definition{Err: fmt.Errorf("line %d: %s", located.GetToken().Position.Line, located.GetMessage())}
	} else if err != nil {
		return Definition{Err: err}
	}
	definition := parseFields(name, asJSON)
	definition.Prompt = cmp.Or(strings.TrimSpace(text[parts[4]:parts[5]]), definition.Prompt)
	return definition
}

// quoteLooseValues turns Claude Code's front matter into YAML. It writes descriptions unquoted,
// colons and line breaks and all.
func quoteLooseValues(fields string) string {
	lines := strings.Split(bareStar.ReplaceAllString(fields, `$1"*"`), "\n")
	for i := range lines {
		match := plainDescription.FindStringSubmatch(lines[i])
		if match == nil {
			continue
		}
		description := match[2]
		for next := i + 1; next < len(lines) && (!nextField.MatchString(lines[next]) || exampleLine.MatchString(lines[next])); next++ {
			description, lines[next] = strings.TrimSpace(description)+" "+strings.TrimSpace(lines[next]), ""
		}
		lines[i] = match[1] + "'" + strings.ReplaceAll(strings.TrimSpace(description), "'", "''") + "'"
	}
	return strings.Join(lines, "\n")
}

var (
	otherFieldNames = map[string]string{"tools": "allowed_tools", "disallowedtools": "denied_tools", "maxturns": "max_iterations"}
	usedFields      = []string{
		"name", "description", "mode", "model", "temperature", "think", "allowed_tools", "denied_tools", "can_spawn_subagent",
		"max_iterations", "permissions", "handoffs", "output_schema", "system_prompt",
	}
	// A field that is not used is passed over, unless it could be a misspelt limit.
	nearMiss  = regexp.MustCompile(`^(mod|tem|all|den|dis|can|max|per|pat|lim|tim|han|out)|tool`)
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pN _.-]*$`)
)

func parseFields(name string, fields json.RawMessage) (d Definition) {
	var written map[string]json.RawMessage
	if len(bytes.TrimSpace(fields)) > 0 && json.Unmarshal(fields, &written) != nil {
		return Definition{Err: errors.New("its fields must be names with values")}
	}
	renamed := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		field := cmp.Or(otherFieldNames[fold(key)], fold(key))
		switch {
		case field == "color":
		case !slices.Contains(usedFields, field) && (field == "permissionmode" || !nearMiss.MatchString(field)):
			d.Notices = append(d.Notices, fmt.Sprintf("the field %s is not used", key))
		case renamed[field] != nil:
			return Definition{Err: fmt.Errorf("%s is given twice", field)}
		default:
			renamed[field] = written[key]
			// 10.0 and "10" leave no doubt.
			if number, err := strconv.ParseFloat(strings.Trim(string(written[key]), `"`), 64); err == nil && (field == "temperature" || field == "max_iterations") && math.Abs(number) < 1e9 {
				renamed[field] = strconv.AppendFloat(nil, number, 'f', -1, 64)
			}
		}
	}
	encoded, _ := json.Marshal(renamed) // it was just decoded
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&d.Agent); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Definition{Err: fmt.Errorf("%s cannot be of type %s", cmp.Or(mistyped.Field, "a list of names"), mistyped.Value)}
		}
		return Definition{Err: errors.New(strings.TrimPrefix(err.Error(), "json: "))}
	}
	d.Name, d.Mode = fold(cmp.Or(d.Name, name)), AgentMode(fold(string(d.Mode)))
	d.Err = errors.Join(d.resolveTools(), d.validate())
	return d
}

func (d *Definition) validate() error {
	var c checker
	c.require(validName.MatchString(d.Name) && utf8.RuneCountInString(d.Name) <= 64, "must be up to 64 letters, digits, spaces, dots, dashes or underscores", "name")
	c.require(slices.Contains([]AgentMode{"", Primary, Subagent, Any}, d.Mode), "must be primary, subagent or all", "mode")
	c.sampling(Sampling{Temperature: *cmp.Or(d.Temperature, new(0.0)), Think: d.Think})
	c.require(d.MaxSteps >= 0, notNegative, "max_iterations")
	c.require(d.Permissions.Limits.TimeoutSeconds >= 0, notNegative, "permissions", "limits", "timeout_seconds")
	c.paths(d.Permissions.Paths)
	for i, target := range d.Handoffs {
		d.Handoffs[i] = fold(target)
	}
	if c.first != nil {
		return errors.New(c.first.String())
	}
	if string(d.OutputSchema) == "null" {
		d.OutputSchema = nil
	}
	_, err := schema.Compile(d.OutputSchema)
	return err
}

// toolNames maps what definitions call tools, folded and without underscores, to Muster's names.
// Those that map to nothing are Claude Code's tools that Muster lacks.
var toolNames = map[string]string{
	"readfile": "read_file", "read": "read_file",
	"listfiles": "list_files", "listfile": "list_files", "list": "list_files", "ls": "list_files", "glob": "list_files",
	"grepsearch": "grep_search", "grep": "grep_search", "search": "grep_search", "searchcode": "grep_search",
	"writefile": "write_file", "write": "write_file",
	"editfile": "edit_file", "edit": "edit_file", "multiedit": "edit_file",
	"bash": "bash", "executebash": "bash",
	"webfetch": "web_fetch", "web": "web_fetch",
	"task": TaskTool, "agent": TaskTool, "subagentonce": TaskTool, "taskdispatcher": TaskTool,
	"handoff":      "handoff",
	"notebookedit": "", "notebookread": "", "todowrite": "", "todoread": "", "websearch": "", "bashoutput": "", "killshell": "",
	"killbash": "", "exitplanmode": "", "slashcommand": "", "askuserquestion": "", "skill": "",
}

func (d *Definition) resolveTools() error {
	resolve := func(written Names) (known Names, lacking, unknown []string) {
		known = Names{}
		for _, name := range written {
			switch tool, listed := toolNames[strings.ReplaceAll(fold(name), "_", "")]; {
			case fold(name) == "":
			case strings.HasPrefix(fold(name), MCPPrefix):
				known = append(known, strings.TrimSuffix(fold(name), "__*"))
			case !listed:
				unknown = append(unknown, strings.TrimSpace(name))
			case tool == "":
				lacking = append(lacking, strings.TrimSpace(name))
			case !slices.Contains(known, tool):
				known = append(known, tool)
			}
		}
		return known, lacking, unknown
	}
	if slices.Contains(d.Allowed, "*") {
		d.Allowed = nil
	}
	if allowed, lacking, unknown := resolve(d.Allowed); d.Allowed != nil {
		if d.Allowed = allowed; len(lacking)+len(unknown) > 0 {
			d.Notices = append(d.Notices, "these are not tools of Muster, and were left out: "+strings.Join(append(lacking, unknown...), ", "))
		}
	}
	for i, name := range d.Denied { // Muster cannot deny a part of a tool, such as Bash(rm:*), so it denies all
		d.Denied[i], _, _ = strings.Cut(name, "(")
	}
	denied, _, unknown := resolve(d.Denied)
	if d.Denied = append(Names(nil), denied...); len(unknown) > 0 { // passing over it would allow what was meant to be denied
		return fmt.Errorf("denied_tools names %s, which is not a tool", strings.Join(unknown, ", "))
	}
	return nil
}

// Markdown writes an agent as a definition.
func (a Agent) Markdown() (string, error) {
	prompt := a.Prompt
	a.Prompt = ""
	asJSON, err := json.Marshal(a)
	if err != nil {
		return "", err
	}
	fields, err := yaml.JSONToYAML(asJSON)
	return "---\n" + string(fields) + "---\n" + prompt + "\n", err
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
