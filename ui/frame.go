package ui

import (
	"cmp"
	"errors"
	"slices"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/ui/composer"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/sidebar"
	"muster/ui/transcript"
)

const (
	sidebarWidth = 220
	headerHeight = 48
)

// frame is what lies around the panels.
type frame struct {
	root, middle, right *fyne.Container
	header              *look.Surface
	undoButton          *look.Button
	banner              *transcript.View
	bannerText          string
}

func (w *Window) assemble() fyne.CanvasObject {
	w.header = look.NewSurface(headerHeight, w.drawHeader)
	w.undoButton = look.NewButton("", w.undoLast)
	w.banner = transcript.New(w.pump.post)
	w.middle = look.Arrange(w.placeMiddle, nil, w.header, w.undoButton, w.banner, w.picker.Container, w.chat.View, w.sheet, w.editor.Container, w.card.Container, w.composer.Container)

	backdrop := look.NewSurface(0, func(p *look.Painter) {
		p.Fill(p.Bounds, look.Side, 0)
		p.Fill(look.Box{W: 1, H: p.Bounds.H}, look.Border, 0)
	})
	w.right = look.Arrange(func(box look.Box) {
		look.Place(backdrop, box)
		height := float32(int(min(w.subagents.Height(), box.H*0.58)))
		look.Place(w.subagents.Container, box.Row(0, height))
		look.Place(w.tree.Container, box.Row(height, box.H-height-8))
	}, nil, backdrop, w.subagents.Container, w.tree.Container)

	w.root = look.Arrange(func(box look.Box) {
		look.Place(w.sidebar.Container, look.Box{W: sidebarWidth, H: box.H})
		box = box.From(sidebarWidth)
		if width := float32(int(min(370, box.W*0.36))); w.right.Visible() {
			look.Place(w.right, box.From(box.W-width))
			box.W -= width
		}
		look.Place(w.middle, box)
	}, func() fyne.Size { return fyne.NewSize(1000, 600) }, w.sidebar.Container, w.middle, w.right)
	return w.root
}

func (w *Window) placeMiddle(box look.Box) {
	look.Place(w.header, box.Row(0, headerHeight))
	width := w.undoButton.MinSize().Width
	look.Place(w.undoButton, look.Box{X: box.W - 20 - width, W: width, H: headerHeight})

	top, bottom, column := float32(headerHeight), box.H-20, look.Column(box)
	if w.banner.Visible() {
		height := min(w.banner.Height(box.W)+1, box.H/3)
		look.Place(w.banner, box.Row(top, height))
		top += height
	}
	stack := func(object fyne.CanvasObject, height float32) {
		if object.Visible() {
			look.Place(object, column.Row(bottom-height, height))
			bottom -= height + look.Gap
		}
	}
	stack(w.composer.Container, w.composer.Height(column.W))
	stack(w.card.Container, w.card.Height(column.W, bottom-top-60))
	for _, body := range []fyne.CanvasObject{w.picker.Container, w.chat.View, w.sheet, w.editor.Container} {
		look.Place(body, box.Row(top, bottom-top))
	}
}

// refresh makes every panel show the window's state.
func (w *Window) refresh() {
	inProject := w.screen != projectScreen && w.open.ID != ""
	running := w.running[w.open.ID] != nil || w.open.Running() != nil
	lastChange := w.lastChange()
	look.SetVisible(w.picker.Container, w.screen == projectScreen)
	look.SetVisible(w.chat.View, inProject && w.screen == chatScreen)
	look.SetVisible(w.sheet, w.screen == sheetScreen)
	look.SetVisible(w.editor.Container, w.screen == editorScreen)
	look.SetVisible(w.composer.Container, inProject && w.screen == chatScreen)
	look.SetVisible(w.right, inProject)
	look.SetVisible(w.card.Container, len(w.approvals) > 0)
	look.SetVisible(w.undoButton, inProject && !w.isAside() && lastChange != nil)
	if lastChange != nil {
		w.undoButton.SetLabel(map[bool]string{false: "Undo turn", true: "Redo"}[lastChange.Name == core.UndoName])
	}

	w.refreshBanner()
	w.refreshSidebar()
	w.refreshCard()
	w.composer.Set(w.composerState(running))
	w.subagents.Set(w.open, w.focusID)
	w.tree.Set(w.open, w.focusID)
	for _, container := range []*fyne.Container{w.root, w.middle, w.right} {
		look.Relayout(container)
	}
	w.chat.Show(w.open, w.open.Node(w.focusID))
	w.header.Refresh()
	w.pump.ticking.Store(running || len(w.running) > 0)
}

func (w *Window) composerState(running bool) composer.State {
	state := composer.State{Choices: w.choices(), Team: w.setup.team, Models: w.models, FixedModel: w.fixedModel(), Running: running}
	state.Remote = w.isRemote(cmp.Or(state.FixedModel, state.Model)) || w.isRemote(w.setup.settings.Subagents.Model)
	for _, trace := range slices.Backward(w.open.Traces) {
		if state.Context = trace.Fill(); state.Context.Window > 0 {
			break
		}
	}
	switch subagent := w.addressee(); {
	case subagent != nil && subagent.Status == core.Running:
		state.Hint, state.Context = "Message "+subagent.Name+", which reads it at its next step", subagent.Fill()
	case subagent != nil:
		state.Hint, state.Context = "Continue "+subagent.Name+", in its own context", subagent.Fill()
	case running && w.open.Running() != nil && w.open.Running().Workflow != "":
		state.Hint = "A workflow is running. Open a subagent to message it"
	case running:
		state.Hint = "Add a message for the agent's next step"
	default:
		state.Hint = "Message Muster, or /review, /workflow, /compact"
	}
	return state
}

// isAside is true while something other than the chat is shown, with a way back to it.
func (w *Window) isAside() bool { return w.screen != chatScreen || w.open.Node(w.focusID) != nil }

func (w *Window) drawHeader(p *look.Painter) {
	if w.open.ID == "" {
		return
	}
	p.Fill(p.Bounds.Row(headerHeight-1, 1), look.Border, 0)
	box := p.Bounds.Inset(20, 0)
	if w.isAside() {
		link := look.Box{X: box.X - 8, Y: 10, W: look.Small.Width("Back to chat") + 28, H: 28}
		p.Choice(link, false, w.back)
		box = p.Text(box, "‹  Back to chat", look.Small.In(look.Accent)).From(20)
	}
	if w.undoButton.Visible() {
		box.W -= w.undoButton.MinSize().Width + 12
	}
	title, total := cmp.Or(w.open.Title, "New chat"), w.open.Total()
	switch focus := w.open.Node(w.focusID); {
	case w.screen != chatScreen:
		title, total = map[screen]string{sheetScreen: w.sheetTitle, editorScreen: "Definition"}[w.screen], core.Usage{}
	case focus != nil:
		title, total = format.Join(format.Label(focus.Span), focus.Title), focus.Total
	}
	if total.Requests > 0 {
		box = p.TextRight(box, format.Join(format.Tokens(total), format.Cost(total)), look.Note)
	}
	p.Text(box, format.OneLine(title), look.Heading)
}

func (w *Window) refreshBanner() {
	problem := cmp.Or(w.problem, w.setup.problem)
	if w.modelsListed() {
		problem = cmp.Or(problem, w.serverProblem)
	}
	if problem == nil && w.modelsListed() && w.choices().Model == "" {
		_, problem = core.ChooseModel(w.models)
	}
	look.SetVisible(w.banner, problem != nil)
	if problem == nil || problem.Error() == w.bannerText {
		return
	}
	w.bannerText = problem.Error()
	action := transcript.Link{Label: "Check again", OnTap: w.reread}
	if errors.Is(problem, w.problem) {
		action.Label, action.OnTap = "Dismiss", func() { w.problem = nil; w.refresh() }
	}
	w.banner.Load([]transcript.Item{{Key: "problem", Build: func(p *transcript.Page) {
		p.Space(12)
		p.Panel(look.Card, look.Red, func() {
			p.Text(transcript.Span{Text: format.Sentence(problem.Error()) + ".  ", Style: look.Body}, action.Span())
		})
	}}}, false)
}

func (w *Window) refreshSidebar() {
	state := sidebar.State{
		Project: w.project, Conversations: w.conversations, OpenID: w.open.ID, Marks: map[string]look.Mark{},
		AgentsNeedALook: len(w.setup.team.Problems)+len(w.setup.team.Waiting) > 0,
		Server:          "Models ready", ServerColor: look.Green,
	}
	switch {
	case w.setup.problem != nil:
		state.Server, state.ServerColor = "Check the settings", look.Red
	case !w.modelsListed():
		state.Server, state.ServerColor = "Connecting…", look.Amber
	case w.serverProblem != nil:
		state.Server, state.ServerColor = "No model server", look.Red
	}
	for id := range w.running {
		state.Marks[id] = look.Spinner
	}
	for _, approval := range w.approvals {
		state.Marks[approval.ConversationID] = look.Attention
	}
	w.sidebar.Set(state)
}

func (w *Window) refreshCard() {
	if len(w.approvals) == 0 {
		return
	}
	first, origin := w.approvals[0], ""
	if record := w.running[first.ConversationID]; record != nil && record.ID != w.open.ID {
		origin = format.Join(record.Title, format.Path(record.Project))
	}
	w.card.Set(first, origin, len(w.approvals)-1)
}
