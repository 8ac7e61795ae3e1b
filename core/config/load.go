package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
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
		if line, problem := settings.apply(content); problem != "" {
			return Defaults(), fmt.Errorf("%s, line %d: %s. Correct it and try again; the file was left as it is", file, line, problem)
		}
	}
	return settings, nil
}

func (s *Settings) apply(content []byte) (line int, problem string) {
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err == nil {
		// Strict, because a misspelt limit or deny rule must not be passed over.
		err = toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(s)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ = unknown.Errors[0].Position()
		return line, fmt.Sprintf("there is no setting %q", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if err != nil {
		line = 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return line, strings.TrimPrefix(err.Error(), "toml: ")
	}
	if fault := s.validate(); fault != nil {
		return lineOf(content, fault.key), strings.Join(fault.key, ".") + " " + fault.rule
	}
	return 0, ""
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
