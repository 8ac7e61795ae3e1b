// Package grants lays out the standing grants and the rules from the settings.
package grants

import (
	"maps"
	"slices"

	"muster/core"
	"muster/core/config"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
)

// Items builds the view of what holds in one conversation.
func Items(granted []core.Grant, rules config.Permissions, settingsFile string, revoke func(core.Grant)) []transcript.Item {
	return []transcript.Item{{Key: "grants", Build: func(p *transcript.Page) {
		for _, inProject := range []bool{false, true} {
			p.Heading(map[bool]string{false: "Allowed in this chat", true: "Always allowed in this project"}[inProject])
			none := true
			for _, grant := range granted {
				if (grant.ConversationID == "") == inProject {
					none = false
					card(p, format.Sentence(grant.String()), transcript.Link{Label: "Revoke", OnTap: func() { revoke(grant) }})
				}
			}
			if none {
				p.Text(transcript.Span{Text: "Nothing. A lasting answer to an approval is listed here.", Style: look.Note})
			}
		}
		p.Heading("Rules in the settings")
		for _, command := range rules.AllowCommands {
			card(p, "Allow commands that start with "+command)
		}
		for _, pattern := range slices.Sorted(maps.Keys(rules.Paths)) {
			card(p, format.Sentence(string(rules.Paths[pattern]))+" "+pattern)
		}
		p.Text(transcript.Span{Text: "Change them under [permissions] in " + format.Path(settingsFile) + ".", Style: look.Note})
	}}}
}

func card(p *transcript.Page, text string, links ...transcript.Link) {
	p.Panel(look.Card, look.Border, func() {
		spans := []transcript.Span{{Text: text + "  ", Style: look.Body}}
		for _, link := range links {
			spans = append(spans, link.Span())
		}
		p.Text(spans...)
	})
	p.Space(6)
}
