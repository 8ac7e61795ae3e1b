package traces

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const (
	pageSize                = 50
	rowHeight, hitHeight    = 32, 18
	columnsHeight           = 26
	whenWidth, figureWidth  = 86, 62
	teamWidth, projectWidth = 96, 110
	// In a list narrower than this, the titles need the room of the lesser columns.
	wideList = 560
)

func (s *Screen) newList() *look.KeyList {
	return look.NewKeyList(look.Rows{
		Count: func() int { return len(s.rows) }, Draw: s.drawRow,
		Height: func(row int) float32 {
			if s.rows[row].Hit.SpanID != "" {
				return rowHeight + hitHeight
			}
			return rowHeight
		},
	}, look.Keys{
		Current: func() int {
			return slices.IndexFunc(s.rows, func(row store.Listed) bool { return row.ID == s.traceID })
		},
		Move: func(row int) { s.openRow(s.rows[row]) },
	}, false)
}

func (s *Screen) drawColumns(p *look.Painter) {
	box := p.Bounds.Inset(20, 0)
	for _, column := range []struct {
		name  string
		width float32
		order store.Order
	}{{words.T("When"), whenWidth, store.ByTime}, {words.T("Cost"), figureWidth, store.ByCost}, {words.T("Tokens"), figureWidth, store.ByTokens}, {words.T("Time"), figureWidth, store.ByDuration}} {
		if column.order == store.ByDuration && p.Bounds.W < wideList {
			break
		}
		style := look.Note
		if s.order == column.order {
			style = look.Small
			p.Mark(box.From(box.W-style.Width(column.name)-16), look.Unfolded)
		}
		p.Link(box, column.name, style, func() { s.order = column.order; s.filtered() })
		p.Tip(words.T("Sort by this"))
		box.W -= column.width
	}
	if count := words.Count(len(s.rows), "turn"); s.listing.Busy && s.limit == pageSize && s.search.Text != "" {
		p.Text(box, words.T("Searching…"), look.Note)
	} else if len(s.rows) == s.limit {
		p.Text(box, words.F("The first %s", count), look.Note)
	} else if len(s.rows) > 0 {
		p.Text(box, count, look.Note)
	}
}

func (s *Screen) drawRow(p *look.Painter, index int, box look.Box) {
	row := s.rows[index]
	if index == s.limit-1 { // the end has come into view
		s.limit *= 2
		s.Reload()
	}
	s.list.Row(p, box.Inset(8, 0), row.ID == s.traceID, func() { s.openRow(row) })
	line := box.Inset(20, 0).Row(0, rowHeight)
	line = p.Column(line, whenWidth, format.When(row.Started, time.Now()), look.Note)
	if row.Total.Requests > 0 {
		p.Column(p.Column(line, figureWidth, format.ShortCost(row.Total), look.Small), figureWidth, format.TokenCount(row.Total), look.Note)
	}
	line.W -= 2 * figureWidth
	wide := box.W >= wideList
	if wide {
		line = p.Column(line, figureWidth, format.Duration(row.Duration()), look.Note)
	}
	if box.W >= wideList+teamWidth {
		line = p.Column(line, teamWidth, format.If(row.Subagents > 0, words.Count(row.Subagents, "subagent"), ""), look.Note)
	}
	line = p.Mark(line, look.StatusMark(row.Status))
	project := ""
	if wide && s.project.Value == "" && len(s.facets.Projects) > 1 {
		project = look.Note.Fit(format.OneLine(filepath.Base(row.Project)), min(projectWidth, line.W/3))
	}
	rest := p.Text(line, look.Small.Fit(format.OneLine(row.Title), line.W-look.Note.Width(project)-look.Gap), look.Small)
	p.Text(rest.From(look.Gap), project, look.Note)
	if row.Hit.SpanID != "" {
		drawHit(p, box.Inset(20, 0).From(look.MarkWidth).Row(rowHeight-6, hitHeight), row.Hit)
	}
}

func drawHit(p *look.Painter, box look.Box, hit store.Hit) {
	// The bars keep the spaces at the match's edges from being trimmed.
	box = p.Text(box, strings.TrimSuffix(format.OneLine(hit.Before+"|"), "|"), look.Note)
	match := look.Small.Fit(format.OneLine(hit.Match), box.W)
	p.Fill(look.Box{X: box.X - 1, Y: box.Y + 1, W: look.Small.Width(match) + 2, H: box.H - 2}, look.Found, 3)
	p.Text(p.Text(box, match, look.Small), strings.TrimPrefix(format.OneLine("|"+hit.After), "|"), look.Note)
}
