package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/ollama/ollama/envconfig"
	"github.com/zalando/go-keyring"

	"muster/assets"
	"muster/core/llm"
)

// DefaultProvider serves every model whose name does not begin with another provider's.
const DefaultProvider = "ollama"

// The protocols that a provider can speak.
const (
	Ollama    = "ollama"
	OpenAI    = "openai"
	Anthropic = "anthropic"
)

// makers hold each protocol's own service, which is the default address, and its usual key variable.
var makers = map[string]struct{ url, keyVariable string }{
	Ollama:    {"https://ollama.com", "OLLAMA_API_KEY"},
	OpenAI:    {"https://api.openai.com/v1", "OPENAI_API_KEY"},
	Anthropic: {"https://api.anthropic.com", "ANTHROPIC_API_KEY"},
}

// Provider is a model server.
type Provider struct {
	Kind              string `toml:"kind"`
	URL               string `toml:"url"`
	APIKeyEnv         string `toml:"api_key_env"`
	Parallel          int    `toml:"parallel"`
	RequestsPerMinute int    `toml:"requests_per_minute"`
	Context           int    `toml:"context"`
	MaxOutput         int    `toml:"max_output_tokens"`
	Local             *bool  `toml:"local"`
	// Vision says that its models take images, where the server does not.
	Vision bool `toml:"vision"`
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

// Protocol is the provider's kind in its plain spelling.
func (p Provider) Protocol() string { return cmp.Or(fold(p.Kind), Ollama) }

// Slots is how many requests may be in flight.
func (p Provider) Slots() int {
	const hostedSlots = 8
	if p.Protocol() != Ollama && !p.IsLocal() {
		return cmp.Or(p.Parallel, hostedSlots)
	}
	return cmp.Or(p.Parallel, 1)
}

// Address is the configured URL. Without one it is the maker's service, or for Ollama its usual place.
func (p Provider) Address() *url.URL {
	if p.URL == "" && p.Protocol() == Ollama {
		return envconfig.ConnectableHost()
	}
	address, err := url.Parse(cmp.Or(p.URL, makers[p.Protocol()].url))
	if err != nil { // Load has refused it
		return &url.URL{}
	}
	return address
}

// IsLocal reports whether the server runs on the user's own hardware, which makes it free.
func (p Provider) IsLocal() bool {
	if p.Local != nil {
		return *p.Local
	}
	host := p.Address().Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// keyVariable names the environment variable with the provider's key. The maker's usual one
// counts only for the maker's own service.
func (p Provider) keyVariable() string {
	if maker := makers[p.Protocol()]; p.APIKeyEnv == "" && strings.HasPrefix(maker.url+"/", "https://"+p.Address().Host+"/") {
		return maker.keyVariable
	}
	return p.APIKeyEnv
}

const keyringService = "muster"

// keyringEntry ties a key to its server, so that settings which change the address do not take it along.
func (p Provider) keyringEntry() string { return p.Address().Scheme + "://" + p.Address().Host }

// Key returns the provider's key from the environment or the system's keyring, or "".
func (p Provider) Key() string {
	key := strings.TrimSpace(os.Getenv(p.keyVariable()))
	if key == "" && (p.Protocol() != Ollama || !p.IsLocal()) { // asking may make the keyring prompt
		key, _ = keyring.Get(keyringService, p.keyringEntry()) // the server will say if it needs one
	}
	return key
}

// SetKey keeps a key in the system's keyring. An empty one removes it.
func (p Provider) SetKey(key string) (err error) {
	if key = strings.TrimSpace(key); key == "" {
		err = keyring.Delete(keyringService, p.keyringEntry())
	} else {
		err = keyring.Set(keyringService, p.keyringEntry(), key)
	}
	if err != nil {
		return fmt.Errorf("the system's keyring failed (%w). Put the key in an environment variable, and name that in api_key_env", err)
	}
	return nil
}

// Listed looks a model up in the built-in table. It goes by the host, since a proxy may charge otherwise.
func (p Provider) Listed(name string) (model llm.Model, price Price, found bool) {
	_, rest, found := strings.Cut(assets.Prices, "\n"+p.Address().Hostname()+"\t"+name+"\t")
	price.CachedInput, price.CacheWrite = new(0.0), new(0.0)
	_, err := fmt.Sscan(rest, &price.Input, price.CachedInput, price.CacheWrite, &price.Output, &model.Window, &model.MaxOutput, &model.Sees)
	return model, price, found && err == nil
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

// LooksRemote tells from a model's name alone that it would be sent code off the machine.
func (s Settings) LooksRemote(name string) bool {
	provider, _ := s.SplitModel(name)
	return name != "" && (strings.HasSuffix(name, "cloud") || !s.Providers[provider].IsLocal())
}

// PriceOf finds a model's price in the settings, however they spell its name, or else in the table.
func (s Settings) PriceOf(provider, model string) (Price, bool) {
	bare := llm.BareName(model)
	for _, name := range []string{bare, bare + ":latest"} {
		for _, key := range []string{provider + "/" + name, s.JoinModel(provider, name)} {
			if price, found := s.Prices[key]; found {
				return price, true
			}
		}
	}
	_, price, found := s.Providers[provider].Listed(model)
	return price, found
}

// KeyVariables names the environment variables that hold Muster's API keys.
func (s Settings) KeyVariables() []string {
	names := []string{makers[Ollama].keyVariable}
	for _, provider := range s.Providers {
		names = append(names, provider.keyVariable())
	}
	for _, match := range ExportVariable.FindAllStringSubmatch(fmt.Sprint(s.Export), -1) {
		names = append(names, match[1])
	}
	return names
}
