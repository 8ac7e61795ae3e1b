// Package settings is the screen for everything in the user's config.toml. Each change is saved as it is made.
package settings

import (
	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/tools/mcp"
	"muster/ui/form"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Section is a tab of the screen.
type Section int

// The sections.
const (
	Models Section = iota
	Providers
	Limits
	Prices
	Permissions
	MCP
	Export
	Appearance
)

// Actions are the screen's callbacks.
type Actions struct {
	// Save calls done with the outcome.
	Save                func(done func(error), edits ...config.Edit)
	SetKey              func(provider config.Provider, key string)
	Test                func(provider string)
	Revoke              func(core.Grant)
	GetModels, OpenFile func()
}

// State is what the screen shows.
type State struct {
	// Settings are the user's own, and Problem is why they could not be read.
	config.Settings
	File    string
	Problem error
	// Overridden is set when the project has settings that win over these.
	Overridden bool
	Models     []llm.Model
	// A provider with no listing has not answered yet.
	Listings      map[string]core.Listing
	Servers       []mcp.Status
	Grants        []core.Grant
	ExportProblem error
}

// Screen is a row of tabs above a form.
type Screen struct {
	*fyne.Container
	State

	canvas  fyne.Canvas
	actions Actions
	section Section
	tabs    []fyne.CanvasObject
	form    *form.Form
	// refused holds why a row's value was not saved, by the row's id.
	refused map[string]error
	// unfolded is the id of the server whose settings are shown.
	unfolded string
}

// New returns the screen, on its first section.
func New(canvas fyne.Canvas, actions Actions) *Screen {
	s := &Screen{canvas: canvas, actions: actions, form: form.New(), refused: map[string]error{}}
	for i, name := range []string{
		words.T("Models"), words.T("Providers"), words.T("Limits"), words.T("Prices"), words.T("Permissions"), "MCP", words.T("Export"), words.T("Appearance"),
	} {
		s.tabs = append(s.tabs, look.NewButton(name, func() { s.Open(Section(i)) }))
	}
	s.Container = look.Arrange(func(box look.Box) {
		top := 20 + look.Flow(look.Column(box).Row(14, 0), s.tabs...)
		look.Place(s.form.Scroll, box.Row(top, box.H-top))
	}, nil, append(s.tabs, s.form.Scroll)...)
	return s
}

// Section is the one that is open.
func (s *Screen) Section() Section { return s.section }

// Open shows a section.
func (s *Screen) Open(section Section) {
	if _, typing := s.canvas.Focused().(*look.Field); typing {
		s.canvas.Unfocus() // which saves what was typed
	}
	s.section = section
	clear(s.refused)
	s.form.ScrollToTop()
	s.Set(s.State)
}

// Set shows a state.
func (s *Screen) Set(state State) {
	s.State = state
	for i, tab := range s.tabs {
		tab.(*look.Button).SetOn(Section(i) == s.section)
	}
	file := form.Row{
		Kind: form.Heading, ID: "file", Label: format.Path(state.File), Help: words.T("Changes are saved here as you make them. Your comments and all else in the file stay."),
		Buttons: []form.Button{{Label: words.T("Open the file"), OnTap: s.actions.OpenFile}},
	}
	if state.Overridden {
		file.State, file.Color = words.T("This project's .muster/config.toml wins over these, once it is trusted."), look.Amber
	}
	if state.Problem != nil {
		file.State, file.Color = format.Explanation(state.Problem.Error()), look.Red
		s.form.Set([]form.Row{file})
		return
	}
	sections := []func() []form.Row{s.models, s.providers, s.limits, s.prices, s.permissions, s.mcp, s.export, s.appearance}
	s.form.Set(append(sections[s.section](), file))
}
