package ui

import (
	"context"
	"slices"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/tools/mcp"
	"muster/ui/models"
	"muster/ui/settings"
	"muster/ui/words"
)

// serverTimeout is long enough for Muster to start Ollama.
const serverTimeout = 40 * time.Second

// servers is what the model and MCP servers last said.
type servers struct {
	models        []llm.Model
	listings      map[string]core.Listing
	mcpServers    []mcp.Status
	serverProblem error
	// serverChecks numbers the checks, so that only the latest counts.
	serverChecks int
	// welcomed is set once a user with no model has been taken to the screen that gets one.
	welcomed bool
}

// checkServers lists the models, which starts Ollama if need be, and starts the project's MCP servers.
func (w *Window) checkServers() {
	w.serverChecks++
	check, setup, project := w.serverChecks, w.setup, w.project
	ask := func(work func(context.Context) (show func())) {
		w.pump.Go(func(ctx context.Context) (func(), error) {
			ctx, cancel := context.WithTimeout(ctx, serverTimeout)
			defer cancel()
			show := work(ctx)
			return func() {
				if check == w.serverChecks {
					show()
					w.models, w.serverProblem = core.AllModels(setup.settings, w.listings)
					w.welcome()
				}
			}, nil
		})
	}
	for name := range setup.settings.Providers {
		ask(func(ctx context.Context) func() {
			listing := w.engine.List(ctx, setup.settings, name)
			return func() { w.listings[name] = listing }
		})
	}
	if project != "" {
		ask(func(ctx context.Context) func() {
			statuses := w.engine.ConnectMCP(ctx, project, setup.settings, setup.team)
			return func() { w.mcpServers = statuses }
		})
	}
}

// welcome leads a user who has no model to one, unless they are busy with something.
func (w *Window) welcome() {
	idle := w.screen == projectScreen && w.picker.Path.Text == "" || w.screen == chatScreen && len(w.open.Traces) == 0 && w.composer.Input.Text == ""
	if !w.welcomed && w.modelsListed() {
		if w.welcomed = true; idle && w.choices().Model == "" && len(w.models) == 0 {
			w.enter(modelsScreen, nil)
		}
	}
}

// modelsListed is true once there is something to pick, or every provider has answered.
func (w *Window) modelsListed() bool {
	return len(w.models) > 0 || len(w.listings) >= len(w.setup.settings.Providers)
}

func (w *Window) listed(name string) (llm.Model, bool) {
	if index := slices.IndexFunc(w.models, func(model llm.Model) bool { return llm.BareName(model.Name) == llm.BareName(name) }); index >= 0 {
		return w.models[index], true
	}
	return llm.Model{}, false
}

// isRemote reports whether a model sends code off the machine.
func (w *Window) isRemote(name string) bool {
	model, _ := w.listed(name)
	return model.Remote || w.setup.settings.LooksRemote(name)
}

func (w *Window) testProvider(name string) {
	delete(w.listings, name)
	w.reread()
	w.refresh()
}

func (w *Window) newModelsScreen() *models.Screen {
	return models.New(w.pump, w.engine, models.Actions{
		Use: w.useModel,
		UseForSubagents: func(name string) {
			w.saveSettings(w.report, config.Edit{Key: []string{"subagents", "model"}, Value: name})
		},
		PickFile:  func(then func(string)) { w.pickFile(words.T("From a GGUF file"), then, "gguf") },
		Check:     func() { w.testProvider(config.DefaultProvider) },
		Providers: func() { w.showSettings(settings.Providers) },
	})
}

// useModel gives a model to the open chat and to new ones, if the user is still looking at it. A first
// model also takes them on to their project.
func (w *Window) useModel(name string) {
	choices := w.choices()
	if w.reread(); w.screen == modelsScreen || choices.Model == "" {
		first := choices.Model == ""
		choices.Model = name
		if w.setChoices(choices); first && w.screen == modelsScreen {
			w.back()
		}
	}
}

func (w *Window) showModels() {
	w.reread()
	w.enter(modelsScreen, nil)
}

func (w *Window) modelsState() models.State {
	state := models.State{Settings: w.setup.settings, Current: w.choices().Model}
	if listing, answered := w.listings[config.DefaultProvider]; answered {
		state.Ollama = &listing
	}
	return state
}
