// Package sidebar is the window's left column: the project, its conversations, and the server's state.
package sidebar

import (
	"path/filepath"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/ui/format"
	"muster/ui/look"
)

// Actions are the sidebar's callbacks.
type Actions struct {
	PickProject, NewChat, ShowGrants, ShowAgents, ShowProviders func()
	Open                                                        func(conversationID string)
}

// State is what the sidebar shows.
type State struct {
	Project       string
	Conversations []core.Conversation
	OpenID        string
	// Marks has a mark for each conversation that is running.
	Marks map[string]look.Mark
	// AgentsNeedALook is set when a definition is broken or waits for trust.
	AgentsNeedALook bool
	Server          string
	ServerColor     look.Color
}

// Sidebar is the left column.
type Sidebar struct {
	*fyne.Container
	actions Actions
	state   State
	frame   *look.Surface
	list    *look.List
}

const (
	headHeight    = 154
	footHeight    = 48
	rowHeight     = 34
	headingHeight = 34
)

// New returns an empty sidebar.
func New(actions Actions) *Sidebar {
	s := &Sidebar{actions: actions}
	s.frame = look.NewSurface(0, s.drawFrame)
	s.list = look.NewList(look.Rows{Count: func() int { return len(s.state.Conversations) }, Height: s.height, Draw: s.drawRow}, false)
	s.Container = look.Arrange(func(box look.Box) {
		look.Place(s.frame, box)
		look.Place(s.list, box.Row(headHeight, box.H-headHeight-footHeight))
	}, nil, s.frame, s.list)
	return s
}

// Set shows a state.
func (s *Sidebar) Set(state State) {
	if state.Project != s.state.Project {
		s.list.Rewind()
	}
	s.state = state
	s.frame.Refresh()
	s.list.Refresh()
}

func (s *Sidebar) drawFrame(p *look.Painter) {
	p.Fill(p.Bounds, look.Side, 0)
	p.Fill(p.Bounds.From(p.Bounds.W-1), look.Border, 0)
	inner := p.Bounds.Inset(10, 0)

	card := inner.Row(14, 58)
	p.Frame(card, look.Card, look.Border, 8)
	p.Choice(card, false, s.actions.PickProject)
	p.Mark(card.From(card.W-24), look.Unfolded)
	name, path := "No project", "Pick a folder"
	if s.state.Project != "" {
		name, path = filepath.Base(s.state.Project), format.Path(s.state.Project)
	}
	label := look.Box{X: card.X + 12, Y: card.Y, W: card.W - 40}
	p.Text(label.Row(10, 20), format.OneLine(name), look.Heading)
	p.Text(label.Row(30, 18), look.Note.FitEnd(format.OneLine(path), label.W), look.Note)

	foot := inner.Inset(10, 0).Row(p.Bounds.H-footHeight, footHeight-8)
	if s.state.Project != "" {
		button := inner.Row(84, 32)
		p.Choice(button, false, s.actions.NewChat)
		p.Text(button.Inset(10, 0), "+ New chat", look.Body.In(look.Accent))
		button = inner.Row(118, 32)
		p.Choice(button, false, s.actions.ShowAgents)
		if rest := p.Text(button.Inset(10, 0), "Agents", look.Body); s.state.AgentsNeedALook {
			p.Dot(rest.From(look.Gap), look.Amber, 8)
		}
		foot = p.Link(foot, "Grants", look.Note, s.actions.ShowGrants)
	}
	p.Spot(foot, s.actions.ShowProviders)
	p.Text(p.Dot(foot, s.state.ServerColor, 9), s.state.Server, look.Note)
}

// heading names the period of a conversation that is the first in it.
func (s *Sidebar) heading(row int) string {
	name := period(s.state.Conversations[row].Updated, time.Now())
	if row > 0 && name == period(s.state.Conversations[row-1].Updated, time.Now()) {
		return ""
	}
	return name
}

func period(when, now time.Time) string {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch {
	case !when.Before(today):
		return "Today"
	case !when.Before(today.AddDate(0, 0, -1)):
		return "Yesterday"
	case !when.Before(today.AddDate(0, 0, -7)):
		return "Last 7 days"
	}
	return "Earlier"
}

func (s *Sidebar) height(row int) float32 {
	if s.heading(row) != "" {
		return headingHeight + rowHeight
	}
	return rowHeight
}

func (s *Sidebar) drawRow(p *look.Painter, row int, box look.Box) {
	conversation := s.state.Conversations[row]
	box = box.Inset(10, 0)
	p.Text(box.Inset(10, 0).Row(6, headingHeight-6), strings.ToUpper(s.heading(row)), look.Style{Face: look.Face{Size: 11}, Color: look.Muted})
	box = box.Row(box.H-rowHeight+1, rowHeight-2)
	style, open := look.Body.In(look.Muted), conversation.ID == s.state.OpenID
	if open {
		style = look.Body
	}
	p.Choice(box, open, func() { s.actions.Open(conversation.ID) })
	p.Text(p.Mark(box.Inset(10, 0), s.state.Marks[conversation.ID]), format.OneLine(conversation.Title), style)
}
