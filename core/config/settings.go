// Package config reads the user's settings, agent definitions and workflows, and saves single settings.
package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"muster/core/permit"
)

// Settings mirror config.toml.
type Settings struct {
	Sampling
	Approve     permit.Mode          `toml:"approve"`
	Subagents   Subagents            `toml:"subagents"`
	Limits      Limits               `toml:"limits"`
	Providers   map[string]Provider  `toml:"providers"`
	Prices      map[string]Price     `toml:"prices"`
	Permissions Permissions          `toml:"permissions"`
	MCP         map[string]MCPServer `toml:"mcp"`
	Export      Export               `toml:"export"`
	Window      Window               `toml:"window"`
	// ModelAliases give a model to names such as "sonnet" in agent definitions.
	ModelAliases map[string]string `toml:"model_aliases"`
}

// MaxTemperature is the highest that a setting may ask for.
const MaxTemperature = 1.5

// Sampling chooses an agent's model and how it answers.
type Sampling struct {
	Model       string  `toml:"model"`
	Temperature float64 `toml:"temperature"`
	// Think is a bool or the name of a level, as TOML has it. Read it with ThinkLevel.
	Think any `toml:"think"`
}

// ThinkLevel is "true", "false", a level, or empty for the model's own default.
func (s Sampling) ThinkLevel() string {
	if s.Think == nil {
		return ""
	}
	return strings.ToLower(fmt.Sprint(s.Think))
}

// Subagents apply to every agent that another one starts.
type Subagents struct {
	Sampling
	MaxDepth int `toml:"max_depth"`
	MaxTotal int `toml:"max_total"`
}

// Limits hold per turn, over the whole tree of agents. Zero is no limit.
type Limits struct {
	Requests     int64 `toml:"requests"`
	TotalTokens  int64 `toml:"total_tokens"`
	OutputTokens int64 `toml:"output_tokens"`
	// CostUSD is nil unless the user chose it. Read it with Cost.
	CostUSD *float64 `toml:"cost_usd"`
	// MonthlyUSD holds over all turns of a calendar month.
	MonthlyUSD float64 `toml:"monthly_cost_usd"`
}

// Cost is the dollar limit of a turn.
func (l Limits) Cost() float64 { return *cmp.Or(l.CostUSD, new(5.0)) }

// Permissions are the user's standing rules.
type Permissions struct {
	AllowCommands []string                  `toml:"allow_commands"`
	Paths         map[string]permit.Verdict `toml:"paths"`
}

// Export says where traces are sent. Its texts may hold ${VARIABLE}.
type Export struct {
	URL     string            `toml:"otlp_url"`
	Headers map[string]string `toml:"otlp_headers"`
}

// ExportVariable finds those, by name.
var ExportVariable = regexp.MustCompile(`\$\{(\w+)\}`)

// Window is how the window looks and speaks. An empty theme or language is the system's.
type Window struct {
	Theme    string `toml:"theme"`
	Language string `toml:"language"`
	// TextSize is in percent.
	TextSize int `toml:"text_size"`
}

// Defaults are the settings of a user who has no config.toml.
func Defaults() Settings {
	return Settings{
		Sampling:  Sampling{Temperature: 0.3},
		Approve:   permit.AskFirst,
		Subagents: Subagents{Sampling: Sampling{Temperature: 0.1}, MaxDepth: 2, MaxTotal: 32},
		Limits:    Limits{Requests: 200},
		Window:    Window{TextSize: 100},
		Providers: map[string]Provider{DefaultProvider: {}},
	}
}
