package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pbnjay/memory"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/ollama"
)

// ErrNoOllama matches the error of any call that needs Ollama when it is neither running nor installed.
var ErrNoOllama = ollama.ErrNotInstalled

// Progress has a Status to show, and the bytes Done of a Total that is 0 until known and can grow.
type Progress = ollama.Progress

// Pull downloads a model to the default provider, and calls onProgress from the caller's goroutine.
// After it is cancelled, calling again resumes.
func (e *Engine) Pull(ctx context.Context, settings config.Settings, name string, onProgress func(Progress)) error {
	provider, err := e.defaultOllama(settings)
	if err != nil {
		return err
	}
	name = strings.TrimSpace(name)
	defer e.servers.forget(name) // also after an error, which may have come just too late
	return provider.Pull(ctx, name, onProgress)
}

// Import installs a GGUF file in the default provider and returns the model's name. It replaces no model.
func (e *Engine) Import(ctx context.Context, settings config.Settings, ggufPath string, onProgress func(Progress)) (name string, err error) {
	provider, err := e.defaultOllama(settings)
	if err != nil {
		return "", err
	}
	name, err = provider.Import(ctx, ggufPath, onProgress)
	e.servers.forget(name)
	return name, err
}

func (e *Engine) defaultOllama(settings config.Settings) (*ollama.Provider, error) {
	if provider, ok := e.servers.get(settings.Providers[config.DefaultProvider]).Provider.(*ollama.Provider); ok {
		return provider, nil
	}
	return nil, fmt.Errorf("the provider %q is not an Ollama server, so it cannot be given models", config.DefaultProvider)
}

// Suggestion is a model worth pulling. Bytes is about the size of its download.
type Suggestion struct {
	Name  string
	Bytes int64
	Note  string
}

// suggested all call tools. The best is first.
var suggested = []Suggestion{
	{"qwen3.6", 24e9, "The strongest here; thinks, and reads images"},
	{"qwen3-coder:30b", 19e9, "Made for code, and quick for its size"},
	{"qwen3.5:9b", 6.6e9, "A good all-rounder; thinks, and reads images"},
	{"gemma4", 9.6e9, "An all-rounder from Google"},
	suggestedForSubagents,
	{"qwen3.5:2b", 2.7e9, "For questions and small edits"},
	{"qwen3.5:0.8b", 1e9, "Only for trying Muster out"},
}

var suggestedForSubagents = Suggestion{"qwen3.5:4b", 3.4e9, "Small and quick; good for searching and simple edits"}

// fit reports whether models of these sizes can be loaded together, each with a useful window.
func fit(memoryBytes uint64, sizes ...int64) bool {
	const cacheBytes = 1e9
	room := ollama.UsableShare * float64(memoryBytes)
	for _, size := range sizes {
		room -= float64(size) + cacheBytes
	}
	return room >= 0
}

// suitsSubagents is true of a model that is clearly smaller than the main one, and does not push it out of memory.
func suitsSubagents(size, mainSize int64, memoryBytes uint64) bool {
	const clearlySmaller = 0.6
	return size > 0 && float64(size) <= clearlySmaller*float64(mainSize) && fit(memoryBytes, size, mainSize)
}

// Suggestions returns up to three models that fit, best first, or else the smallest. The one for
// subagents is nil unless it fits beside the best.
func Suggestions(memoryBytes uint64) (main []Suggestion, subagent *Suggestion) {
	const most = 3
	for i, model := range suggested {
		if len(main) < most && fit(memoryBytes, model.Bytes) || main == nil && i == len(suggested)-1 {
			main = append(main, model)
		}
	}
	if suitsSubagents(suggestedForSubagents.Bytes, main[0].Bytes, memoryBytes) {
		subagent = new(suggestedForSubagents)
	}
	return main, subagent
}

// SubagentModel returns the largest local model that calls tools and suits main's subagents, or "".
func SubagentModel(models []llm.Model, main string, memoryBytes uint64) string {
	local := localBySize(models)
	index := slices.IndexFunc(local, func(model llm.Model) bool { return llm.BareName(model.Name) == llm.BareName(main) })
	for _, model := range local {
		if index >= 0 && model.Tools && suitsSubagents(model.Bytes, local[index].Bytes, memoryBytes) {
			return model.Name
		}
	}
	return ""
}

// localBySize returns the models that keep code on the machine, largest first.
func localBySize(models []llm.Model) []llm.Model {
	local := slices.DeleteFunc(slices.Clone(models), func(model llm.Model) bool { return model.Remote })
	slices.SortStableFunc(local, func(a, b llm.Model) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return local
}

// ChooseModel picks for a user who has not: the largest local model that leaves memory to spare,
// of those that call tools if there are any. It never picks one that sends code off the machine.
func ChooseModel(models []llm.Model) (string, error) {
	usable := localBySize(models)
	if len(usable) == 0 {
		fitting, _ := Suggestions(memory.TotalMemory())
		return "", fmt.Errorf("no model is installed on this machine. Get one with `ollama pull %s`, or pick another by name", fitting[0].Name)
	}
	if slices.ContainsFunc(usable, func(model llm.Model) bool { return model.Tools }) {
		usable = slices.DeleteFunc(usable, func(model llm.Model) bool { return !model.Tools })
	}
	for _, model := range usable {
		if uint64(model.Bytes) <= memory.TotalMemory()/2 {
			return model.Name, nil
		}
	}
	return usable[len(usable)-1].Name, nil
}
