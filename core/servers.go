package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pbnjay/memory"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/ollama"
)

// SuggestedModel is what to pull when there is none: it calls tools well and fits in 8 GB.
const SuggestedModel = "qwen3.5:9b"

// server is a provider with the queue for its slots.
type server struct {
	llm.Provider
	queue *llm.Queue
}

// servers keeps one server per distinct setting, shared by all conversations.
type servers struct {
	connect func(config.Provider) llm.Provider
	home    config.Home
	mu      sync.Mutex
	known   map[config.Provider]server
}

func (s *servers) get(settings config.Provider) server {
	settings.Local = nil // it changes prices only, and a pointer would not compare by value
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.known[settings]; ok {
		return known
	}
	if s.known == nil {
		s.known = map[config.Provider]server{}
	}
	connect := s.connect
	if connect == nil {
		connect = s.connectOllama
	}
	s.known[settings] = server{Provider: connect(settings), queue: llm.NewQueue(settings.Slots())}
	return s.known[settings]
}

func (s *servers) connectOllama(settings config.Provider) llm.Provider {
	options := ollama.Config{URL: settings.Address(), APIKey: os.Getenv(settings.APIKeyEnv), Window: settings.Context, Slots: settings.Slots()}
	// Anywhere else, the user runs the server and would not want a second one in its place.
	if options.URL.Host == "127.0.0.1:11434" || options.URL.Host == "localhost:11434" {
		options.Launcher = &ollama.Launcher{Slots: settings.Slots(), LogFile: filepath.Join(s.home.DataDir, "ollama.log")}
	}
	return ollama.New(options)
}

func (s *servers) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.known {
		known.Close()
	}
}

// Models lists every provider's models, named as the settings would name them. Remote is set for
// each that sends code off the machine. It fails only if it found none.
func (e *Engine) Models(ctx context.Context, settings config.Settings) ([]llm.Model, error) {
	var all []llm.Model
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(settings.Providers)) {
		provider := settings.Providers[name]
		models, err := e.servers.get(provider).Models(ctx)
		problems = append(problems, err)
		for _, model := range models {
			model.Name = settings.JoinModel(name, model.Name)
			model.Remote = model.Remote || !provider.IsLocal()
			all = append(all, model)
		}
	}
	if len(all) == 0 {
		return nil, errors.Join(problems...)
	}
	return all, nil
}

// Preload gets a model ready while the user types. It leaves a busy server alone, where loading
// could push out the model in use.
func (e *Engine) Preload(ctx context.Context, settings config.Settings, name string) {
	provider, model := settings.SplitModel(name)
	if server := e.servers.get(settings.Providers[provider]); server.queue.Idle() {
		_ = server.Preload(ctx, model) // the turn itself will report what is wrong
	}
}

// ChooseModel picks for a user who has not: the largest local model that leaves memory to spare,
// of those that call tools if there are any. It never picks one that sends code off the machine.
func ChooseModel(models []llm.Model) (string, error) {
	usable := slices.DeleteFunc(slices.Clone(models), func(model llm.Model) bool { return model.Remote })
	if len(usable) == 0 {
		return "", errors.New("no model is installed on this machine. Get one with `ollama pull " + SuggestedModel + "`, or pick another by name")
	}
	if slices.ContainsFunc(usable, func(model llm.Model) bool { return model.Tools }) {
		usable = slices.DeleteFunc(usable, func(model llm.Model) bool { return !model.Tools })
	}
	slices.SortStableFunc(usable, func(a, b llm.Model) int { return cmp.Compare(b.Bytes, a.Bytes) })
	for _, model := range usable {
		if uint64(model.Bytes) <= memory.TotalMemory()/2 {
			return model.Name, nil
		}
	}
	return usable[len(usable)-1].Name, nil
}
