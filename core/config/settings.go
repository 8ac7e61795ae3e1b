// Package config reads the user's settings, agent definitions and workflows. It never writes them.
package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/ollama/ollama/envconfig"

	"muster/core/permit"
)

// DefaultProvider serves every model whose name does not begin with another provider's.
const DefaultProvider = "ollama"

// Settings mirror config.toml.
type Settings struct {
	Sampling
	Approve     permit.Mode         `toml:"approve"`
	Subagents   Subagents           `toml:"subagents"`
	Limits      Limits              `toml:"limits"`
	Providers   map[string]Provider `toml:"providers"`
	Prices      map[string]Price    `toml:"prices"`
	Permissions Permissions         `toml:"permissions"`
	// ModelAliases give a model to names such as "sonnet" in agent definitions.
	ModelAliases map[string]string `toml:"model_aliases"`
}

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
	Requests     int64   `toml:"requests"`
	TotalTokens  int64   `toml:"total_tokens"`
	OutputTokens int64   `toml:"output_tokens"`
	CostUSD      float64 `toml:"cost_usd"`
}

// Provider is a model server.
type Provider struct {
	Kind      string `toml:"kind"`
	URL       string `toml:"url"`
	APIKeyEnv string `toml:"api_key_env"`
	Parallel  int    `toml:"parallel"`
	Context   int    `toml:"context"`
	Local     *bool  `toml:"local"`
	// IdleSeconds is how long a request may stay silent. Left out, it follows from the request.
	IdleSeconds int `toml:"idle_timeout_seconds"`
}

// Price is in dollars per million tokens. A cache price left out is the input price.
type Price struct {
	Input       float64  `toml:"input"`
	CachedInput *float64 `toml:"cached_input"`
	CacheWrite  *float64 `toml:"cache_write"`
	Output      float64  `toml:"output"`
}

// Permissions are the user's standing rules.
type Permissions struct {
	AllowCommands []string                  `toml:"allow_commands"`
	Paths         map[string]permit.Verdict `toml:"paths"`
}

// Defaults are the settings of a user who has no config.toml.
func Defaults() Settings {
	return Settings{
		Sampling:  Sampling{Temperature: 0.3},
		Approve:   permit.AskFirst,
		Subagents: Subagents{Sampling: Sampling{Temperature: 0.1}, MaxDepth: 2, MaxTotal: 32},
		Limits:    Limits{Requests: 200, CostUSD: 5},
		Providers: map[string]Provider{DefaultProvider: {}},
	}
}

// SplitModel separates "provider/model". Model names hold slashes too, so the first part
// counts only when it names a provider.
func (s Settings) SplitModel(name string) (provider, model string) {
	if provider, model, found := strings.Cut(name, "/"); found {
		if _, known := s.Providers[provider]; known {
			return provider, model
		}
	}
	return DefaultProvider, name
}

// JoinModel is the shortest name that SplitModel reads back.
func (s Settings) JoinModel(provider, model string) string {
	if _, rest := s.SplitModel(model); provider == DefaultProvider && rest == model {
		return model
	}
	return provider + "/" + model
}

// PriceOf finds a model's price, however the settings spell its name.
func (s Settings) PriceOf(provider, model string) (Price, bool) {
	bare := strings.TrimSuffix(model, ":latest")
	for _, name := range []string{bare, bare + ":latest"} {
		for _, key := range []string{provider + "/" + name, s.JoinModel(provider, name)} {
			if price, found := s.Prices[key]; found {
				return price, true
			}
		}
	}
	return Price{}, false
}

// KeyVariables names the environment variables that hold Muster's API keys.
func (s Settings) KeyVariables() []string {
	names := []string{"OLLAMA_API_KEY"}
	for _, provider := range s.Providers {
		if provider.APIKeyEnv != "" {
			names = append(names, provider.APIKeyEnv)
		}
	}
	return names
}

// Slots is how many requests may be in flight.
func (p Provider) Slots() int { return cmp.Or(p.Parallel, 1) }

// Address is the configured URL, else OLLAMA_HOST, else Ollama's default.
func (p Provider) Address() *url.URL {
	if address, err := url.Parse(p.URL); err == nil && p.URL != "" {
		return address
	}
	return envconfig.ConnectableHost()
}

// IsLocal reports whether the server runs on the user's own hardware, which makes it free.
func (p Provider) IsLocal() bool {
	if p.Local != nil {
		return *p.Local
	}
	host := p.Address().Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
