// Package subagents is the live panel with a card for each subagent of a conversation.
package subagents

import (
	"cmp"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const (
	headerHeight = 44
	cardGap      = 8
	cardBase     = 76
	lineHeight   = 17
	barHeight    = 10
	// milestonesShown are the latest ones; the transcript has them all.
	milestonesShown = 3
)

// Panel lists the subagents, the latest turn's first. Cards are not sorted by state:
// they would trade places under the pointer.
type Panel struct {
	*fyne.Container

	actions Actions
	header  *look.Surface
	list    *look.List
	record  *core.Record
	agents  []*core.Node
	focusID string
}

// Actions are what a card offers. Open shows the subagent, which is also how it is sent a message.
type Actions struct{ Open, Stop, Retry func(spanID string) }

// New returns an empty panel.
func New(actions Actions) *Panel {
	panel := &Panel{actions: actions}
	panel.header = look.NewSurface(headerHeight, panel.drawHeader)
	panel.list = look.NewList(look.Rows{
		Count:  func() int { return len(panel.agents) },
		Height: panel.height,
		Draw:   panel.drawCard,
		Empty:  words.T("None yet. They appear when the agent delegates."),
	}, false)
	panel.Container = look.Titled(panel.header, panel.list)
	return panel
}

// Set shows the record as it is now. The card of the focused span is marked.
func (s *Panel) Set(record *core.Record, focusID string) {
	if s.record == nil || s.record.ID != record.ID {
		s.list.Rewind()
	}
	s.record, s.focusID, s.agents = record, focusID, s.agents[:0]
	listed := map[string]bool{} // one that went on has a card for its latest run only
	for _, trace := range slices.Backward(record.Traces) {
		for node := range trace.All() {
			if node.Kind == core.AgentSpan && !listed[node.Name] {
				listed[node.Name] = true
				s.agents = append(s.agents, node)
			}
		}
	}
	s.header.Refresh()
	s.list.Refresh()
}

// Height is what it takes to show every card.
func (s *Panel) Height() float32 {
	height := float32(0)
	for row := range s.agents {
		height += s.height(row)
	}
	return headerHeight + max(height, 46)
}

func (s *Panel) drawHeader(p *look.Painter) {
	var active, queued, done, early int
	for _, agent := range s.agents {
		switch {
		case agent.Status == core.Done:
			done++
		case agent.Status != core.Running:
			early++
		case agent.Phase == core.Queued:
			queued++
		default:
			active++
		}
	}
	some := func(count int, text string) string { return format.If(count > 0, text, "") }
	summary := format.Join(some(active, words.F("%d active", active)), some(queued, words.F("%d queued", queued)),
		some(done, words.F("%d done", done)), some(early, words.F("%d ended early", early)))
	box := p.Text(p.Bounds.Inset(14, 0).Row(4, headerHeight-4), words.T("Subagents"), look.Heading)
	p.TextRight(box.From(look.Gap), summary, look.Note)
}

func milestones(agent *core.Node) (steps []*core.Node) {
	for _, step := range slices.Backward(agent.Children) {
		if len(steps) == milestonesShown {
			break
		}
		if format.Milestone(step.Span) != "" {
			steps = append(steps, step)
		}
	}
	slices.Reverse(steps)
	return steps
}

func showsBar(agent *core.Node) bool {
	return agent.Status == core.Running && agent.MaxSteps > 0 && len(agent.Children) > 0
}

func (s *Panel) height(row int) float32 {
	height := cardBase + cardGap + lineHeight*float32(len(milestones(s.agents[row])))
	if showsBar(s.agents[row]) {
		height += barHeight
	}
	return height
}

func (s *Panel) drawCard(p *look.Painter, row int, box look.Box) {
	agent := s.agents[row]
	card := box.Inset(14, 0).Row(0, box.H-cardGap)
	border := look.Border
	if agent.ID == s.focusID {
		border = look.Accent
	}
	p.Frame(card, look.Card, border, 8)
	p.Choice(card, false, func() { s.actions.Open(agent.ID) })
	inner, mark, steps := card.Inset(12, 0), look.MarkOf(agent), agent.Count(core.GenerationSpan)

	title := p.Text(p.Mark(inner.Row(9, 22), mark), agent.Name, look.Heading).From(look.Gap)
	if count := words.Count(steps, "step"); steps > 0 {
		if agent.Status == core.Running && agent.MaxSteps > 0 {
			count = words.F("step %d/%d", min(steps, agent.MaxSteps), agent.MaxSteps)
		}
		figures := format.Join(count, format.Seconds(worked(agent)), format.Tokens(agent.Total))
		if look.Note.Width(figures) > title.W {
			figures = format.Join(count, format.TokenCount(agent.Total))
		}
		p.TextRight(title, figures, look.Note)
	}
	p.Text(inner.Row(31, 18), format.OneLine(agent.Title), look.Small)

	// The state comes before the lines that accumulate, so that Stop stays where it is.
	state := inner.Row(49, 18)
	switch {
	case agent.Status == core.Running:
		state = p.Link(state, words.T("Stop"), look.Note, func() { s.actions.Stop(agent.ID) })
		state = p.TextRight(state, words.T("Message ·"), look.Note)
	case agent.Status == core.Done:
		state = p.TextRight(state, words.T("Open report"), look.Note)
	case s.record.Running() == nil:
		state = p.Link(state, words.T("Retry"), look.Note, func() { s.actions.Retry(agent.ID) })
	}
	p.Text(state, format.Join(format.State(agent), format.OneLine(words.Message(format.Problem(agent.Span)))), look.Note.In(mark.Color()))

	y := float32(68)
	for _, step := range milestones(agent) {
		color := cmp.Or(map[core.Status]look.Color{core.Rejected: look.Red, core.Failed: look.Red}[step.Status], look.Muted)
		p.Fill(look.Box{X: inner.X, Y: inner.Y + y, W: 2, H: lineHeight}, look.Border, 0)
		p.Text(inner.Row(y, lineHeight).From(10), format.Milestone(step.Span), look.Style{Face: look.Face{Size: 11}, Color: color})
		y += lineHeight
	}
	if showsBar(agent) {
		bar := inner.Row(y+5, 4)
		p.Fill(bar, look.Border, 2)
		bar.W *= min(float32(steps)/float32(agent.MaxSteps), 1)
		p.Fill(bar, look.Accent, 2)
	}
}

// worked leaves out the wait for a first slot, which says nothing about the agent.
func worked(agent *core.Node) time.Duration {
	return agent.Duration() - agent.Children[0].Started.Sub(agent.Started)
}
