package ui

import (
	"context"
	"slices"
	"strings"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/ui/providers"
)

const (
	// serverTimeout is long enough for Muster to start Ollama.
	serverTimeout  = 40 * time.Second
	providersTitle = "Providers"
)

// checkServers lists the models, which starts Ollama if need be, and starts the project's MCP servers.
// That is not done in the queue, which must not wait for a network.
func (w *Window) checkServers() {
	w.serverChecks++
	check, setup, project := w.serverChecks, w.setup, w.project
	ask := func(work func(context.Context) (show func())) {
		w.pump.running.Go(func() {
			ctx, cancel := context.WithTimeout(w.pump.ctx, serverTimeout)
			defer cancel()
			show := work(ctx)
			w.pump.post(func() {
				if check == w.serverChecks {
					show()
					w.models, w.serverProblem = core.AllModels(setup.settings, w.listings)
					w.redrawSheet()
					w.refresh()
				}
			})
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

// modelsListed is true once there is something to pick, or every provider has answered.
func (w *Window) modelsListed() bool {
	return len(w.models) > 0 || len(w.listings) >= len(w.setup.settings.Providers)
}

// isRemote reports whether a model sends code off the machine.
func (w *Window) isRemote(name string) bool {
	return w.setup.settings.LooksRemote(name) || slices.ContainsFunc(w.models, func(model llm.Model) bool {
		return model.Remote && strings.TrimSuffix(model.Name, ":latest") == strings.TrimSuffix(name, ":latest")
	})
}

func (w *Window) showProviders() {
	if w.open.ID != "" {
		w.drawProviders()
		w.refresh()
	}
	w.reread()
}

func (w *Window) drawProviders() {
	w.showSheet(providersTitle, "", providers.Items(w.setup.settings, w.home.SettingsFile(), w.listings, w.mcpServers, func(provider config.Provider) {
		providers.AskForKey(w.window, provider.Address().Host, func(key string) {
			w.background(func() (func(), error) { return w.reread, provider.SetKey(key) })
		})
	}))
}

// redrawSheet brings a screen that shows the setup up to date.
func (w *Window) redrawSheet() {
	switch {
	case w.screen != sheetScreen:
	case w.sheetTitle == agentsTitle:
		w.drawAgents()
	case w.sheetTitle == providersTitle:
		w.drawProviders()
	}
}
