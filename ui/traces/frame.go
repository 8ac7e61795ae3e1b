package traces

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/store"
	"muster/ui/filters"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/tracetree"
	"muster/ui/words"
)

const crumbsHeight = 34

// frame is the screen's widgets.
type frame struct {
	search                 *look.Field
	project, agent, model  *look.Select[string]
	status                 *look.Select[core.Status]
	period                 *filters.Period
	oneChat, clear, save   *look.Button
	columns, crumbs, empty *look.Surface
	list                   *look.KeyList
	divider                *look.Divider
	tree                   *tracetree.Tree
	// listShare is where the divider is, as a share of the screen's height.
	listShare float32
}

func (s *Screen) assemble(canvas fyne.Canvas) {
	changed := func(string) { s.filtered() }
	s.list = s.newList()
	s.search = look.NewField(words.T("Search prompts, answers and tool output"))
	s.search.OnChanged = changed
	s.search.OnSubmitted = func(string) { canvas.Focus(s.list) }
	s.project = look.NewSelect(changed, filters.Projects(nil)...)
	s.agent = look.NewSelect(changed, look.Options(words.T("Any agent"))...)
	s.model = look.NewSelect(changed, look.Options(words.T("Any model"))...)
	statuses := []look.Option[core.Status]{{Label: words.T("Any status")}}
	for _, status := range []core.Status{core.Running, core.Done, core.Failed, core.Cancelled, core.Limit, core.Incomplete, core.Interrupted} {
		statuses = append(statuses, look.Option[core.Status]{Label: format.Status(status), Value: status})
	}
	s.status = look.NewSelect(func(core.Status) { s.filtered() }, statuses...)
	s.period = filters.NewPeriod(canvas, filters.AllTime, s.filtered)
	s.oneChat = look.NewButton(words.T("One chat ×"), func() { s.conversationID = ""; s.filtered() })
	s.oneChat.SetOn(true)
	s.clear = look.NewIconButton(look.Close, words.T("Clear the filters"), func() { s.Filter(store.TraceQuery{}) })
	s.save = look.NewButton(words.T("Export JSON"), s.export)
	s.columns, s.crumbs, s.empty = look.NewSurface(0, s.drawColumns), look.NewSurface(0, s.drawCrumbs), look.NewSurface(0, s.drawEmpty)
	s.listShare = 0.36
	s.divider = look.NewDivider(false, func(to float32) {
		s.listShare = min(max(to/s.Size().Height, 0.25), 0.8)
		look.Relayout(s.Container)
	})
	s.Container = look.Arrange(s.place, nil,
		s.search, s.save, s.project, s.period.Button, s.status, s.agent, s.model, s.oneChat, s.clear, s.columns, s.list, s.crumbs, s.tree.Container, s.divider, s.empty)
}

func (s *Screen) place(box look.Box) {
	inner := box.Inset(20, 0)
	look.Place(s.search, look.PlaceRight(s.save, inner.Row(10, look.FieldHeight)))
	top := 54 + look.Flow(inner.Row(50, 0), s.project, s.period.Button, s.status, s.agent, s.model, s.oneChat, s.clear)
	look.Place(s.columns, box.Row(top, columnsHeight))
	look.Place(s.empty, box.Row(top, box.H-top))
	top += columnsHeight
	split := float32(int(max(box.H*s.listShare, top+3*rowHeight+4)))
	look.Place(s.list, box.Row(top, split-top-4))
	s.divider.PlaceAt(split, box)
	look.Place(s.crumbs, box.Row(split+4, crumbsHeight))
	split += crumbsHeight - 4
	look.Place(s.tree.Container, box.Row(split, box.H-split))
}

// Draw shows the screen's state.
func (s *Screen) Draw() {
	s.follow()
	isEmpty := len(s.rows) == 0 && s.rootID == ""
	look.SetVisible(s.empty, isEmpty && !s.listing.Finished.IsZero())
	look.SetVisible(s.columns, !isEmpty)
	look.SetVisible(s.divider, !isEmpty)
	look.SetVisible(s.oneChat, s.conversationID != "")
	look.SetVisible(s.clear, s.isFiltered())
	s.save.SetEnabled(s.rootID != "")
	look.Relayout(s.Container)
	var roots []*core.Node
	if root := s.record.Node(s.rootID); root != nil {
		roots = append(roots, root)
	}
	picked := s.record.Node(s.spanID)
	if picked != nil {
		picked = cmp.Or(picked.Subagent(), picked)
	}
	s.tree.Set(roots, picked)
	s.Inspector.Set(picked, s.whole)
	s.empty.Refresh()
	s.columns.Refresh()
	s.list.Refresh()
	s.crumbs.Refresh()
}

func (s *Screen) isFiltered() bool {
	q := s.query()
	return q != store.TraceQuery{Order: q.Order, Limit: q.Limit}
}

func (s *Screen) drawEmpty(p *look.Painter) {
	if s.isFiltered() {
		p.Empty(p.Bounds, words.T("No turn matches"), words.T("A search finds words from their start, and all of them must be in one turn."))
	} else {
		p.Empty(p.Bounds, words.T("No traces yet"), words.T("Every turn is saved here, with each request, tool call and subagent in it."))
	}
}

// drawCrumbs names the tree's root after those above it, each a link back.
func (s *Screen) drawCrumbs(p *look.Painter) {
	root := s.record.Node(s.rootID)
	if root == nil {
		return
	}
	box := p.Bounds.Inset(14, 0)
	if box.W > 520 {
		box = tracetree.Legend(p, box)
	}
	var above []*core.Node
	for node := root.Parent; node != nil; node = node.Parent {
		if node.Kind == core.AgentSpan || node.Parent == nil {
			above = append(above, node)
		}
	}
	for _, node := range slices.Backward(above) {
		box = p.Word(box, format.Label(node.Span), look.Body.In(look.Accent), func() { s.focus(node.ID); s.pick(root.ID) })
		box = p.Mark(box.From(-12), look.Folded).From(-4)
	}
	title := root.Title
	if root.Parent != nil {
		title = format.Join(root.Name, title)
	}
	p.Text(box, format.OneLine(title), look.Heading)
}
