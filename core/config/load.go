package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load applies the files that exist to the defaults, each winning over the one before.
// Its error names the file and the line.
func Load(files ...string) (Settings, error) {
	settings := Defaults()
	for _, file := range files {
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return Defaults(), fmt.Errorf("the settings cannot be read: %w", err)
		}
		if err := settings.applyFile(file, content); err != nil {
			return Defaults(), err
		}
	}
	return settings, nil
}

func (s *Settings) applyFile(file string, content []byte) error {
	text := PlainText(content)
	line, problem := decodeTOML(text, s)
	if fault := cmp.Or(s.validate(), incompletePrice(text)); problem == "" && fault != nil {
		line, problem = lineOf([]byte(text), fault.key), fault.String()
	}
	if problem != "" {
		return fmt.Errorf("%s, line %d: %s. Correct it and try again; the file was left as it is", file, line, problem)
	}
	return nil
}

// PlainText returns a settings or definition file as UTF-8 with LF line endings.
func PlainText(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content) // these decoders never fail
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// decodeTOML is strict, because a misspelt limit or deny rule must not be passed over.
func decodeTOML(text string, into any) (line int, problem string) {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ = unknown.Errors[0].Position()
		return line, fmt.Sprintf("there is no setting %q", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if err == nil {
		return 0, ""
	}
	line = 1
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = located.Position()
	}
	return line, strings.TrimPrefix(err.Error(), "toml: ")
}

// decodeJSON allows the comments and trailing commas that people leave.
func decodeJSON(text string, into any) error {
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	decoder := json.NewDecoder(bytes.NewReader(standard))
	decoder.UseNumber() // a number that stands for text stays as it was written
	return decoder.Decode(into)
}

// lineOf finds the line that sets a key, or the nearest table around it.
func lineOf(content []byte, key []string) int {
	var parser unstable.Parser
	parser.Reset(content)
	var table []string
	line, longest := 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var path []string
		if expression.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		var last *unstable.Node
		for parts := expression.Key(); parts.Next(); {
			last = parts.Node()
			path = append(path, string(last.Data))
		}
		if expression.Kind != unstable.KeyValue {
			table = path
		}
		if len(path) > longest && len(path) <= len(key) && slices.EqualFunc(path, key[:len(path)], strings.EqualFold) {
			line, longest = parser.Shape(last.Raw).Start.Line, len(path)
		}
	}
	return line
}
