package core_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/ollama/ollamatest"
)

// shelf is an engine whose default provider is at the given address.
type shelf struct {
	*testing.T
	*core.Engine
	settings config.Settings
	steps    []core.Progress
}

func newShelf(t *testing.T, address string) *shelf {
	s := &shelf{T: t, Engine: core.New(core.Options{}), settings: config.Defaults()}
	s.settings.Providers[config.DefaultProvider] = config.Provider{URL: address}
	t.Cleanup(s.Close)
	return s
}

func (s *shelf) note(step core.Progress) { s.steps = append(s.steps, step) }

func (s *shelf) stages() string {
	var stages []string
	for _, step := range s.steps {
		stages = append(stages, step.Status)
	}
	return fmt.Sprint(slices.Compact(stages))
}

func (s *shelf) windows() map[string]int {
	listing := s.List(s.Context(), s.settings, config.DefaultProvider)
	check.OK(s, listing.Err)
	windows := map[string]int{}
	for _, model := range listing.Models {
		windows[llm.BareName(model.Name)] = model.Window
	}
	return windows
}

func TestPullIsCancelledResumedAndRepeated(t *testing.T) {
	registry := ollamatest.StartRegistry(t)
	s := newShelf(t, ollamatest.Start(t, 1).URL.String())
	name, installed := registry.Name("tiny")
	size := registry.Put("tiny", ollamatest.Script{Window: 512})

	registry.Stall.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	check.Equal(t, "cancelled", s.Pull(ctx, s.settings, name, func(step core.Progress) {
		if step.Done > 0 {
			cancel()
		}
	}), context.Canceled)
	registry.Stall.Store(false)
	check.OK(t, s.Pull(t.Context(), s.settings, " "+name+"\n", s.note))
	check.Equal(t, "it went on from where it was", registry.Resumed.Load() > 0, true)
	check.Contains(t, s.stages(), "Looking it up Downloading Verifying Installing]")
	check.Equal(t, "the sum of the layers", s.steps[len(s.steps)-1], core.Progress{Status: "Installing", Done: size, Total: size})
	check.Equal(t, "window", s.windows()[installed], 512)

	registry.Put("tiny", ollamatest.Script{Window: 1024})
	check.OK(t, s.Pull(t.Context(), s.settings, name, s.note))
	check.Equal(t, "the window of the newer weights", s.windows()[installed], 1024)

	absent, _ := registry.Name("absent")
	for name, says := range map[string]string{
		absent: "there is no model", ollamatest.FreeAddress(t).String() + "/test/tiny": "cannot reach the network",
		"two words": "not a model's name", "": "not a model's name",
	} {
		check.Contains(t, fmt.Sprint(s.Pull(t.Context(), s.settings, name, s.note)), says)
	}
}

func TestPullsThatFailLate(t *testing.T) {
	for last, says := range map[string]string{
		`{"status":"writing manifest"}`:                              "broke off",
		`{"error":"write sha256-1: no space left on device"}`:        "disk that holds Ollama's models is full",
		`{"error":"412: requires a newer version of Ollama."}`:       "needs a newer Ollama",
		`{"error":"max retries exceeded: unexpected EOF"}`:           "cannot reach the network",
		`{"error":"digest mismatch, file must be downloaded again"}`: "could not install m: digest mismatch",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, last) }))
		defer server.Close()
		s := newShelf(t, server.URL)
		check.Contains(t, fmt.Sprint(s.Pull(t.Context(), s.settings, "m", s.note)), says)
	}
}

func TestImportReplacesNoModel(t *testing.T) {
	s, dir := newShelf(t, ollamatest.Start(t, 1).URL.String()), t.TempDir()
	add := func(file string, content []byte) (string, error) {
		check.Write(t, dir, file, string(content))
		return s.Import(t.Context(), s.settings, filepath.Join(dir, file), s.note)
	}
	first, second := ollamatest.Script{Window: 512}.GGUF(), ollamatest.Script{Window: 1024}.GGUF()
	var names []string
	for _, content := range [][]byte{first, first, second, second} {
		name, err := add("My Model (v1.5).GGUF", content)
		check.OK(t, err)
		names = append(names, name)
	}
	check.Contains(t, s.stages(), "[Reading Copying Installing Reading Copying Installing Reading]")
	check.Equal(t, "names", fmt.Sprint(names), fmt.Sprint([]string{"my-model-v1.5", "my-model-v1.5", names[2], names[2]}))
	check.Equal(t, "models", fmt.Sprint(s.windows()), fmt.Sprintf("map[my-model-v1.5:512 %s:1024]", names[2]))

	for file, want := range map[string]string{"模型.gguf": "imported", "word-cloud.gguf": "word-cloud-file"} {
		name, err := add(file, first)
		check.OK(t, err)
		check.Equal(t, file, name, want)
	}
	for file, c := range map[string]struct {
		content []byte
		says    string
	}{
		"notes.gguf": {[]byte("plain text"), "notes.gguf is not a GGUF file"}, "empty.gguf": {nil, "not a GGUF file"},
		"big-00001-of-00003.gguf": {first, "only one part"}, "cut.gguf": {first[:200], "could not install cut.gguf"},
	} {
		_, err := add(file, c.content)
		check.Contains(t, fmt.Sprint(err), c.says)
	}
	_, err := s.Import(t.Context(), s.settings, dir, s.note)
	check.Contains(t, fmt.Sprint(err), "not a GGUF file")

	check.Write(t, dir, "stopped.gguf", string(ollamatest.Script{Window: 2048}.GGUF()))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = s.Import(ctx, s.settings, filepath.Join(dir, "stopped.gguf"), func(step core.Progress) {
		if step.Status == "Copying" {
			cancel()
		}
	})
	check.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	check.Equal(t, "models after the failures", len(s.windows()), 4)
}

func TestSuggestionsFitTheMemory(t *testing.T) {
	for gibibytes, want := range map[uint64]string{
		0: "qwen3.5:0.8b", 8: "qwen3.5:4b", 12: "qwen3.5:9b", 24: "qwen3.5:9b qwen3.5:4b", 32: "qwen3-coder:30b", 64: "qwen3.6 qwen3.5:4b",
	} {
		main, subagent := core.Suggestions(gibibytes << 30)
		got := main[0].Name
		if subagent != nil {
			got += " " + subagent.Name
		}
		check.Equal(t, fmt.Sprint(gibibytes, " GiB"), got, want)
	}
}

func TestSubagentModel(t *testing.T) {
	models := []llm.Model{
		{Name: "tiny", Bytes: 1e9, Tools: true}, {Name: "big:latest", Bytes: 20e9, Tools: true}, {Name: "near", Bytes: 17e9, Tools: true},
		{Name: "toolless", Bytes: 9e9}, {Name: "far", Bytes: 8e9, Tools: true, Remote: true}, {Name: "small", Bytes: 6e9, Tools: true}, {Name: "unsized", Tools: true},
	}
	for _, c := range []struct {
		main      string
		gibibytes uint64
		want      string
	}{{"big", 128, "small"}, {"big", 32, "tiny"}, {"big", 24, ""}, {"tiny", 128, ""}, {"far", 128, ""}, {"absent", 128, ""}} {
		check.Equal(t, fmt.Sprint(c), core.SubagentModel(models, c.main, c.gibibytes<<30), c.want)
	}
}
