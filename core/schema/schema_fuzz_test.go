package schema

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/ollama/ollama/api"

	"muster/core/check"
)

var seeds = []string{
	`{"type":"object","required":["a"],"properties":{"a":{"type":["integer","null"],"minimum":1},"b":{"$ref":"#/$defs/b"}},"$defs":{"b":{"items":{"$ref":"#/$defs/b"}}}}`,
	`{"allOf":[{"properties":{"a":{"enum":[1,"x"]}}}],"anyOf":[{"properties":{"b":{"const":null}}},true]}`,
	`{"properties":{"a":{"$ref":"#"}}}`,
}

func FuzzSimplify(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, `{"a":"1","b":"[]","c":"2"}`)
	}
	f.Fuzz(func(t *testing.T, source, arguments string) {
		simple := Simplify(json.RawMessage(source))
		var taken api.ToolFunctionParameters
		check.OK(t, json.Unmarshal(simple.JSON(), &taken))
		check.Equal(t, "type", taken.Type, "object")

		var given, coerced map[string]any
		encoded, err := simple.Coerce(json.RawMessage(arguments))
		if err != nil || json.Unmarshal([]byte(arguments), &given) != nil || json.Unmarshal(encoded, &coerced) != nil {
			check.Equal(t, "what it returns is JSON", err != nil || json.Valid(encoded), true)
			return
		}
		check.Equal(t, "arguments", len(coerced), len(given))
		for name, value := range given {
			_, isText := value.(string)
			if property := simple.Properties[name]; !isText || property == nil || property.Type == "string" {
				check.Equal(t, name+" is as it was", reflect.DeepEqual(coerced[name], value), true)
			}
		}
	})
}

func FuzzExtract(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, `{"a": 1, "b": [[]]}`)
	}
	f.Add(`{"$ref":"#"}`, "1")
	f.Add(`{"$defs":{"a":{"anyOf":[{"not":{"$ref":"#/$defs/a"}}]}},"items":{"$ref":"#/$defs/a"}}`, "[1]")
	f.Add(`{}`, "Here:\n```json\n[1]\n```")
	f.Fuzz(func(t *testing.T, source, answer string) {
		schema, err := Compile(json.RawMessage(source))
		if err != nil {
			return
		}
		extracted, err := schema.Extract(answer)
		if err != nil {
			return
		}
		// However it is presented, it is the same answer.
		for _, form := range []string{extracted, "Here:\n```json\n" + extracted + "\n```\n", "I ran\n```\nls\n```\nand found\n```json\n" + extracted + "\n```"} {
			again, err := schema.Extract(form)
			check.OK(t, err)
			check.Equal(t, form, again, extracted)
		}
	})
}

func TestASchemaMayReferToItselfInsideAValue(t *testing.T) {
	for _, seed := range seeds {
		_, err := Compile(json.RawMessage(seed))
		check.OK(t, err)
	}
}
