package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// step makes one change towards an edit, and reports whether that completes it.
func (d document) step(edit Edit) (text string, done bool) {
	key, _ := resolveKey(edit.Key)
	var found []entry
	spelt, known := key, 0
	for _, e := range d.entries {
		plain, _ := resolveKey(e.key)
		shared := sharedParts(plain, key)
		if shared == len(key) {
			found = append(found, e)
		}
		if shared > known { // or [limits] would be added beside the user's [Limits]
			spelt, known = slices.Concat(e.key[:shared], key[shared:]), shared
		}
	}
	switch {
	case len(found) == 0 && edit.Value == nil:
		return d.text, true
	case len(found) == 0:
		return d.insert(spelt, literal(edit.Value)), true
	}
	// From the end, because a header must outlast its keys. A key in two spellings keeps the first.
	old := found[len(found)-1]
	if edit.Value == nil || len(found) > 1 || len(old.key) > len(key) || old.kind == unstable.Table {
		return d.remove(old), false
	}
	list, isList := edit.Value.([]string)
	switch {
	case isList && old.kind == unstable.Array && !slices.ContainsFunc(old.items, func(item entry) bool { return item.kind != unstable.String }):
		return d.stepList(old, list)
	case old.kind == unstable.Array || old.kind == unstable.InlineTable: // it may hold comments
		return d.remove(old), false
	case old.kind == unstable.String && edit.Value == old.data:
		return d.text, true
	}
	return d.text[:old.valueStart] + literal(edit.Value) + d.text[old.end:], true
}

// stepList goes item by item, so those that stay keep their lines and their comments.
func (d document) stepList(array entry, want []string) (text string, done bool) {
	for i, item := range array.items {
		switch {
		case i < len(want) && item.data == validText(want[i]):
		case len(array.items) > len(want) || slices.ContainsFunc(array.items[i:], func(later entry) bool { return later.data == want[i] }):
			return d.remove(item), false
		default:
			return d.text[:item.start] + quote(want[i]) + d.text[item.end:], false
		}
	}
	if len(array.items) == len(want) {
		return d.text, true
	}
	return d.extend(array, quote(want[len(array.items)])), false
}

// insert puts a new key where TOML allows it: a table may be written in only one place and one way.
func (d document) insert(key []string, value string) string {
	table := key[:len(key)-1]
	// The innermost header or inline table around the key. With neither, it is the top of the file.
	var around entry
	for _, e := range d.entries {
		if (e.kind == unstable.Table || e.kind == unstable.InlineTable) && len(e.key) > len(around.key) && sharedParts(e.key, table) == len(e.key) {
			around = e
		}
	}
	depth := len(around.key)
	pair := dotted(key[depth:]) + " = " + value
	if around.kind == unstable.InlineTable {
		return d.extend(around, pair)
	}
	neighbour, closest := around, depth
	for _, e := range d.entries {
		if shared := sharedParts(e.key, table); e.kind != unstable.Table && !e.listed && e.depth == depth && shared >= closest {
			neighbour, closest = e, shared
		}
	}
	switch {
	case closest == depth && depth < len(table): // no dotted key has begun the table
		return d.appendTable(table, dotted(key[len(table):])+" = "+value)
	case neighbour.key != nil:
		return d.insertLines(d.nextLine(neighbour.end), d.indent(neighbour.start)+pair)
	case len(d.entries) == 0:
		return d.insertLines(len(d.text), pair)
	}
	// The comments right above the first header are about its table.
	at := d.lineStart(d.entries[0].start)
	for at > 0 && !isBlank(d.text[d.lineStart(at-1):at]) {
		at = d.lineStart(at - 1)
	}
	return d.insertLines(at, pair, "")
}

func (d document) appendTable(table []string, pair string) string {
	end, lines := len(d.text), []string{"[" + dotted(table) + "]", pair}
	if end > 0 && !isBlank(d.text[d.lineStart(end-1):]) {
		lines = slices.Insert(lines, 0, "")
	}
	return d.insertLines(end, lines...)
}

func sharedParts(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func dotted(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

func literal(value any) string {
	switch value := value.(type) {
	case string:
		return quote(value)
	case []string:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = quote(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	pair, _ := toml.Marshal(map[string]any{"v": value}) // Edit.check has left only numbers and bools
	return strings.TrimSpace(strings.TrimPrefix(string(pair), "v = "))
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// quote uses double quotes, as the manual does and go-toml does not. A JSON string is a TOML string but for DEL.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(validText(text)) // a string always encodes
	return strings.ReplaceAll(strings.TrimSpace(quoted.String()), "\x7f", `\u007f`)
}
