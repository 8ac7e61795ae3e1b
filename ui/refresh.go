package ui

import (
	"cmp"
	"errors"
	"slices"

	"muster/core"
	"muster/ui/composer"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/settings"
	"muster/ui/sidebar"
	"muster/ui/transcript"
	"muster/ui/words"
)

// refresh makes every panel that can be seen show the window's state.
func (w *Window) refresh() {
	inChat, bodies := w.screen == chatScreen && w.open.ID != "", w.bodies()
	running := w.running[w.open.ID] != nil || w.open.Running() != nil
	for _, body := range bodies {
		look.SetVisible(body, body == bodies[w.screen] && (inChat || w.screen != chatScreen))
	}
	look.SetVisible(w.composer.Container, inChat)
	look.SetVisible(w.find.Container, inChat && w.find.Visible())
	look.SetVisible(w.card.Container, len(w.approvals) > 0)
	look.SetVisible(w.chatSide, w.screen != tracesScreen)
	look.SetVisible(w.traces.Inspector.View, w.screen == tracesScreen)
	w.refreshHeader()
	w.refreshBanner()
	w.refreshSidebar()
	w.refreshCard()
	if inChat {
		w.composer.Set(w.composerState(running))
	}
	look.Relayout(w.root)
	w.layOutMiddle()
	if w.right.Visible() && w.chatSide.Visible() {
		w.subagents.Set(w.open, w.focusID)
		w.tree.Set(w.open.Traces, w.open.Node(w.focusID))
		look.Relayout(w.chatSide)
	}
	w.pump.Ticking.Store(w.refreshScreen() || running || len(w.running) > 0)
}

// refreshScreen reports whether the screen shows something that is still going on.
func (w *Window) refreshScreen() (changing bool) {
	switch w.screen {
	case chatScreen:
		w.chat.Show(w.open, w.open.Node(w.focusID))
	case tracesScreen:
		w.traces.Draw()
		return w.traces.Running()
	case replayScreen:
		w.replay.Draw()
		return w.replay.Running()
	case costsScreen:
		w.costs.Draw(w.setup.settings.Limits.MonthlyUSD, len(w.running) > 0)
	case settingsScreen:
		w.settings.Set(w.settingsState())
	case modelsScreen:
		w.getModels.Set(w.modelsState())
	default:
	}
	return false
}

func (w *Window) composerState(running bool) composer.State {
	state := composer.State{Choices: w.choices(), Team: w.setup.team, Models: w.models, Files: w.files, FixedModel: w.fixedModel(), Running: running}
	name := cmp.Or(state.FixedModel, state.Model)
	model, listed := w.listed(name)
	state.Thinks, state.Blind = model.Thinks, listed && !model.Sees
	state.Remote = w.isRemote(name) || w.isRemote(w.setup.settings.Subagents.Model)
	for _, trace := range slices.Backward(w.open.Traces) {
		if state.Context = trace.Fill(); state.Context.Window > 0 {
			break
		}
	}
	switch subagent := w.addressee(); {
	case subagent != nil && subagent.Status == core.Running:
		state.Hint, state.Context = words.F("Message %s, which reads it at its next step", subagent.Name), subagent.Fill()
	case subagent != nil:
		state.Hint, state.Context = words.F("Continue %s, in its own context", subagent.Name), subagent.Fill()
	case running && w.open.Running() != nil && w.open.Running().Workflow != "":
		state.Hint = words.T("A workflow is running. Open a subagent to message it")
	case running:
		state.Hint = words.T("Add a message for the agent's next step")
	default:
		state.Hint = words.T("Message Muster. @ for a file, / for a command")
	}
	return state
}

func (w *Window) refreshHeader() {
	shown := w.screen != tracesScreen && w.screen != costsScreen && (w.open.ID != "" || w.screen != projectScreen && w.screen != chatScreen)
	lastChange := w.lastChange()
	look.SetVisible(w.header, shown)
	look.SetVisible(w.headerButtons, shown)
	look.SetVisible(w.foldRight, w.screen == chatScreen)
	look.SetVisible(w.undoButton, !w.isAside() && lastChange != nil)
	if lastChange != nil {
		w.undoButton.SetLabel(format.If(lastChange.Name == core.UndoName, words.T("Redo"), words.T("Undo turn")))
	}
	w.header.Refresh()
}

// isAside is true while something other than the chat is shown, with a way back to it.
func (w *Window) isAside() bool { return w.screen != chatScreen || w.open.Node(w.focusID) != nil }

func (w *Window) drawHeader(p *look.Painter) {
	p.Fill(p.Bounds.Row(headerHeight-1, 1), look.Border, 0)
	box := p.Bounds.Inset(20, 0)
	box.W -= w.headerButtons.MinSize().Width + 4
	if label := words.T("Back to chat"); w.isAside() {
		if w.screen == replayScreen || w.open.ID == "" {
			label = words.T("Back")
		}
		p.Choice(look.Box{X: box.X - 8, Y: 10, W: look.Small.Width(label) + 28, H: 28}, false, w.escape)
		box = p.Text(box, "‹  "+label, look.Small.In(look.Accent)).From(20)
	}
	title, total := cmp.Or(w.open.Title, words.T("New chat")), w.open.Total()
	switch focus := w.open.Node(w.focusID); {
	case w.screen != chatScreen:
		title, total = map[screen]string{
			changesScreen: words.T("Changes"), helpScreen: words.T("Help"), agentsScreen: words.T("Agents and workflows"), editorScreen: words.T("Definition"),
			replayScreen: words.T("Replay"), settingsScreen: words.T("Settings"), modelsScreen: words.T("Get models"),
		}[w.screen], core.Usage{}
	case focus != nil:
		title, total = format.Join(format.Label(focus.Span), focus.Title), focus.Total
	}
	if figures := format.Join(format.Tokens(total), format.Cost(total)); total.Requests > 0 && box.W > look.Note.Width(figures)+120 {
		box = p.Link(box, figures, look.Note, func() { w.showSpan(cmp.Or(w.focusID, w.open.Last().ID)) })
	}
	p.Text(box, format.OneLine(title), look.Heading)
}

// trouble is the problem for the banner, with what can be done about it.
func (w *Window) trouble() (links []transcript.Link, problem error) {
	again := transcript.Link{Label: words.T("Check again"), OnTap: w.reread}
	_, noModel := core.ChooseModel(w.models)
	switch {
	case w.problem != nil:
		return []transcript.Link{{Label: words.T("Dismiss"), OnTap: func() { w.problem = nil; w.refresh() }}}, w.problem
	case w.setup.problem != nil && w.screen != settingsScreen:
		return []transcript.Link{again, {Label: words.T("Settings"), OnTap: func() { w.showSettings(settings.Models) }}}, w.setup.problem
	case w.screen != chatScreen && w.screen != projectScreen || !w.modelsListed():
	case w.open.Last() != nil && w.open.Last().Status == core.Failed && w.screen == chatScreen: // the turn says it, in its place
	case w.serverProblem != nil && !errors.Is(w.serverProblem, core.ErrNoOllama):
		return []transcript.Link{again, {Label: words.T("Providers"), OnTap: func() { w.showSettings(settings.Providers) }}}, w.serverProblem
	case w.serverProblem != nil || w.choices().Model == "" && noModel != nil:
		return []transcript.Link{{Label: words.T("Get a model"), OnTap: w.showModels}}, cmp.Or(w.serverProblem, errors.New(words.T("there is no model on this machine yet")))
	}
	return nil, nil
}

func (w *Window) refreshBanner() {
	links, problem := w.trouble()
	look.SetVisible(w.banner, problem != nil)
	if problem == nil || problem.Error()+links[0].Label == w.bannerText {
		return
	}
	w.bannerText = problem.Error() + links[0].Label
	spans := []transcript.Span{{Text: format.Explanation(problem.Error()), Style: look.Body}}
	for _, link := range links {
		spans = append(spans, transcript.Span{Text: "   ", Style: look.Body}, link.Span())
	}
	w.banner.Load([]transcript.Item{{Key: "problem", Build: func(p *transcript.Page) {
		p.Space(12)
		p.Panel(look.Card, look.Red, func() { p.Text(spans...) })
	}}}, false)
}

func (w *Window) refreshSidebar() {
	state := sidebar.State{
		Project: w.project, Conversations: w.conversations, OpenID: w.open.ID, Marks: map[string]look.Mark{},
		AgentsNeedALook: len(w.setup.team.Problems)+len(w.setup.team.Waiting) > 0,
		Server:          words.T("Models ready"), ServerColor: look.Green,
		Place: map[screen]sidebar.Place{
			chatScreen: sidebar.Chat, changesScreen: sidebar.Chat, tracesScreen: sidebar.Traces, replayScreen: sidebar.Traces,
			costsScreen: sidebar.Costs, agentsScreen: sidebar.Agents, editorScreen: sidebar.Agents,
		}[w.screen],
	}
	switch {
	case w.setup.problem != nil:
		state.Server, state.ServerColor = words.T("Bad settings"), look.Red
	case !w.modelsListed():
		state.Server, state.ServerColor = words.T("Connecting…"), look.Amber
	case w.serverProblem != nil:
		state.Server, state.ServerColor = words.T("No server"), look.Red
	case len(w.models) == 0:
		state.Server, state.ServerColor = words.T("No model"), look.Amber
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
