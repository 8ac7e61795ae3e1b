package workflow

import (
	"strings"
	"testing"

	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
)

func FuzzFill(f *testing.F) {
	f.Add("See {{ a.files.0 }} and {{a}} for {{input}}", `{"files":["x {{input}}"],"n":1e400}`, "{{a}}", uint16(5))
	f.Add("{{a.1.k}}{{a.-1}}{{reports}}", `[null,{"k":"<&>"}]`, "", uint16(0))
	f.Fuzz(func(t *testing.T, template, report, input string, budget uint16) {
		decoded, err := Decode(report)
		if err != nil {
			decoded = report
		}
		values := Values{"a": decoded, config.InputValue: input, "reports": []any{Report{"one", report}, Report{"two", input}}}

		// With room for all, it is the template with each reference replaced once.
		var want strings.Builder
		end, missing, references := 0, false, config.Placeholder.FindAllStringSubmatchIndex(template, -1)
		for _, at := range references {
			value, err := values.Get(template[at[2]:at[3]])
			want.WriteString(template[end:at[0]] + Text(value))
			end, missing = at[1], missing || err != nil
		}
		whole, err := values.Fill(template, 1<<40)
		if check.Equal(t, "it fails", err != nil, missing); missing {
			return
		}
		check.Equal(t, "filled", whole, want.String()+template[end:])

		const notes = 60
		cut, err := values.Fill(template, int64(budget))
		check.OK(t, err)
		allowed := int64(budget) + llm.EstimateTokens(template) + int64(len(references))*notes + int64(strings.Count(template, config.InputValue))*llm.EstimateTokens(input)
		if size := llm.EstimateTokens(cut); size > allowed && !strings.Contains(template, "{{item}}") {
			t.Errorf("it takes %d tokens, and may take %d", size, allowed)
		}
	})
}
