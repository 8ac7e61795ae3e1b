package schema

import (
	"encoding/json"
	"testing"

	"github.com/ollama/ollama/api"

	"muster/core/check"
)

func TestSimplifiedSchemasSurviveOllama(t *testing.T) {
	for source, want := range map[string]string{
		`true`:                       `{}`,
		`{"type":["object","null"]}`: `{}`,
		`{"properties":{"a":true,"b":{"type":["null","string"],"required":true}}}`:                                    `{"a":{},"b":{"type":"string"}}`,
		`{"properties":{"a":{"$ref":"#/definitions/n"}},"definitions":{"n":{"type":"integer","minimum":1}}}`:          `{"a":{"type":"integer","description":"(minimum: 1)"}}`,
		`{"properties":{"a":{"oneOf":[{"const":"x"},{"type":"array"}]}}}`:                                             `{"a":{"anyOf":[{"enum":["x"]},{"type":"array","items":{}}]}}`,
		`{"allOf":[{"properties":{"a":{"type":"string"}}}],"anyOf":[{"properties":{"b":{"type":"boolean"}}}]}`:        `{"a":{"type":"string"},"b":{"type":"boolean"}}`,
		`{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"$ref":"#/$defs/a","allOf":[{"$ref":"#/$defs/a"}]}}}`: `{"a":{}}`,
	} {
		var parameters api.ToolFunctionParameters
		check.OK(t, json.Unmarshal(Simplify(json.RawMessage(source)).JSON(), &parameters))
		check.Equal(t, source, parameters.String(), `{"type":"object","properties":`+want+`}`)
	}
}
