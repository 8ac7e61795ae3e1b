package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"muster/core/permit"
)

// DefaultAgent answers the user unless another is picked.
const DefaultAgent = "main"

// AgentMode says who may give an agent work.
type AgentMode string

// A primary agent talks to the user, a subagent works for another agent or a workflow, and Any does both.
const (
	Primary  AgentMode = "primary"
	Subagent AgentMode = "subagent"
	Any      AgentMode = "all"
)

// Agent is a role: a prompt, with the tools and limits that go with it. The JSON names are
// those of a definition.
type Agent struct {
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Mode        AgentMode `json:"mode,omitempty"`
	Model       string    `json:"model,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
	Think       any       `json:"think,omitempty"`
	// Allowed is nil for all tools, and empty for none.
	Allowed  Names `json:"allowed_tools,omitzero"`
	Denied   Names `json:"denied_tools,omitempty"`
	CanSpawn *bool `json:"can_spawn_subagent,omitempty"`
	// MaxSteps bounds the requests that offer tools. Read it with StepLimit.
	MaxSteps     int              `json:"max_iterations,omitempty"`
	Permissions  AgentPermissions `json:"permissions,omitzero"`
	Handoffs     Names            `json:"handoffs,omitempty"`
	OutputSchema json.RawMessage  `json:"output_schema,omitempty"`
	Prompt       string           `json:"system_prompt,omitempty"`

	Source `json:"-"`
}

// AgentPermissions narrow an agent and those that work for it.
type AgentPermissions struct {
	Paths  map[string]permit.Verdict `json:"paths,omitempty"`
	Limits struct {
		TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	} `json:"limits,omitzero"`
}

// Source says where a definition comes from.
type Source struct {
	// File is empty for one that is built in.
	File string
	// Untrusted is set for a project's own file that the user has not vouched for.
	Untrusted bool
}

// TaskTool is the tool that starts a subagent.
const TaskTool = "task"

// MCPPrefix begins the name of an MCP tool: mcp__SERVER__TOOL. In a definition, mcp__SERVER is all of a server's.
const MCPPrefix = "mcp__"

func (n Names) cover(tool string) bool {
	return slices.ContainsFunc(n, func(name string) bool { return name == fold(tool) || strings.HasPrefix(fold(tool), name+"__") })
}

// Can reports whether the agent may be used in a mode.
func (a Agent) Can(mode AgentMode) bool { return a.Mode == mode || a.Mode == Any || mode == Any }

// HasTool reports whether the definition gives the agent a tool, when it runs in a mode.
func (a Agent) HasTool(name string, mode AgentMode) bool {
	switch {
	case a.Denied.cover(name):
		return false
	case name == TaskTool && a.CanSpawn != nil:
		return *a.CanSpawn
	case name == TaskTool && mode == Subagent:
		return false
	}
	return a.Allowed == nil || a.Allowed.cover(name)
}

// StepLimit is 0 for a primary agent that is bound by the turn's limits alone.
func (a Agent) StepLimit(mode AgentMode) int {
	const subagentSteps = 30
	if mode == Subagent {
		return cmp.Or(a.MaxSteps, subagentSteps)
	}
	return a.MaxSteps
}

// claudeModels are names in Claude Code's definitions. Unless the settings say otherwise they mean the parent's model.
var claudeModels = []string{"inherit", "sonnet", "opus", "haiku"}

// ModelOf returns the model that an agent insists on, or "".
func (s Settings) ModelOf(agent Agent) string {
	if alias := fold(agent.Model); s.ModelAliases[alias] != "" || slices.Contains(claudeModels, alias) {
		return s.ModelAliases[alias]
	}
	return agent.Model
}

// SamplingOf lays an agent's own choices over those that it would otherwise get.
func (s Settings) SamplingOf(agent Agent, otherwise Sampling) Sampling {
	return Sampling{
		Model:       cmp.Or(s.ModelOf(agent), otherwise.Model),
		Temperature: *cmp.Or(agent.Temperature, &otherwise.Temperature),
		Think:       cmp.Or(agent.Think, otherwise.Think),
	}
}
