package ui

import (
	"fyne.io/fyne/v2"

	"muster/ui/agents"
	"muster/ui/chat"
	"muster/ui/composer"
	"muster/ui/costs"
	"muster/ui/projects"
	"muster/ui/replay"
	"muster/ui/settings"
	"muster/ui/sidebar"
	"muster/ui/subagents"
	"muster/ui/traces"
	"muster/ui/tracetree"
	"muster/ui/transcript"
	"muster/ui/words"
)

// panels are the parts of the window.
type panels struct {
	sidebar *sidebar.Sidebar
	picker  *projects.Picker
	chat    *chat.Chat
	find    *chat.FindBar
	// sheet shows the screens that are only a page: changes, help and agents.
	sheet     *transcript.View
	editor    *agents.Editor
	card      *chat.ApprovalCard
	composer  *composer.Composer
	subagents *subagents.Panel
	tree      *tracetree.Tree
	traces    *traces.Screen
	replay    *replay.Screen
	costs     *costs.Screen
	settings  *settings.Screen
}

// build makes the panels, in the current language, and connects them.
func (w *Window) build() {
	post, canvas := w.pump.Post, w.window.Canvas()
	w.sidebar = sidebar.New(sidebar.Actions{
		PickProject: w.pickProject, NewChat: w.newChat, Open: w.openConversation, Go: w.goTo, Menu: w.chatMenu, Searched: w.listChats,
		Settings: func() { w.showSettings(w.settings.Section()) }, Server: func() { w.showSettings(settings.Providers) },
	})
	w.picker = projects.New(projects.Actions{Open: w.openProject, Create: w.createProject, Browse: w.browse})
	w.chat = chat.New(post, chat.Actions{
		Open: w.focusOn, Resume: w.resume, Again: w.answerAgain, Edit: w.fork, Review: w.showChanges, Trace: w.showSpan, Fix: w.fix, Start: w.typeIn,
	})
	w.find = chat.NewFindBar(w.chat.View, func() { w.focusOn(w.focusID) })
	w.sheet = transcript.New(post)
	w.editor = agents.NewEditor(w.saveDefinition, w.closeEditor)
	w.editor.Input.OnChanged = func(string) { w.saveSoon() }
	w.card = chat.NewApprovalCard(post, w.answer)
	w.composer = composer.New(composer.Actions{
		Send: w.send, Stop: w.stopTurn, Choose: w.choose, UseWorkflow: w.useWorkflow, GetModels: w.showModels, RefreshModels: w.reread,
		Edited: w.edited, Attached: w.attached, Resized: w.layOutMiddle, PickFile: w.pickAttachment, PasteImage: w.pasteImage, WantFiles: w.listFiles, Report: w.refuse,
	})
	w.subagents = subagents.New(subagents.Actions{Open: w.focusOn, Stop: w.stop, Retry: w.resume})
	w.tree = tracetree.New(false, words.T("Each request and tool call will be listed here."), tracetree.Actions{Pick: w.focusOn, Enter: w.focusOn, Open: w.showSpan})
	w.traces = traces.New(w.pump, w.db, canvas, traces.Actions{
		Loaded: w.loaded, Replay: w.showReplay, InChat: w.showInChat, Save: w.saveAs,
	})
	w.replay = replay.New(w.pump, w.db, replay.Actions{Start: w.startReplay, Stop: func(id string) { w.engine.Stop(id) }})
	w.costs = costs.New(w.pump, w.db, canvas, costs.Actions{Traces: w.showTraces, Save: w.saveAs})
	w.settings = w.newSettingsScreen()
	w.window.SetMainMenu(w.mainMenu())
	w.window.SetContent(w.assemble())
}

// bodies are what fills the middle, for each screen.
func (w *Window) bodies() map[screen]fyne.CanvasObject {
	return map[screen]fyne.CanvasObject{
		chatScreen: w.chat.View, projectScreen: w.picker.Container, changesScreen: w.sheet, helpScreen: w.sheet, agentsScreen: w.sheet,
		editorScreen: w.editor.Container, tracesScreen: w.traces.Container, replayScreen: w.replay.Container, costsScreen: w.costs.Container,
		settingsScreen: w.settings.Container, modelsScreen: w.getModels.Scroll,
	}
}
