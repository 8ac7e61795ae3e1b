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
)

// Items builds the view. Diffs take time, so it should be called off the UI thread.
func Items(project string, changed []core.ChangedFile, undo func([]core.ChangedFile)) []transcript.Item {
	items := []transcript.Item{{Key: "summary", Build: func(p *transcript.Page) {
		p.Space(12)
		p.Row(32, "", func(painter *look.Painter, box look.Box) {
			sure := core.WithStanding(changed, core.Undoable)
			if all := core.WithStanding(changed, core.Undoable, core.ChangedByOthers, core.OnlyObserved); len(all) > max(len(sure), 1) {
				box = painter.Link(box, fmt.Sprintf("Undo all %d anyway", len(all)), action.In(look.Amber), func() { undo(all) })
				box.W -= look.Gap
			}
			if len(sure) > 0 {
				box = painter.Link(box, "Undo "+format.Count(len(sure), "file"), action, func() { undo(sure) })
			}
			painter.Text(box, format.Count(len(changed), "file")+" changed", look.Heading)
		})
		p.Text(transcript.Span{Text: format.UndoLimits, Style: look.Note})
		p.Space(12)
	}}}
	for _, file := range changed {
		name, diff := files.Display(project, file.Path), file.Diff()
		items = append(items, transcript.Item{Key: file.Path, Build: func(p *transcript.Page) {
			p.Panel(look.Card, look.Border, func() {
				p.Row(26, name, func(painter *look.Painter, box look.Box) { drawHeader(painter, box, name, diff, file, undo) })
				if standing := format.Standing(file.Standing); standing != "" {
					p.Text(transcript.Span{Text: "It " + standing + ".", Style: look.Note.In(look.Amber)})
				}
				p.Space(6)
				p.Diff(name, diff)
			})
			p.Space(12)
		}})
	}
	return items
}

var action = look.Small.Strong().In(look.Accent)

func drawHeader(p *look.Painter, box look.Box, name, diff string, file core.ChangedFile, undo func([]core.ChangedFile)) {
	label := map[core.Standing]string{core.Undoable: "Undo", core.ChangedByOthers: "Undo anyway", core.OnlyObserved: "Undo anyway"}[file.Standing]
	if label != "" {
		box = p.Link(box, label, action, func() { undo([]core.ChangedFile{file}) })
	}
	added, removed := tools.CountDiff(diff)
	kind := ""
	switch {
	case !file.Before.Exists:
		kind = "new"
	case !file.After.Exists:
		kind = "deleted"
	case file.Before.Mode != file.After.Mode:
		kind = fmt.Sprintf("mode %o to %o", file.Before.Mode, file.After.Mode)
	}
	box = p.TextRight(box, format.Join(strings.Join(file.Agents, ", "), kind, fmt.Sprintf("+%d −%d", added, removed)), look.Note)
	p.Text(box, look.Code.FitEnd(format.OneLine(name), box.W), look.Code)
}
