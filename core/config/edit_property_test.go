package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"muster/core/check"
)

var (
	someKeys = [][]string{
		{"model"}, {"think"}, {"limits", "requests"}, {"limits", "cost_usd"},
		{"permissions", "allow_commands"}, {"permissions", "paths", "/etc"}, {"permissions", "paths", "a \"b\"\n\\.#"},
		{"mcp", "a", "command"}, {"mcp", "a", "args"}, {"mcp", "a", "env", "X"}, {"mcp", "a", "env", "x"}, {"mcp", "]é", "env", ""},
	}
	someText  = rapid.OneOf(rapid.SampledFrom([]string{"a", "b", "# ,]}", "'''\"\"\"\r\n\\\x7f"}), rapid.StringN(0, 4, -1))
	someValue = rapid.OneOf(someText.AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.SliceOfN(someText, 0, 4).AsAny())
)

// author writes a tree of values in any of the ways that TOML allows.
type author struct {
	*rapid.T
	comments []string
}

func (a *author) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(a.T, "") }

func (a *author) lineEnd() string {
	if end := a.pick("\n", " \n\n  ", "#"); end != "#" {
		return end
	}
	a.comments = append(a.comments, fmt.Sprintf(`# [%d] = "x", }`, len(a.comments)))
	return a.pick("", " ", "\n") + a.comments[len(a.comments)-1] + "\n"
}

func (a *author) list(opening string, items []string, closing string) string {
	gap := func() string {
		if space := a.pick("", " ", "\n"); space != "\n" {
			return space
		}
		return a.lineEnd()
	}
	for i, item := range items {
		opening += gap() + item + gap()
		if i < len(items)-1 || a.pick("", ",") == "," {
			opening += ","
		}
	}
	return opening + gap() + closing
}

func (a *author) value(value any) string {
	switch value := value.(type) {
	case []string:
		var items []string
		for _, item := range value {
			items = append(items, a.value(item))
		}
		return a.list("[", items, "]")
	case string:
		if quoted := quote(value); !strings.Contains(quoted, `\`) && !strings.Contains(quoted, "'") {
			return a.pick(quoted, "'"+value+"'", "'''\n"+value+"'''")
		}
	}
	return literal(value)
}

// table returns the pairs of the table at path, and the sections of those below it that got a header.
func (a *author) table(path []string, tree map[string]any, inline bool) (pairs, sections []string) {
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		key, below := a.pick(dotted([]string{name}), quote(name)), append(slices.Clone(path), name)
		child, isTable := tree[name].(map[string]any)
		if !isTable {
			pairs = append(pairs, key+a.pick("=", " = ")+a.value(tree[name]))
			continue
		}
		style := a.pick("header", "dotted", "inline")
		inner, more := a.table(below, child, inline || style == "inline")
		sections = append(sections, more...)
		switch {
		case style == "inline":
			pairs = append(pairs, key+" = "+a.list("{", inner, "}"))
		case style == "dotted" || inline:
			for _, pair := range inner {
				pairs = append(pairs, key+a.pick(".", " . ")+pair)
			}
		default:
			sections = slices.Insert(sections, len(sections)-len(more), a.lines(append([]string{"[" + dotted(below) + a.pick("]", " ]")}, inner...)))
		}
	}
	return pairs, sections
}

func (a *author) lines(lines []string) (text string) {
	for _, line := range lines {
		text += line + a.lineEnd()
	}
	return text
}

// applyToTree is what an edit means. It drops empty tables, which dotted keys cannot express.
func applyToTree(tree map[string]any, key []string, value any) {
	if len(key) > 1 {
		child, _ := tree[key[0]].(map[string]any)
		child = maps.Collect(maps.All(child))
		if applyToTree(child, key[1:], value); len(child) > 0 {
			value = child
		}
	}
	if tree[key[0]] = value; value == nil {
		delete(tree, key[0])
	}
}

// leaves lists a tree's values by their whole keys.
func leaves(prefix string, tree map[string]any) map[string]string {
	all := map[string]string{}
	for name, value := range tree {
		if child, isTable := value.(map[string]any); isTable {
			maps.Copy(all, leaves(prefix+name+"/", child))
		} else {
			all[prefix+name] = strings.Replace(fmt.Sprintf("%T %[1]q", value), "[]interface {}", "[]string", 1)
		}
	}
	return all
}

func TestEditsGiveTheSameValuesHoweverTheFileIsWritten(t *testing.T) {
	check.Property(t, 1000, func(t *rapid.T) {
		tree, a := map[string]any{}, author{T: t}
		for _, key := range someKeys {
			if rapid.Bool().Draw(t, "present") {
				applyToTree(tree, key, someValue.Draw(t, "value"))
			}
		}
		pairs, sections := a.table(nil, tree, false)
		newline := a.pick("\n", "\r\n")
		before := a.lineEnd() + a.lines(pairs) + strings.Join(sections, "")
		before = a.pick("", "\uFEFF") + strings.ReplaceAll(strings.TrimSuffix(before, a.pick("", "\n")), "\n", newline)

		var edits []Edit
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(someKeys), 1, 5).Draw(t, "keys") {
			edit := Edit{Key: key, Value: someValue.Draw(t, "value")}
			if a.pick("set", "set", "remove") == "remove" {
				edit = Edit{Key: key[:rapid.IntRange(1, len(key)).Draw(t, "parts")]}
			}
			edits = append(edits, edit)
			applyToTree(tree, edit.Key, edit.Value)
		}
		after, err := editContent([]byte(before), edits)
		t.Logf("before:\n%s\nedits: %q\nafter:\n%s", before, edits, after)
		var got map[string]any
		if err == nil {
			err = toml.Unmarshal([]byte(PlainText(after)), &got)
		}
		if err != nil || !reflect.DeepEqual(leaves("", got), leaves("", tree)) {
			t.Fatalf("%v\n got %q\nwant %q", err, got, tree)
		}
		for _, comment := range a.comments {
			if strings.Count(string(after), comment) != 1 {
				t.Fatalf("%s is not there once", comment)
			}
		}
		if strings.Contains(before, "\r\n") && len(edits) == 1 && strings.Count(string(after), "\n") != strings.Count(string(after), "\r\n") {
			t.Fatal("the line endings are mixed")
		}
	})
}
