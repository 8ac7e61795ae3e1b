package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"muster/core/check"
	"muster/core/llm/llmtest"
	"muster/core/permit"
	"muster/core/tools/files"
)

// bench runs tools on a real folder, with everything allowed.
type bench struct {
	testing.TB
	Workspace
	tools   []Tool
	gate    Gate
	changes []files.Change
}

func newBench(t testing.TB) *bench {
	b := &bench{TB: t, tools: BuiltIn(), Workspace: Workspace{Project: check.Dir(t), Budget: 8000, Seen: &Seen{}}}
	b.Policy = func() permit.Policy { return permit.Policy{Mode: permit.All, Project: b.Project} }
	b.gate = Gate{
		Permit:   func(permit.Need) error { return nil },
		Progress: func(string) {},
		Record:   func(changes ...files.Change) error { b.changes = append(b.changes, changes...); return nil },
	}
	return b
}

func (b *bench) write(name, content string) { b.Helper(); check.Write(b, b.Project, name, content) }
func (b *bench) file(name string) string    { return check.Read(b.Project, name) }

// call returns a tool's output, after its error if it had one.
func (b *bench) call(name string, args ...any) string {
	tool := b.tools[slices.IndexFunc(b.tools, func(tool Tool) bool { return tool.Name == name })]
	parsed, err := tool.Parse(llmtest.Call(name, args...).Args)
	check.OK(b, err)
	action, err := tool.Prepare(&b.Workspace, parsed)
	if err == nil && action.Preview != nil {
		_, err = action.Preview()
	}
	output := ""
	if err == nil {
		output, err = action.Run(b.Context(), b.gate)
	}
	if err != nil {
		return "Error: " + err.Error() + "\n" + output
	}
	return output
}

func TestArgumentsThatAreHalfRight(t *testing.T) {
	for _, c := range []struct {
		tool      Tool
		raw, want string
	}{
		{readFile, `{"path":"a","offset":"20","limit":5.0}`, "map[limit:5 offset:20 path:a]"},
		{readFile, `{"filePath":"a","limit":null}`, "map[path:a]"},
		{readFile, `"{\"path\":\"a\"}"`, "map[path:a]"},
		{readFile, `{"arguments":"{\"path\":\"a\"}"}`, "map[path:a]"},
		{editFile, `{"file_path":"a","old_string":"x","new_string":"","replace_all":"true"}`, "map[new_text: old_text:x path:a replace_all:true]"},
		{writeFile, `{"path":"a","content":"{\"a\": 1}"}`, `map[content:{"a": 1} path:a]`},
		{bash, `{"cmd":"ls","description":"look"}`, "map[command:ls]"},
		{grepSearch, `{"pattern":404}`, "map[pattern:404]"},
		{writeFile, `{}`, "path is missing. Call it as write_file(path: string, content: string)"},
		{writeFile, `{"path":"a","content":"x","append":true}`, `write_file has no argument "append"`},
		{writeFile, `{"path":"a","content":["x"]}`, "content must be of type string"},
		{readFile, `{"path":"a","file":"b"}`, "path is given twice"},
		{readFile, `{"path":"a","offset":1.5}`, "offset must be of type integer"},
		{readFile, `[1]`, "not a JSON object"},
	} {
		args, err := c.tool.Parse(json.RawMessage(c.raw))
		check.Contains(t, fmt.Sprint(args, err), c.want)
	}
}

func TestNothingIsWrittenUnlessItCanBeUndone(t *testing.T) {
	b := newBench(t)
	b.write("a", "old")
	b.gate.Record = func(changes ...files.Change) error {
		check.Equal(t, "the file while its old content is saved", b.file("a"), string(changes[0].Before.Content))
		return errors.New("the disk is full")
	}
	check.Contains(t, b.call("edit_file", "path", "a", "old_text", "old", "new_text", "new"), "the disk is full")
	check.Equal(t, "file", b.file("a"), "old")
}
