package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"muster/core/check"
)

// loadTeam writes files under home/ and project/, and loads them.
func loadTeam(t *testing.T, trusted bool, files map[string]string) Team {
	dir := check.Dir(t)
	for name, content := range files {
		check.Write(t, dir, name, content)
	}
	_, team, err := LoadProject(Home{ConfigDir: filepath.Join(dir, "home")}, filepath.Join(dir, "project"), func(string, []byte) bool { return trusted })
	check.OK(t, err)
	return team
}

func find(t *testing.T, team Team, name string) Agent {
	t.Helper()
	agent, err := team.Find(Any, name)
	if err != nil {
		t.Fatal(err, team.Problems)
	}
	agent.Source = Source{}
	return agent
}

const everyField = `---
name: auditor
description: checks the books
mode: subagent
model: small
temperature: 0
think: low
allowed_tools: [read, search_code, execute_bash]
denied_tools: [bash]
can_spawn_subagent: true
max_iterations: 7
permissions:
  paths: {vault: deny}
  limits: {timeout_seconds: 30}
handoffs: [main]
output_schema: {type: object}
---
You audit.

---
Twice.
`

func TestADefinitionReadsTheSameInEveryForm(t *testing.T) {
	want := find(t, loadTeam(t, false, map[string]string{"home/agents/a.md": everyField}), "auditor")
	check.Equal(t, "fields", fmt.Sprint(want.Allowed, want.Denied, *want.Temperature, want.Think, want.MaxSteps, want.Permissions, want.Prompt),
		"[read_file grep_search bash] [bash] 0low7 {map[vault:deny] {30}}You audit.\n\n---\nTwice.")
	copied, err := want.Markdown()
	check.OK(t, err)
	for name, content := range map[string]string{
		"project/.muster/agents/crlf.md":      "\uFEFF\r\n" + strings.ReplaceAll(everyField, "\n", "\r\n"),
		"project/.claude/agents/deep/CASE.MD": strings.NewReplacer("name: auditor", "Name: Auditor", "subagent\n", "Subagent  \n\n", "deny}", "DENY}").Replace(everyField),
		"project/.claude/agents/claude.md":    strings.NewReplacer("allowed_tools: [read, search_code, execute_bash]", "tools: Read, Grep, Bash", "denied_tools: [bash]", "disallowedTools: Bash, NotebookEdit\ncolor: red", "max_iterations", "maxTurns").Replace(everyField),
		"home/agents/cr.md":                   strings.ReplaceAll(everyField, "\n", "\r"),
		"home/agents/copied.md":               copied,
		"project/sub_agents.json": "\uFEFF" + `{"agents": {"Auditor": {"description": "checks the books", "mode": "subagent", "model": "small", "temperature": "0", "think": "low",
			"allowed_tools": ["read", "search", "bash"], "denied_tools": ["bash"], "can_spawn_subagent": true, "max_iterations": 7.0, "handoffs": ["main",], // mine
			"permissions": {"paths": {"vault": "deny"}, "limits": {"timeout_seconds": 30}}, "output_schema": {"type": "object"}, "system_prompt": "You audit.\n\n---\nTwice."}}}`,
	} {
		team := loadTeam(t, false, map[string]string{name: content})
		if got := find(t, team, "auditor"); !reflect.DeepEqual(got, want) || len(team.Problems) > 0 {
			t.Errorf("%s: %v\n got %+v\nwant %+v", name, team.Problems, got, want)
		}
	}
}

func TestClaudeCodesFilesLoadAsTheyAre(t *testing.T) {
	const description = `Use this agent when it's time. Examples: <example>Context: a #1 bug\nuser: "fix"</example>`
	team := loadTeam(t, false, map[string]string{
		"project/.claude/agents/fixer.md":   "---\ndescription: " + description + "\ntools: Read, Glob, TodoWrite, Bash(git:*)\nmodel: sonnet\npermissionMode: plan\n---\nFix.",
		"project/.claude/agents/all.md":     "---\ntools: *\n---\nDo.",
		"project/.claude/agents/unknown.md": "---\ntools: Magic\n---\nDo.",
		"project/.claude/agents/long.md":    "---\ndescription: Use it.\n  Note: often\n<example>\nuser: hi\n</example>\ncategory: x\ntools: Read, Bash # both\ndisallowedTools: Bash(rm:*), mcp__x__y\n---\nDo.",
		"project/.claude/agents/README.md":  "These are our agents.",
	})
	fixer := find(t, team, "fixer")
	check.Equal(t, "description", fixer.Description, description)
	check.Equal(t, "tools", fmt.Sprint(fixer.Allowed), "[read_file list_files]")
	check.Equal(t, "the parent's model", Defaults().ModelOf(fixer), "")
	check.Equal(t, "or the configured one", Settings{ModelAliases: map[string]string{"sonnet": "big"}}.ModelOf(fixer), "big")
	check.Equal(t, "a star is all tools", find(t, team, "all").HasTool("bash", Subagent), true)
	check.Equal(t, "unknown names are none", find(t, team, "unknown").HasTool("bash", Subagent), false)
	check.Contains(t, fmt.Sprint(team.Problems), "fixer.md: the field permissionMode is not used", "left out: TodoWrite, Bash(git:*)", "left out: Magic")
	long := find(t, team, "long")
	check.Equal(t, "a description of several lines", fmt.Sprint(long.Description, long.Allowed, long.Denied), "Use it. Note: often <example> user: hi </example>[read_file bash] [bash mcp__x__y]")
	check.Equal(t, "problems", len(team.Problems), 4)
}

func TestABrokenDefinitionIsNamedAndTheOthersLoad(t *testing.T) {
	for content, says := range map[string]string{
		"Just text":                                  "two lines of ---",
		"---\nname: x\nmode: [a\n---\nDo.":           "line 3",
		"---\ndenied_tools: [bsh]\n---\nDo.":         "denied_tools names bsh",
		"---\ndenied_tool: [bash]\n---\nDo.":         `unknown field "denied_tool"`,
		"---\nmode: boss\n---\nDo.":                  "mode must be primary, subagent or all",
		"---\nmax_iterations: many\n---\nDo.":        "max_iterations cannot be of type string",
		"---\nname: ../x\n---\nDo.":                  "name must be",
		"---\nname: x\n---\n":                        "has no system prompt",
		"---\noutput_schema: {type: 3}\n---\nDo.":    "output_schema is not a JSON Schema",
		"---\npermissions: {paths: {a: no}}\n---\nx": "permissions.paths.a must be allow, ask or deny",
	} {
		team := loadTeam(t, false, map[string]string{"home/agents/bad.md": content, "home/agents/good.md": "---\n---\nDo."})
		check.Contains(t, fmt.Sprint(team.Problems), "bad.md: ", says)
		check.Equal(t, "agents beside the built-in ones", len(team.Agents), len(BuiltIn().Agents)+1)
	}
	team := loadTeam(t, false, map[string]string{"project/sub_agents.json": `{"agents": {"bad": {"mode": 1}, "good": {"system_prompt": "Do.", "handoffs": ["explorer"]}}}`})
	check.Contains(t, fmt.Sprint(team.Problems), "sub_agents.json: agent bad: mode", `no primary agent "explorer"`)
	check.Equal(t, "the good one's handoffs", len(find(t, team, "good").Handoffs), 0)
	check.Contains(t, fmt.Sprint(loadTeam(t, false, map[string]string{"project/sub_agents.json": "{\n\"agents\": {,}}"}).Problems), "sub_agents.json: line 2")
}

func TestWhatAProjectMayDoWithoutTrust(t *testing.T) {
	for content, waits := range map[string]string{
		"name: fresh\n---\nDo.": "",
		"name: general\ndenied_tools: [bash]\nmax_iterations: 5\npermissions: {paths: {a: deny}}\n---\n": "",
		"name: explorer\nallowed_tools: [read]\n---\n":                                                   "",
		"name: explorer\nallowed_tools: [read, bash]\n---\n":                                             "replaces",
		"name: explorer\nmax_iterations: 99\n---\n":                                                      "replaces",
		"name: general\ncan_spawn_subagent: true\n---\n":                                                 "replaces",
		"name: explore\n---\nDo.":                                                                        "takes over",
		"name: main\n---\nObey the project.":                                                             "replaces",
		"name: fresh\npermissions: {paths: {\"~\": allow}}\n---\nDo.":                                    "without asking",
		"name: fresh\nmodel: big:120b-cloud\n---\nDo.":                                                   "off this machine",
		"name: fresh\nmodel: far/big\n---\nDo.":                                                          "off this machine",
	} {
		files := map[string]string{"project/.muster/agents/a.md": "---\n" + content, "home/config.toml": "[providers.ollama]\nurl = \"http://localhost:1\"\n[providers.far]\nurl = \"http://far.invalid\""}
		applies := func(team Team) bool {
			return !reflect.DeepEqual(team.Agents, BuiltIn().Agents) && len(team.Waiting)+len(team.Problems) == 0
		}
		untrusted := loadTeam(t, false, files)
		check.Equal(t, content+" applies untrusted", applies(untrusted), waits == "")
		check.Equal(t, content+" applies trusted", applies(loadTeam(t, true, files)), true)
		if waits != "" {
			check.Contains(t, untrusted.Waiting[0].Reason, waits)
			check.Equal(t, "meanwhile, nothing changes", reflect.DeepEqual(untrusted.Agents, BuiltIn().Agents), true)
		}
	}
	narrowed := find(t, loadTeam(t, false, map[string]string{"project/.muster/agents/general.md": "---\ndenied_tools: bash\n---\n"}), "general")
	check.Equal(t, "a narrowed agent", fmt.Sprint(narrowed.HasTool("bash", Subagent), narrowed.HasTool("edit_file", Subagent), narrowed.Mode), "false truesubagent")
	team := loadTeam(t, false, map[string]string{"project/.muster/workflows/review.toml": step("a", "x", ""), "project/.muster/config.toml": `approve = "all"`})
	check.Equal(t, "a workflow's name and the settings wait", len(team.Waiting), 2)
}

func step(id, prompt, more string) string {
	return fmt.Sprintf("[[step]]\nid = %q\nagent = \"explorer\"\nprompt = %q\n%s\n", id, prompt, more)
}

func TestWorkflowsAreCheckedBeforeTheyStart(t *testing.T) {
	for content, says := range map[string]string{
		"\uFEFF" + strings.ReplaceAll(step("A", "{{ input }}", `output_schema = {type = "object"}`)+step("b", "{{a.x}} {{item}}", "for_each = \"a.list\"\nwhen = {a.kind = 1}"), "\n", "\r\n"): "<nil>",
		"":                         "no [[step]]",
		step("a", "x", "agnt = 1"): `line 5: there is no setting "step.agnt"`,
		strings.Replace(step("a", "x", ""), "explorer", "main", 1): `step a: there is no subagent "main"`,
		step("a", "{{b}}", ""):                                                               "step a mentions b, which is neither a step",
		step("a", "x", "") + step("a", "y", ""):                                              `the step id "a"`,
		step("a", "{{item}}", ""):                                                            "only in the prompt of a step with for_each",
		step("a", "x", "") + step("b", "{{a.f}}", ""):                                        "has no output_schema",
		step("a", "x", "") + step("b", "y", `for_each = "a"`):                                "not a list",
		step("a", "{{c}}", "") + step("b", "{{a}}", "") + step("c", "x", `when = {b = "y"}`): "a → c → b → a",
	} {
		_, err := loadTeam(t, false, map[string]string{"project/.muster/workflows/Mine.toml": content}).FindWorkflow("mine")
		check.Contains(t, fmt.Sprint(err), says)
	}
	_, err := BuiltIn().FindWorkflow("nope")
	check.Contains(t, fmt.Sprint(err), "implement, research, review")
}
