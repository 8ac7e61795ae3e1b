package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"muster/core/tools/files"
)

// Edit changes one setting.
type Edit struct {
	// Key has a part for each level, as in {"prices", "work/big-model", "input"}.
	Key []string
	// Value is a string, bool, int64, float64 or []string. Nil removes the key, or the table
	// with all below it.
	Value any
}

// saving makes two saves of this process follow each other, so neither finds the file changed.
var saving sync.Mutex

// Save applies the edits, in order, to the file as it is now, and keeps every other byte of it.
// No comment is ever removed. It writes nothing unless Load would accept the result.
func Save(file string, edits ...Edit) error {
	saving.Lock()
	defer saving.Unlock()
	for _, edit := range edits {
		if err := edit.check(); err != nil {
			return err
		}
	}
	before, real, err := readSettings(file)
	if err != nil {
		return err
	}
	content, err := editContent(before.Content, edits)
	_, problem := new(Defaults()).apply(content)
	if err != nil || problem != "" {
		// A fault that was there already is nothing that the form could correct.
		if _, old := new(Defaults()).apply(before.Content); old != "" && (err != nil || old == problem) {
			return new(Defaults()).applyFile(file, before.Content)
		}
		if err == nil {
			return errors.New(problem)
		}
	}
	switch {
	case err != nil:
	case len(content) > maxSettingsBytes:
		err = errTooLarge
	case !bytes.Equal(content, before.Content):
		change := files.Change{Path: real, Before: before, After: files.State{Exists: true, Content: content, Mode: before.Mode}}
		err = files.Apply(change, func(...files.Change) error { return nil })
	}
	if err != nil {
		return fmt.Errorf("the settings cannot be saved to %s: %w", file, err)
	}
	return nil
}

// editContent gives the result the encoding and the byte order mark of the original.
func editContent(content []byte, edits []Edit) ([]byte, error) {
	codec := encoding.Nop
	if bytes.HasPrefix(content, []byte{0xFF, 0xFE}) {
		codec = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if bytes.HasPrefix(content, []byte{0xFE, 0xFF}) {
		codec = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	decoded, _ := codec.NewDecoder().String(string(content)) // these decoders never fail
	text := strings.TrimPrefix(decoded, "\uFEFF")
	mark := decoded[:len(decoded)-len(text)]
	for _, edit := range edits {
		// Each step moves all that follows it, so the positions are read again.
		for done := false; !done; {
			document, err := parseDocument(text)
			if err != nil {
				return nil, err
			}
			text, done = document.step(edit)
		}
	}
	return codec.NewEncoder().Bytes([]byte(mark + text))
}

// check refuses a value of the wrong type, since the decoder would do so in Go's terms.
func (e Edit) check() error {
	name := strings.Join(e.Key, ".")
	_, holder := resolveKey(e.Key)
	if holder == nil || len(e.Key) == 0 {
		return fmt.Errorf("there is no setting %q", name)
	}
	var fits []reflect.Kind
	switch e.Value.(type) {
	case nil:
		return nil
	case string:
		fits = []reflect.Kind{reflect.String, reflect.Interface}
	case bool:
		fits = []reflect.Kind{reflect.Bool, reflect.Interface}
	case int64:
		fits = []reflect.Kind{reflect.Int, reflect.Int64, reflect.Float64, reflect.Interface}
	case float64:
		fits = []reflect.Kind{reflect.Float64, reflect.Interface}
	case []string:
		fits = []reflect.Kind{reflect.Slice}
	default:
		return fmt.Errorf("%s cannot be given a value of type %T", name, e.Value)
	}
	if !slices.Contains(fits, holder.Kind()) {
		return fmt.Errorf("%s must be %s", name, kindNames[holder.Kind()])
	}
	return nil
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number",
	reflect.Float64: "a number", reflect.Slice: "a list", reflect.Interface: "a single value",
	reflect.Struct: "a table", reflect.Map: "a table",
}

// resolveKey returns a key in its plain spelling, and the type that holds it or nil. As for Load,
// letter case matters only in the names that users choose.
func resolveKey(key []string) (plain []string, holder reflect.Type) {
	plain, holder = slices.Clone(key), reflect.TypeFor[Settings]()
	for i, part := range key {
		switch holder.Kind() {
		case reflect.Map:
			if holder = holder.Elem(); holder == reflect.TypeFor[Provider]() && strings.EqualFold(part, DefaultProvider) {
				plain[i] = DefaultProvider
			}
		case reflect.Struct:
			plain[i] = strings.ToLower(part)
			fields := reflect.VisibleFields(holder)
			index := slices.IndexFunc(fields, func(f reflect.StructField) bool { return part != "" && f.Tag.Get("toml") == plain[i] })
			if index < 0 {
				return plain, nil
			}
			holder = fields[index].Type
		default:
			return plain, nil
		}
		if holder.Kind() == reflect.Pointer {
			holder = holder.Elem()
		}
	}
	return plain, holder
}
