// Package providers lays out the model providers and MCP servers, with how each is doing.
package providers

import (
	"maps"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/dialog"
	"fyne.io/fyne/v2/widget"

	"muster/core"
	"muster/core/config"
	"muster/core/tools/mcp"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
)

// Items builds the screen. A provider with no listing has not answered yet.
func Items(settings config.Settings, settingsFile string, listings map[string]core.Listing, servers []mcp.Status, setKey func(config.Provider)) []transcript.Item {
	return []transcript.Item{{Key: "providers", Build: func(p *transcript.Page) {
		p.Heading("Models")
		for _, name := range slices.Sorted(maps.Keys(settings.Providers)) {
			provider := settings.Providers[name]
			link := transcript.Link{Label: "Set key", OnTap: func() { setKey(provider) }}
			p.Card(look.Border, name, format.Join(provider.Protocol(), provider.Address().Host), []transcript.Link{link}, func() {
				if listing, answered := listings[name]; answered {
					state(p, format.Count(len(listing.Models), "model"), listing.Err)
				} else {
					state(p, "Connecting…", nil)
				}
				if !provider.IsLocal() {
					p.Text(transcript.Span{Text: "Sends code off this machine", Style: look.Small.In(look.Amber)})
				}
			})
		}
		p.Heading("MCP servers")
		for _, server := range servers {
			var names []string
			for _, tool := range server.Tools {
				names = append(names, strings.TrimPrefix(tool.Name, config.MCPPrefix+server.Name+"__"))
			}
			p.Card(look.Border, server.Name, format.Count(len(names), "tool"), nil, func() { state(p, strings.Join(names, ", "), server.Err) })
		}
		p.Text(transcript.Span{Style: look.Note, Text: "Add either kind in " + format.Path(settingsFile) + ". A project's .mcp.json counts once it is trusted, under Agents."})
	}}}
}

func state(p *transcript.Page, text string, err error) {
	if err != nil {
		p.Text(transcript.Span{Text: format.Sentence(err.Error()), Style: look.Small.In(look.Red)})
	} else {
		p.Text(transcript.Span{Text: text, Style: look.Note})
	}
}

// AskForKey shows a dialog that hides what is typed.
func AskForKey(window fyne.Window, host string, save func(key string)) {
	entry := widget.NewPasswordEntry()
	form := dialog.NewForm("Key for "+host, "Save", "Cancel", []*widget.FormItem{{Widget: entry, HintText: "Kept in the system's keyring. Empty removes it."}}, func(confirmed bool) {
		if confirmed {
			save(entry.Text)
		}
	}, window)
	entry.OnSubmitted = func(string) { form.Submit() }
	form.Resize(fyne.NewSize(460, 0))
	form.Show()
	window.Canvas().Focus(entry)
}
