// Package models is the screen that gets Ollama its first model, and more later.
package models

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"github.com/pbnjay/memory"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/ui/form"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/pump"
	"muster/ui/words"
)

// Actions are the screen's callbacks.
type Actions struct {
	// Use and UseForSubagents get a model that is installed, perhaps only just.
	Use, UseForSubagents func(name string)
	PickFile             func(then func(path string))
	Check, Providers     func()
}

// State is what the screen shows.
type State struct {
	Settings config.Settings
	// Ollama is the default provider's listing, or nil until it has answered.
	Ollama *core.Listing
	// Current is the chat's model.
	Current string
}

// Screen is a form. A download goes on while other screens are shown.
type Screen struct {
	*form.Form
	pump     *pump.Pump
	engine   *core.Engine
	actions  Actions
	state    State
	download *download
	memory   uint64
}

// download is a pull or an import, running (stop is set), stopped or failed.
type download struct {
	name     string
	progress core.Progress
	problem  error
	stop     func()
	again    func()
}

// New returns the screen.
func New(p *pump.Pump, engine *core.Engine, actions Actions) *Screen {
	return &Screen{Form: form.New(), pump: p, engine: engine, actions: actions, memory: memory.TotalMemory()}
}

// Downloading reports whether quitting would interrupt one.
func (s *Screen) Downloading() bool { return s.download != nil && s.download.stop != nil }

// Set shows a state.
func (s *Screen) Set(state State) {
	s.state = state
	s.draw()
}

func (s *Screen) draw() {
	rows := []form.Row{{Kind: form.Heading, Label: words.T("Muster needs a model that runs on this machine"), Help: words.T("Ollama runs it, and your code stays here.")}}
	if s.state.Current != "" {
		rows[0].Label = words.T("Models on this machine")
	}
	if rows = append(rows, s.serverRow()); s.state.Ollama != nil && s.state.Ollama.Err == nil {
		rows = slices.Concat(rows, s.downloadRows(), s.suggestedRows(), s.otherRows())
	} else {
		rows = append(rows, s.downloadRows()...)
	}
	s.Form.Set(rows)
}

func (s *Screen) serverRow() form.Row {
	row := form.Row{ID: "server", Label: "Ollama", State: words.T("Looking for it, and starting it if need be…"), Color: look.Muted}
	switch listing := s.state.Ollama; {
	case listing == nil:
	case listing.Err == nil:
		row.State, row.Color = words.F("Running, with %s", words.Count(len(listing.Models), "model")), look.Green
	case errors.Is(listing.Err, core.ErrNoOllama):
		row.State, row.Color = words.T("It is not installed. Download it from ollama.com and install it; Muster then starts it by itself."), look.Amber
		row.Buttons = []form.Button{{Label: words.T("Get Ollama"), Primary: true, OnTap: func() {
			_ = fyne.CurrentApp().OpenURL(&url.URL{Scheme: "https", Host: "ollama.com", Path: "/download"}) // the row names the site
		}}}
		fallthrough
	default:
		if row.Buttons == nil {
			row.State, row.Color = format.Explanation(listing.Err.Error()), look.Red
		}
		row.Buttons = append(row.Buttons, form.Button{Label: words.T("Check again"), OnTap: s.actions.Check}, form.Button{Label: words.T("Providers"), OnTap: s.actions.Providers})
	}
	return row
}

func (s *Screen) downloadRows() []form.Row {
	d := s.download
	if d == nil {
		return nil
	}
	row := form.Row{Kind: form.Progress, ID: "download", Label: format.OneLine(d.name), State: format.Sentence(words.Message(d.progress.Status)), Color: look.Muted}
	if d.progress.Total > 0 {
		row.Done = float32(d.progress.Done) / float32(d.progress.Total)
		row.State = format.Join(row.State, words.F("%s of %s", format.Bytes(d.progress.Done), format.Bytes(d.progress.Total)))
	}
	row.Buttons = []form.Button{{Label: words.T("Resume"), Primary: true, OnTap: d.again}, {Label: words.T("Dismiss"), OnTap: func() { s.download = nil; s.draw() }}}
	switch {
	case d.stop != nil:
		row.Buttons = []form.Button{{Label: words.T("Cancel"), OnTap: func() { d.stop(); d.stop = nil; s.draw() }}}
	case d.problem != nil:
		row.Kind, row.State, row.Color, row.Buttons[0].Label = form.Plain, format.Explanation(d.problem.Error()), look.Red, words.T("Try again")
	default:
		row.State = words.T("Stopped. What has arrived is kept.")
	}
	return []form.Row{row}
}

func (s *Screen) installed(name string) bool {
	return slices.ContainsFunc(s.state.Ollama.Models, func(model llm.Model) bool { return llm.BareName(model.Name) == name })
}

func (s *Screen) suggestedRows() []form.Row {
	main, forSubagents := core.Suggestions(s.memory)
	rows := []form.Row{{Kind: form.Heading, Label: words.F("Suggested for %.0f GB of memory", float64(s.memory)/(1<<30)), Help: words.T("All of these can call tools.")}}
	for i, model := range main {
		rows = append(rows, s.offer("main", model, s.state.Current, i == 0 && s.state.Current == "", s.actions.Use))
	}
	if name := core.SubagentModel(s.state.Ollama.Models, s.state.Current, s.memory); name != "" {
		forSubagents = &core.Suggestion{Name: llm.BareName(name)}
	}
	if forSubagents != nil {
		rows = append(rows, form.Row{Kind: form.Heading, Label: words.T("A smaller, faster model for subagents"), Help: words.T("It fits in memory beside the main one.")},
			s.offer("subagents", *forSubagents, s.state.Settings.Subagents.Model, false, s.actions.UseForSubagents))
	}
	return rows
}

func (s *Screen) offer(id string, model core.Suggestion, inUse string, primary bool, use func(string)) form.Row {
	row := form.Row{ID: id + model.Name, Label: model.Name, Help: words.Message(model.Note)}
	switch {
	case s.installed(model.Name) && llm.BareName(inUse) == model.Name:
		row.State, row.Color = words.T("In use"), look.Green
	case s.installed(model.Name):
		row.Buttons = []form.Button{{Label: words.T("Use"), OnTap: func() { use(model.Name) }}}
	case !s.Downloading():
		row.Buttons = []form.Button{{Label: words.F("Get %s", format.Bytes(model.Bytes)), Primary: primary, OnTap: func() { s.Pull(model.Name, use) }}}
	}
	return row
}

func (s *Screen) otherRows() []form.Row {
	if s.Downloading() {
		return nil
	}
	pull := func(name string) { s.Pull(name, s.actions.Use) }
	return []form.Row{
		{Kind: form.Heading, Label: words.T("Another model")},
		{
			Kind: form.Line, ID: "name", Label: words.T("By name"), Help: words.T("Any from Ollama's library."), Hint: "qwen3.5:9b", OnEnter: pull,
			Buttons: []form.Button{{Label: words.T("Pull"), OnTap: func() { pull(s.Text("name")) }}},
		},
		{
			ID: "import", Label: words.T("From a GGUF file"), Help: words.T("Ollama keeps a copy of it. You can also drop the file here."),
			Buttons: []form.Button{{Label: words.T("Import…"), OnTap: func() { s.actions.PickFile(s.Import) }}},
		},
	}
}

// Pull downloads a model, and then uses it.
func (s *Screen) Pull(name string, use func(string)) {
	if name = strings.TrimSpace(name); name != "" {
		s.run(name, use, func(ctx context.Context, settings config.Settings, report func(core.Progress)) (string, error) {
			return name, s.engine.Pull(ctx, settings, name, report)
		})
	}
}

// Import installs a GGUF file, and then uses it.
func (s *Screen) Import(path string) {
	s.run(filepath.Base(path), s.actions.Use, func(ctx context.Context, settings config.Settings, report func(core.Progress)) (string, error) {
		return s.engine.Import(ctx, settings, path, report)
	})
}

func (s *Screen) run(label string, use func(string), get func(context.Context, config.Settings, func(core.Progress)) (string, error)) {
	if s.Downloading() {
		return
	}
	d, settings := &download{name: label, again: func() { s.run(label, use, get) }}, s.state.Settings
	s.download, d.progress.Status = d, words.T("Connecting…")
	d.stop = s.pump.Go(func(ctx context.Context) (func(), error) {
		var shown time.Time
		name, problem := get(ctx, settings, func(progress core.Progress) {
			if time.Since(shown) >= look.Frame {
				shown = time.Now()
				s.pump.Post(func() { d.progress = progress; s.draw() })
			}
		})
		return func() {
			if d.stop, d.problem = nil, problem; problem == nil {
				s.download = nil
				use(name)
			}
			s.draw()
		}, nil
	})
	s.ScrollToTop()
	s.draw()
}
