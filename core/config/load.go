package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"muster/core/permit"
	"muster/core/tools/files"
)

// maxSettingsBytes is far more than anybody writes, and little enough to parse at once.
const maxSettingsBytes = 1 << 20

var errTooLarge = errors.New("it is larger than the limit of 1 MiB")

// Load applies the files that exist to the defaults, each winning over the one before.
// Its error names the file and the line. Only regular files of up to 1 MiB are read.
func Load(paths ...string) (Settings, error) {
	settings := Defaults()
	for _, file := range paths {
		state, _, err := readSettings(file)
		if err == nil && state.Exists {
			err = settings.applyFile(file, state.Content)
		}
		if err != nil {
			return Defaults(), err
		}
	}
	return settings, nil
}

// readSettings returns a file, which may be missing, and its path with links followed.
func readSettings(file string) (state files.State, real string, err error) {
	if real, err = filepath.Abs(file); err == nil {
		var path permit.Path
		path, err = permit.Resolve("", real)
		real = path.Real
	}
	switch info, _ := os.Stat(real); { // files.Load reports why there is no info
	case err != nil:
	case info != nil && !info.Mode().IsRegular():
		err = errors.New("it is a folder, pipe or device, not a regular file")
	case info != nil && info.Size() > maxSettingsBytes:
		err = errTooLarge
	default:
		state, err = files.Load(real)
	}
	if err != nil {
		return files.State{}, "", fmt.Errorf("the settings in %s cannot be read: %w", file, err)
	}
	return state, real, nil
}

func (s *Settings) applyFile(file string, content []byte) error {
	if line, problem := s.apply(content); problem != "" {
		return fmt.Errorf("%s, line %d: %s. Correct it and try again; the file was left as it is", file, line, problem)
	}
	return nil
}

// apply returns the first problem, if there is any.
func (s *Settings) apply(content []byte) (line int, problem string) {
	text := PlainText(content)
	line, problem = decodeTOML(text, s)
	if fault := cmp.Or(s.validate(), incompletePrice(text)); problem == "" && fault != nil {
		return lineOf([]byte(text), fault.key), fault.String()
	}
	return line, problem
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
	document, _ := parseDocument(string(content)) // what precedes a syntax error is still searched
	line, longest := 1, 0
	for _, e := range document.entries {
		if len(e.key) > longest && len(e.key) <= len(key) && slices.EqualFunc(e.key, key[:len(e.key)], strings.EqualFold) {
			line, longest = 1+bytes.Count(content[:e.start], []byte("\n")), len(e.key)
		}
	}
	return line
}
