package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"muster/core/check"
)

// The window's editor writes an agent as Markdown, which must then be read as the same agent.
func FuzzDefinitions(f *testing.F) {
	f.Add("---\nname: Ann\ndescription: Use it: when\n  user: asks\ntools: Read, Grep\nmaxTurns: \"3\"\n---\nYou help.\n", false)
	f.Add("---\r\nthink: high\r\ndenied_tools: [Bash(rm:*)]\r\npermissions:\r\n  paths: {\"*.sql\": deny}\r\noutput_schema: {required: [a]}\r\n---\r\nx", false)
	f.Add(`{"agents":{"a":{"system_prompt":"x","description":"b","temperature":0.5,"handoffs":["main"],"allowed_tools":[]}}}`, true)
	f.Fuzz(func(t *testing.T, content string, asJSON bool) {
		file := "agent.md"
		if asJSON {
			file = "sub_agents.json"
		}
		for _, definition := range ParseAgents(file, []byte(content)) {
			if definition.Err != nil {
				continue
			}
			check.Equal(t, "its name is valid", validName.MatchString(definition.Name), true)
			written, err := definition.Markdown()
			check.OK(t, err)
			again := ParseAgents("other.md", []byte(written))[0]
			if again.Err != nil {
				t.Fatalf("%v in:\n%s", again.Err, written)
			}
			check.Equal(t, "what decides its rights, from\n"+written, rights(t, again.Agent), rights(t, definition.Agent))
		}
	})
}

func rights(t *testing.T, a Agent) string {
	encoded, err := json.Marshal([]any{a.Name, a.Mode, a.Model, a.Allowed, a.Denied, a.MaxSteps, a.Permissions, a.HasTool(TaskTool, Subagent)})
	check.OK(t, err)
	return string(encoded)
}

func TestFieldsThatWouldExhaustTheParserAreRefused(t *testing.T) {
	for fields, says := range map[string]string{
		"a: &a [x, x]\nb: [*a, *a]":                      "line 3: a value that begins with *",
		"a: " + strings.Repeat("[", 30_000):              "more than 5000 parts",
		"description: a" + strings.Repeat("\nb", 40_000): "more than 64 KB",
	} {
		check.Contains(t, fmt.Sprint(ParseAgents("a.md", []byte("---\n"+fields+"\n---\nx"))[0].Err), says)
	}
}
