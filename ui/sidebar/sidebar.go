// Package sidebar is the window's left column: the project, the screens, the chats and the server's state.
package sidebar

import (
	"path/filepath"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Place is a screen that the sidebar leads to.
type Place int

// The places.
const (
	Elsewhere Place = iota
	Chat
	Traces
	Costs
	Agents
)

// Actions are the sidebar's callbacks.
type Actions struct {
	PickProject, NewChat, Settings, Server, Searched func()
	Go                                               func(Place)
	Open                                             func(conversationID string)
	// Menu returns what can be done with a conversation.
	Menu func(core.Conversation) []*fyne.MenuItem
}

// State is what the sidebar shows.
type State struct {
	Project       string
	Place         Place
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
	Search *look.Field

	actions Actions
	state   State
	// headings has the name of each row's period, if it is the first in it.
	headings []string
	frame    *look.Surface
	list     *look.List
}

const (
	placesTop, searchTop, listTop = 82, 222, 258
	footHeight                    = 44
	rowHeight, headingHeight      = 33, 30
)

// New returns an empty sidebar.
func New(actions Actions) *Sidebar {
	s := &Sidebar{actions: actions, Search: look.NewField(words.T("Search chats"))}
	s.Search.OnChanged, s.Search.OnEscape = func(string) { actions.Searched() }, func() { s.Search.SetText("") }
	s.Search.OnSubmitted = func(string) {
		if len(s.state.Conversations) > 0 {
			actions.Open(s.state.Conversations[0].ID)
		}
	}
	s.frame = look.NewSurface(0, s.drawFrame)
	s.list = look.NewList(look.Rows{Count: func() int { return len(s.state.Conversations) }, Height: s.height, Draw: s.drawRow}, false)
	s.Container = look.Arrange(func(box look.Box) {
		look.Place(s.frame, box)
		look.Place(s.Search, box.Inset(10, 0).Row(searchTop, look.FieldHeight))
		look.Place(s.list, box.Row(listTop, box.H-listTop-footHeight))
	}, nil, s.frame, s.Search, s.list)
	return s
}

// Set shows a state.
func (s *Sidebar) Set(state State) {
	if state.Project != s.state.Project {
		s.list.Rewind()
	}
	s.state = state
	s.findHeadings(time.Now())
	look.SetVisible(s.Search, len(state.Conversations) > 0 || s.Search.Text != "")
	s.list.SetEmpty(format.If(s.Search.Text != "", words.T("No chat matches."), ""))
	s.frame.Refresh()
	s.list.Refresh()
}

func (s *Sidebar) findHeadings(now time.Time) {
	names := []string{words.T("Today"), words.T("Yesterday"), words.T("Last 7 days"), words.T("Earlier")}
	starts := []time.Time{store.DaysFrom(now, 0, 1).Since, store.DaysFrom(now, -1, 1).Since, store.DaysFrom(now, -7, 1).Since}
	s.headings = make([]string, len(s.state.Conversations))
	period, before := 0, -1
	for i, conversation := range s.state.Conversations {
		for period < len(starts) && conversation.Updated.Before(starts[period]) {
			period++
		}
		if period != before {
			s.headings[i], before = strings.ToUpper(names[period]), period
		}
	}
}

func (s *Sidebar) drawFrame(p *look.Painter) {
	p.Fill(p.Bounds, look.Side, 0)
	inner := p.Bounds.Inset(10, 0)
	s.drawProject(p, inner.Row(14, 58))
	for i, name := range []string{words.T("Chat"), words.T("Traces"), words.T("Costs"), words.T("Agents")} {
		place, box := Chat+Place(i), inner.Row(placesTop+rowHeight*float32(i), rowHeight-1)
		p.Choice(box, place == s.state.Place, func() { s.actions.Go(place) })
		switch rest := p.Text(box.Inset(10, 0), name, look.Body); {
		case place == Chat && s.state.Project != "":
			p.Link(rest, words.T("+ New"), look.Small.In(look.Accent), s.actions.NewChat)
		case place == Agents && s.state.AgentsNeedALook:
			p.Dot(rest.From(look.Gap), look.Amber, 8)
		}
	}
	foot := p.Link(inner.Inset(10, 0).Row(p.Bounds.H-footHeight, footHeight-6), words.T("Settings"), look.Note, s.actions.Settings)
	p.Spot(foot, s.actions.Server)
	p.Text(p.Dot(foot, s.state.ServerColor, 9).From(-2), s.state.Server, look.Note)
}

func (s *Sidebar) drawProject(p *look.Painter, card look.Box) {
	p.Frame(card, look.Card, look.Border, 8)
	p.Choice(card, false, s.actions.PickProject)
	p.Mark(card.From(card.W-24), look.Unfolded)
	name, path := words.T("No project"), words.T("Pick a folder")
	if s.state.Project != "" {
		name, path = filepath.Base(s.state.Project), format.Path(s.state.Project)
	}
	label := look.Box{X: card.X + 12, Y: card.Y, W: card.W - 40}
	p.Text(label.Row(10, 20), format.OneLine(name), look.Heading)
	p.Text(label.Row(30, 18), look.Note.FitEnd(format.OneLine(path), label.W), look.Note)
}

func (s *Sidebar) height(row int) float32 {
	if s.headings[row] != "" {
		return headingHeight + rowHeight
	}
	return rowHeight
}

func (s *Sidebar) drawRow(p *look.Painter, row int, box look.Box) {
	conversation := s.state.Conversations[row]
	box = box.Inset(10, 0)
	p.Text(box.Inset(10, 0).Row(6, headingHeight-6), s.headings[row], look.Caption)
	box = box.Row(box.H-rowHeight+1, rowHeight-1)
	style, open := look.Body.In(look.Muted), conversation.ID == s.state.OpenID
	if open {
		style = look.Body
	}
	p.Choice(box, open && s.state.Place == Chat, func() { s.actions.Open(conversation.ID) })
	label := box.Inset(10, 0)
	if p.Hovers(box) {
		label.W += 6
		label = p.Icon(label, look.More, words.T("Rename, export or delete"), func() { look.ShowMenu(s.list, box, s.actions.Menu(conversation)...) })
	}
	p.Text(p.Mark(label, s.state.Marks[conversation.ID]), format.OneLine(conversation.Title), style)
}
