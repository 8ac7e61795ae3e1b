package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/anthropic"
	"muster/core/llm/hosted"
	"muster/core/llm/ollama"
	"muster/core/llm/openai"
	"muster/core/llm/textcalls"
)

// server is a provider with the queue for its slots.
type server struct {
	llm.Provider
	queue *llm.Queue
	pace  *pace
}

// pace spaces out the requests to one server.
type pace struct {
	limiter *rate.Limiter
	mu      sync.Mutex
	// notBefore is when the longest Retry-After runs out.
	notBefore time.Time
}

// pause makes all requests wait for at least so long, and returns how long they now must.
func (p *pace) pause(length time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(length); length > 0 && until.After(p.notBefore) {
		p.notBefore = until
	}
	return time.Until(p.notBefore)
}

func (p *pace) wait(ctx context.Context, onWait func()) error {
	turn := p.limiter.Reserve()
	// Asked again after each wait, as a pause may have begun meanwhile.
	for delay := max(turn.Delay(), p.pause(0)); delay > 0; delay = p.pause(0) {
		onWait()
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			turn.Cancel()
			return ctx.Err()
		}
	}
	return nil
}

// servers keeps one server per distinct setting, shared by all conversations.
type servers struct {
	connect func(config.Provider) llm.Provider
	home    config.Home
	mu      sync.Mutex
	known   map[config.Provider]server
}

func (s *servers) get(settings config.Provider) server {
	key := settings
	key.Local, key.Parallel = nil, settings.Slots() // a pointer would not compare by value
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.known[key]; ok {
		return known
	}
	if s.known == nil {
		s.known = map[config.Provider]server{}
	}
	connect := s.connect
	if connect == nil {
		connect = s.connectReal
	}
	limit := rate.Inf
	if settings.RequestsPerMinute > 0 {
		limit = rate.Every(time.Minute / time.Duration(settings.RequestsPerMinute))
	}
	s.known[key] = server{Provider: connect(settings), queue: llm.NewQueue(settings.Slots()), pace: &pace{limiter: rate.NewLimiter(limit, 1)}}
	return s.known[key]
}

func (s *servers) connectReal(settings config.Provider) llm.Provider {
	// These protocols do not say how large a model's window is.
	const localWindow, hostedWindow = 8192, 32768
	shared := hosted.Config{
		URL: settings.Address(), Key: settings.Key, Window: settings.Context, Sees: settings.Vision, Fallback: hostedWindow,
		Listed: func(name string) llm.Model { model, _, _ := settings.Listed(name); return model },
	}
	if settings.IsLocal() {
		shared.Fallback = localWindow
	}
	switch settings.Protocol() {
	case config.OpenAI:
		return openai.New(shared)
	case config.Anthropic:
		return anthropic.New(shared)
	}
	options := ollama.Config{URL: settings.Address(), Key: settings.Key, Window: settings.Context, Slots: settings.Slots()}
	// Anywhere else, the user runs the server and would not want a second one in its place.
	if options.URL.Host == "127.0.0.1:11434" || options.URL.Host == "localhost:11434" {
		options.Launcher = &ollama.Launcher{Slots: settings.Slots(), LogFile: filepath.Join(s.home.DataDir, "ollama.log")}
	}
	return ollama.New(options)
}

// WireBody returns the HTTP body that was sent for a request, given the dialect of its reply.
func WireBody(protocol string, request llm.Request) ([]byte, error) {
	request = textcalls.Adapt(request)
	switch protocol {
	case config.Ollama:
		return ollama.Body(request)
	case config.OpenAI:
		return openai.Body(request)
	case config.Anthropic:
		return anthropic.Body(request)
	}
	return nil, fmt.Errorf("%q is not a protocol that Muster speaks", protocol)
}

// forget tells every Ollama provider that a model has changed, as several may stand for one server.
func (s *servers) forget(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.known {
		if provider, ok := known.Provider.(*ollama.Provider); ok {
			provider.Forget(model)
		}
	}
}

func (s *servers) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.known {
		known.Close()
	}
}

// Listing is one provider's models, named as the settings would name them. Remote is set for each
// that sends code off the machine.
type Listing struct {
	Models []llm.Model
	Err    error
}

// List asks a provider for its models.
func (e *Engine) List(ctx context.Context, settings config.Settings, name string) Listing {
	provider := settings.Providers[name]
	models, err := e.servers.get(provider).Models(ctx)
	for i, model := range models {
		models[i].Name, models[i].Remote = settings.JoinModel(name, model.Name), model.Remote || !provider.IsLocal()
	}
	return Listing{models, err}
}

// AllModels joins the listings of the settings' providers. It fails only if they have no model at all.
func AllModels(settings config.Settings, listings map[string]Listing) (all []llm.Model, _ error) {
	var problems []error
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(settings.Providers)), func(name string) bool { return name == config.DefaultProvider })
	for _, name := range append([]string{config.DefaultProvider}, others...) { // of equal models, the first is chosen
		all, problems = append(all, listings[name].Models...), append(problems, listings[name].Err)
	}
	if len(all) == 0 {
		return nil, errors.Join(problems...)
	}
	return all, nil
}

// chooseModel is ChooseModel among the local providers' models.
func (e *Engine) chooseModel(ctx context.Context, settings config.Settings) (string, error) {
	listings := map[string]Listing{}
	for name, provider := range settings.Providers {
		if provider.IsLocal() {
			listings[name] = e.List(ctx, settings, name)
		}
	}
	models, err := AllModels(settings, listings)
	if err != nil {
		return "", err
	}
	return ChooseModel(models)
}

// Preload gets a model ready while the user types. It leaves a busy server alone, where loading
// could push out the model in use.
func (e *Engine) Preload(ctx context.Context, settings config.Settings, name string) {
	provider, model := settings.SplitModel(name)
	if server := e.servers.get(settings.Providers[provider]); server.queue.Idle() {
		_ = server.Preload(ctx, model) // the turn itself will report what is wrong
	}
}
