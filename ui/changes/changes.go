// Package changes lays out the files that a turn changed, with their diffs and the way to undo them.
package changes

import (
	"fmt"
	"strings"

	"muster/core"
	"muster/core/tools"
	"muster/core/tools/files"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Items builds the view. Diffs take time, so it should be called off the UI thread.
func Items(project string, changed []core.ChangedFile, undo func([]core.ChangedFile)) []transcript.Item {
	items := []transcript.Item{{Key: "summary", Build: func(p *transcript.Page) {
		var links []transcript.Link
		sure := core.WithStanding(changed, core.Undoable)
		if len(sure) > 0 {
			links = append(links, transcript.Link{Label: words.F("Undo %s", words.Count(len(sure), "file")), OnTap: func() { undo(sure) }})
		}
		if all := core.WithStanding(changed, core.Undoable, core.ChangedByOthers, core.OnlyObserved); len(all) > max(len(sure), 1) {
			links = append(links, transcript.Link{Label: words.F("Undo all %d anyway", len(all)), OnTap: func() { undo(all) }})
		}
		p.Heading(words.F("%s changed", words.Count(len(changed), "file")), links...)
		p.Text(transcript.Span{Text: format.UndoLimits(), Style: look.Note})
		p.Space(12)
	}}}
	for _, file := range changed {
		name, diff := files.Display(project, file.Path), file.Diff()
		items = append(items, transcript.Item{Key: file.Path, Build: func(p *transcript.Page) {
			var links []transcript.Link
			if label := undoLabel(file.Standing); label != "" {
				links = append(links, transcript.Link{Label: label, OnTap: func() { undo([]core.ChangedFile{file}) }})
			}
			p.Card(look.Border, name, describe(file, diff), links, func() {
				if standing := format.Standing(file.Standing); standing != "" {
					p.Text(transcript.Span{Text: words.F("It %s.", standing), Style: look.Note.In(look.Amber)})
				}
				p.Space(6)
				p.Diff(name, diff)
			})
		}})
	}
	return items
}

func undoLabel(standing core.Standing) string {
	return map[core.Standing]string{core.Undoable: words.T("Undo"), core.ChangedByOthers: words.T("Undo anyway"), core.OnlyObserved: words.T("Undo anyway")}[standing]
}

func describe(file core.ChangedFile, diff string) string {
	added, removed := tools.CountDiff(diff)
	kind := ""
	switch {
	case !file.Before.Exists:
		kind = words.T("new")
	case !file.After.Exists:
		kind = words.T("deleted")
	case file.Before.Mode != file.After.Mode:
		kind = words.F("mode %o to %o", file.Before.Mode, file.After.Mode)
	}
	return format.Join(strings.Join(file.Agents, ", "), kind, fmt.Sprintf("+%d −%d", added, removed))
}
