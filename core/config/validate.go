package config

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"muster/core/permit"
)

// fault is a value that TOML accepts and Muster does not.
type fault struct {
	key  []string
	rule string
}

func (f fault) String() string { return strings.Join(f.key, ".") + " " + f.rule }

type checker struct{ first *fault }

func (c *checker) require(holds bool, rule string, key ...string) {
	if !holds && c.first == nil {
		c.first = &fault{key: key, rule: rule}
	}
}

var variableName = regexp.MustCompile(`^\w*$`)

const notNegative = "must not be negative"

// validate returns the first fault, and gives the names of modes and verdicts their plain spelling.
func (s *Settings) validate() *fault {
	var c checker
	mode, err := permit.ParseMode(string(s.Approve))
	c.require(err == nil, "must be read-only, ask, auto or all", "approve")
	s.Approve = mode
	c.sampling(s.Sampling)
	c.sampling(s.Subagents.Sampling, "subagents")
	c.require(s.Subagents.MaxDepth >= 0, notNegative, "subagents", "max_depth")
	c.require(s.Subagents.MaxTotal >= 1, "must be 1 or more", "subagents", "max_total")
	c.require(s.Limits.Requests >= 0, notNegative, "limits", "requests")
	c.require(s.Limits.TotalTokens >= 0, notNegative, "limits", "total_tokens")
	c.require(s.Limits.OutputTokens >= 0, notNegative, "limits", "output_tokens")
	c.require(s.Limits.Cost() >= 0, notNegative, "limits", "cost_usd")
	c.require(s.Limits.MonthlyUSD >= 0, notNegative, "limits", "monthly_cost_usd")
	for _, name := range slices.Sorted(maps.Keys(s.MCP)) {
		err := s.MCP[name].check()
		c.require(err == nil, fmt.Sprint(err), "mcp", name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Providers)) {
		if name != DefaultProvider && strings.EqualFold(name, DefaultProvider) {
			s.Providers[DefaultProvider] = s.Providers[name]
			delete(s.Providers, name)
			name = DefaultProvider
		}
		c.provider(name, s.Providers[name])
	}
	for _, name := range slices.Sorted(maps.Keys(s.Prices)) {
		price := s.Prices[name]
		for _, rate := range []*float64{&price.Input, &price.Output, price.CachedInput, price.CacheWrite} {
			c.require(rate == nil || *rate >= 0, notNegative, "prices", name)
		}
	}
	for _, rule := range s.Permissions.AllowCommands {
		c.require(permit.IsCommandRule(rule), `must hold plain commands such as "go test", not "`+rule+`"`, "permissions", "allow_commands")
	}
	c.paths(s.Permissions.Paths)
	c.require(s.Export.URL == "" || strings.Contains(s.Export.URL, "${") || isWebAddress(s.Export.URL),
		`must be an address such as "http://127.0.0.1:4318/v1/traces"`, "export", "otlp_url")
	c.oneOf(&s.Window.Theme, []string{"system", "light", "dark"}, "window", "theme")
	c.oneOf(&s.Window.Language, []string{"system", "en", "zh-TW", "zh-CN"}, "window", "language")
	c.require(s.Window.TextSize >= 75 && s.Window.TextSize <= 200, "must be from 75 to 200", "window", "text_size")
	return c.first
}

// oneOf gives a value the spelling of its choice. The first choice is the same as none.
func (c *checker) oneOf(value *string, choices []string, key ...string) {
	index := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.ReplaceAll(*value, "_", "-")) })
	c.require(index >= 0 || *value == "", "must be one of "+strings.Join(choices, ", "), key...)
	if *value = ""; index > 0 {
		*value = choices[index]
	}
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}

func (c *checker) paths(rules map[string]permit.Verdict) {
	for _, pattern := range slices.Sorted(maps.Keys(rules)) {
		verdict := permit.Verdict(fold(string(rules[pattern])))
		rules[pattern] = verdict
		known := verdict == permit.Allow || verdict == permit.Ask || verdict == permit.Deny
		c.require(known, "must be allow, ask or deny", "permissions", "paths", pattern)
		c.require(pattern != "" && doublestar.ValidatePathPattern(pattern), "is not a valid path or glob", "permissions", "paths", pattern)
	}
}

func (c *checker) sampling(s Sampling, table ...string) {
	c.require(s.Temperature >= 0 && s.Temperature <= MaxTemperature, "must be from 0 to 1.5", append(table, "temperature")...)
	known := slices.Contains([]string{"", "true", "false", "low", "medium", "high", "max"}, s.ThinkLevel())
	c.require(known, `must be true, false, "low", "medium", "high" or "max"`, append(table, "think")...)
}

func (c *checker) provider(name string, p Provider) {
	c.require(makers[p.Protocol()].url != "", "must be ollama, openai or anthropic", "providers", name, "kind")
	c.require(p.RequestsPerMinute >= 0, notNegative, "providers", name, "requests_per_minute")
	c.require(variableName.MatchString(p.APIKeyEnv), "must be the name of an environment variable, not the key", "providers", name, "api_key_env")
	c.require(p.MaxOutput >= 0, notNegative, "providers", name, "max_output_tokens")
	c.require(p.Parallel >= 0, notNegative, "providers", name, "parallel")
	c.require(p.IdleSeconds >= 0, notNegative, "providers", name, "idle_timeout_seconds")
	c.require(p.Context == 0 || p.Context >= 256, "must be 256 or more", "providers", name, "context")
	if p.URL != "" || name != DefaultProvider && p.Protocol() == Ollama {
		c.require(isWebAddress(p.URL), `must be an address such as "http://box:11434"`, "providers", name, "url")
	}
}

// incompletePrice finds a price that would make some tokens free by saying nothing of them.
func incompletePrice(text string) *fault {
	var file struct {
		Prices map[string]struct{ Input, Output *float64 }
	}
	_ = toml.Unmarshal([]byte(text), &file) // the strict reading reports any error
	var c checker
	for _, name := range slices.Sorted(maps.Keys(file.Prices)) {
		c.require(file.Prices[name].Input != nil && file.Prices[name].Output != nil, "must have both input and output", "prices", name)
	}
	return c.first
}
