package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Type is a parameter's JSON Schema type.
type Type string

// The types of parameter.
const (
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
)

// Param is one argument of a tool.
type Param struct {
	Name        string   `json:"-"`
	Type        Type     `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Optional    bool     `json:"-"`
	// Aliases are what models that were trained on other agents call it.
	Aliases []string `json:"-"`
}

// Args hold a value of the declared type for each parameter that was given.
type Args map[string]any

// String returns a string argument, or "".
func (a Args) String(name string) string { value, _ := a[name].(string); return value }

// Int returns an integer argument, or 0.
func (a Args) Int(name string) int { value, _ := a[name].(int); return value }

// Bool returns a boolean argument, or false.
func (a Args) Bool(name string) bool { value, _ := a[name].(bool); return value }

// Parse checks a call's arguments, forgiving the slips that leave no doubt about their meaning.
func (t Tool) Parse(raw json.RawMessage) (Args, error) {
	args, err := t.parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%w. Call it as %s", err, t.signature())
	}
	return args, nil
}

func (t Tool) parse(raw json.RawMessage) (Args, error) {
	given, err := decodeObject(raw)
	if err != nil {
		return nil, err
	}
	args := Args{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		index := slices.IndexFunc(t.Params, func(p Param) bool { return p.answersTo(key) })
		switch {
		case string(given[key]) == "null":
			continue
		case index < 0 && slices.Contains(remarks, key):
			continue
		case index < 0: // passing over it would give a result that the model did not ask for
			return nil, fmt.Errorf("%s has no argument %q", t.Name, key)
		}
		param := t.Params[index]
		value, ok := param.convert(given[key])
		if !ok {
			return nil, fmt.Errorf("%s must be of type %s, not %.40s", param.Name, param.Type, given[key])
		}
		if earlier, twice := args[param.Name]; twice && earlier != value {
			return nil, fmt.Errorf("%s is given twice", param.Name)
		}
		args[param.Name] = value
	}
	for _, param := range t.Params {
		if _, present := args[param.Name]; !present && !param.Optional {
			return nil, fmt.Errorf("%s is missing", param.Name)
		}
	}
	return args, nil
}

// remarks are arguments that only explain a call.
var remarks = []string{"description", "explanation", "reason"}

func decodeObject(raw json.RawMessage) (map[string]json.RawMessage, error) {
	var encodedTwice string
	if json.Unmarshal(raw, &encodedTwice) == nil {
		raw = json.RawMessage(encodedTwice)
	}
	var object map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &object) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	if inner, wrapped := object["arguments"]; wrapped && len(object) == 1 {
		return decodeObject(inner)
	}
	return object, nil
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func (p Param) answersTo(key string) bool {
	same := func(name string) bool { return strings.EqualFold(separators.Replace(name), separators.Replace(key)) }
	return same(p.Name) || slices.ContainsFunc(p.Aliases, same)
}

func (p Param) convert(raw json.RawMessage) (value any, ok bool) {
	text := string(raw)
	quoted := json.Unmarshal(raw, &text) == nil
	switch p.Type {
	case Integer:
		if p.Optional && text == "" {
			return 0, true
		}
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return int(number), err == nil && number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32
	case Boolean:
		truth, err := strconv.ParseBool(strings.TrimSpace(text))
		return truth, err == nil
	default:
		return text, quoted || !strings.ContainsAny(text[:1], "[{")
	}
}

func (t Tool) signature() string {
	var params []string
	for _, param := range t.Params {
		optional := ""
		if param.Optional {
			optional = "?"
		}
		params = append(params, fmt.Sprintf("%s%s: %s", param.Name, optional, param.Type))
	}
	return t.Name + "(" + strings.Join(params, ", ") + ")"
}
