package tools

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"muster/core/check"
)

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func FuzzEdit(f *testing.F) {
	f.Add("a\r\nb\nc", "b\nc", "d\n", false)
	f.Add("\uFEFFif x {\n\tone()\n\ttwo()\n}\n", "  one()\n  two()", "  if y {\n    one()\n  }", false)
	f.Add("a a\ra\r", "a", "b\n", true)
	f.Add("x\n  last", "\nlast \n", "", false)
	f.Fuzz(func(t *testing.T, content, old, updated string, all bool) {
		file, old, updated := parseText(content), withLF(old), withLF(updated)
		same, err := file.apply(nil)
		check.OK(t, err)
		check.Equal(t, "the file with no edit", string(same), content)

		edits, err := file.findEdits(old, updated, all)
		if err != nil {
			check.Equal(t, "a refused text occurs once", old != "" && len(occurrences(file.body, old, false)) == 1, false)
			return
		}
		body, end := "", 0
		for _, edit := range edits {
			body, end = body+file.body[end:edit.Start]+edit.New, edit.End // which panics if they are out of order
		}
		body += file.body[end:]
		if written, err := file.apply(edits); err == nil {
			plain := strings.NewReplacer("\r", "", "\n", "")
			check.Equal(t, "the bytes, line endings aside", plain.Replace(string(written)), file.bom+plain.Replace(body))
		}

		start := strings.Index(file.body, old)
		if exact := strings.Count(file.body, old); exact > 1 || exact == 1 && !file.startsInsideIndent(start, old) {
			check.Equal(t, "an exact edit", body, strings.ReplaceAll(file.body, old, updated))
			return
		}
		// A loose edit gives the words that it would give on some whole lines with the words of old.
		lines := splitLines(file.body)
		possible := []string{words(strings.Replace(file.body, old, updated, 1))}
		for from := range lines {
			for to := from + 1; to <= len(lines) && to <= from+1+strings.Count(old, "\n"); to++ {
				if words(strings.Join(lines[from:to], " ")) == words(old) {
					possible = append(possible, words(strings.Join(slices.Concat(lines[:from], []string{updated}, lines[to:]), " ")))
				}
			}
		}
		if !slices.Contains(possible, words(body)) {
			t.Errorf("a loose edit gave %q, which is none of %q", body, possible)
		}
	})
}

// The same edit, quoted in another indentation than the file's, must give the same file.
func FuzzReindenting(f *testing.F) {
	f.Add([]byte{0, 1, 2, 1, 0}, []byte{1, 2, 3, 1}, uint8(0), uint8(1))
	f.Add([]byte{0, 1}, []byte{0, 1, 2}, uint8(2), uint8(0))
	units := []string{"\t", "  ", "    "}
	f.Fuzz(func(t *testing.T, oldLevels, newLevels []byte, fileUnit, quotedUnit uint8) {
		// Code begins at the margin, goes in once, and then never more than one level at a time.
		code := func(levels []byte, unit uint8, name string) (text string) {
			level := -1
			for i, next := range slices.Concat([]byte{0, 1}, levels[:min(len(levels), 20)]) {
				level = min(int(next%5), level+1)
				text += strings.Repeat(units[int(unit)%len(units)], level) + name + string(rune('a'+i)) + "\n"
			}
			return text
		}
		file := parseText(code(oldLevels, fileUnit, "old"))
		edits, err := file.findEdits(code(oldLevels, quotedUnit, "old"), code(newLevels, quotedUnit, "new"), false)
		check.OK(t, err)
		written, err := file.apply(edits)
		check.OK(t, err)
		check.Equal(t, "the file", string(written), code(newLevels, fileUnit, "new"))
	})
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"filePath":"a","offset":"20","limit":5.0}`)
	f.Add(`{"arguments":"{\"path\":1,\"old\":\"{}\",\"new\":\"\",\"replace_all\":\"true\"}"}`)
	f.Add(`{"cmd":"ls","timeout":"","description":"look"}`)
	kinds := map[Type]reflect.Kind{String: reflect.String, Integer: reflect.Int, Boolean: reflect.Bool}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, tool := range BuiltIn() {
			args, err := tool.Parse(json.RawMessage(raw))
			if err != nil {
				check.Contains(t, err.Error(), tool.signature())
				continue
			}
			var given map[string]any
			_ = json.Unmarshal([]byte(raw), &given) // it may be wrapped
			declared := 0
			for _, param := range tool.Params {
				value, present := args[param.Name]
				if present {
					declared++
				}
				check.Equal(t, "the type of "+param.Name, present && reflect.TypeOf(value).Kind() == kinds[param.Type] || !present && param.Optional, true)
				if text, isText := given[param.Name].(string); isText && param.Type == String {
					check.Equal(t, "a string that was given as it should be", value, any(text))
				}
			}
			check.Equal(t, "arguments", len(args), declared)
			again, err := tool.Parse(json.RawMessage(mustJSON(args)))
			check.OK(t, err)
			check.Equal(t, "understood again", mustJSON(again), mustJSON(args))
		}
	})
}
