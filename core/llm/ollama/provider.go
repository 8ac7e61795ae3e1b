// Package ollama speaks Ollama's native API, and starts a server when there is none.
package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"
	"github.com/pbnjay/memory"

	"muster/core/llm"
)

// Config says where a server is and how to use it.
type Config struct {
	URL *url.URL
	// Key returns the API key, or "". It may be nil.
	Key func() string
	// Window overrides the context length chosen from the machine's memory.
	Window int
	// Slots each take memory for a window.
	Slots int
	// Launcher starts the server when nothing answers at URL. It may be nil.
	Launcher *Launcher
}

// Provider is one Ollama server.
type Provider struct {
	config    Config
	client    *api.Client
	http      *http.Client
	transport *transport
	confirmed sync.Map // the names of models whose loaded window has been checked

	mu        sync.Mutex
	described map[string]llm.Model
}

// New returns a provider without contacting the server.
func New(config Config) *Provider {
	// No timeouts: a queued request, a loading model and a long prompt all look like silence.
	t := &transport{config: config, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32}}
	client := &http.Client{Transport: t}
	return &Provider{config: config, client: api.NewClient(config.URL, client), http: client, transport: t, described: map[string]llm.Model{}}
}

// Close stops the server if this provider started it.
func (p *Provider) Close() {
	p.transport.CloseIdleConnections()
	if p.config.Launcher != nil {
		p.config.Launcher.Stop()
	}
}

// Models lists the installed models that can chat.
func (p *Provider) Models(ctx context.Context) ([]llm.Model, error) {
	var list *api.ListResponse
	err := p.reach(ctx, func() (err error) {
		list, err = p.client.List(ctx)
		return err
	})
	if err != nil {
		return nil, p.explain(err, "")
	}
	var models []llm.Model
	for _, listed := range list.Models {
		// One damaged or embedding-only model should not hide the others.
		if described, err := p.Describe(ctx, listed.Name); err == nil {
			described.Bytes = listed.Size
			models = append(models, described)
		}
	}
	return models, ctx.Err()
}

// Describe reports a model's abilities. The answer is kept, so that its window does not drift:
// a new window makes the server reload the weights.
func (p *Provider) Describe(ctx context.Context, name string) (llm.Model, error) {
	p.mu.Lock()
	known, ok := p.described[name]
	p.mu.Unlock()
	if ok {
		return known, nil
	}
	var shown *api.ShowResponse
	err := p.reach(ctx, func() (err error) {
		shown, err = p.client.Show(ctx, &api.ShowRequest{Model: name})
		return err
	})
	if err != nil {
		return llm.Model{}, p.explain(err, name)
	}
	can := func(c model.Capability) bool { return slices.Contains(shown.Capabilities, c) }
	if !can(model.CapabilityCompletion) {
		return llm.Model{}, fmt.Errorf("%s is not a chat model. Pick another one", name)
	}
	window := p.config.Window
	if window == 0 {
		// One that is loaded is known to fit, and keeping it saves a reload.
		if window = p.loadedWindow(ctx, name); window < adoptedWindow {
			window = chooseWindow(shown, p.config.Slots, memory.TotalMemory())
		}
	}
	described := llm.Model{
		Name:   name,
		Window: min(window, cmp.Or(int(number(shown, "context_length")), window)),
		Tools:  can(model.CapabilityTools),
		Sees:   can(model.CapabilityVision),
		Thinks: can(model.CapabilityThinking),
		Remote: shown.RemoteHost != "" || strings.HasSuffix(name, ":cloud") || strings.HasSuffix(name, "-cloud"),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.described[name] = cmp.Or(p.described[name], described)
	return p.described[name], nil
}

// reach makes a call, and makes it again after starting the server if none was listening.
func (p *Provider) reach(ctx context.Context, call func() error) error {
	err := call()
	if !unreachable(err) || p.config.Launcher == nil || ctx.Err() != nil {
		return err
	}
	if err := p.config.Launcher.Start(ctx, p.config.URL, p.client.Heartbeat); err != nil {
		return err
	}
	return call()
}

func unreachable(err error) bool { return llm.DialFailure(err) != nil }

// Ollama has no error codes, and its words differ between versions.
var (
	overflowed   = regexp.MustCompile(`(exceeds|longer than).* context (length|size)`)
	unparsedCall = regexp.MustCompile(`(?i)XML syntax error|invalid tool call|pars\w+ tool call|tool call pars`)
)

// explain turns the client's error into the cause and the next step.
func (p *Provider) explain(err error, name string) error {
	status, _ := errors.AsType[api.StatusError](err)
	_, unauthorized := errors.AsType[api.AuthorizationError](err)
	_, notStarted := errors.AsType[launchError](err)
	address, text := p.config.URL.Redacted(), status.ErrorMessage
	if status.StatusCode != 0 && status.Status == "" { // the client leaves it out, and a proxy's answer may have nothing else
		status.Status = fmt.Sprint(status.StatusCode, " ", http.StatusText(status.StatusCode))
		err = status
	}
	switch {
	case notStarted:
		return err
	case unreachable(err):
		return fmt.Errorf("Ollama does not answer at %s (%w). Start it with `ollama serve`, or correct OLLAMA_HOST or the provider's url",
			address, errors.Unwrap(err))
	case unauthorized, status.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("Ollama at %s wants credentials. Run `ollama signin`, or set the provider's api_key_env", address)
	case status.StatusCode == http.StatusNotFound && strings.Contains(text, "model"):
		// The first part is a namespace in Ollama's library, or the name of a provider that is mistyped or gone.
		if prefix, _, found := strings.Cut(name, "/"); found && !strings.ContainsAny(prefix, ".:") {
			return fmt.Errorf("no provider is named %q, and Ollama has no model %q. Add the provider, run `ollama pull %s`, or pick another model", prefix, name, name)
		}
		return fmt.Errorf("Ollama has no model %q. Get it with `ollama pull %s`, or pick another one", name, name)
	case status.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s is not an Ollama API (404). Give the server's address without a path such as /v1", address)
	case overflowed.MatchString(err.Error()):
		return llm.ErrOverflow
	case unparsedCall.MatchString(err.Error()):
		return fmt.Errorf("%w: %w", llm.ErrMalformedCall, err)
	case outOfMemory.MatchString(err.Error()):
		return fmt.Errorf("%s does not load (%w). Close other programs, lower the provider's context setting, or pick a smaller model", name, err)
	case status.StatusCode >= 400 && status.StatusCode < 500 && status.StatusCode != http.StatusTooManyRequests:
		return fmt.Errorf("Ollama refused the request: %w", err)
	}
	return llm.TransientError{Err: fmt.Errorf("Ollama failed: %w", err), After: time.Duration(p.transport.retryAfter.Swap(0))}
}
