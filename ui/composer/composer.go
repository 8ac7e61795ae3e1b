// Package composer is the box that a message is typed in, with its pickers and Send or Stop.
package composer

import (
	"cmp"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/layout"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/ui/format"
	"muster/ui/look"
)

// Choices are what the pickers hold.
type Choices struct {
	Agent, Model string
	Mode         permit.Mode
}

// Actions are the composer's callbacks.
type Actions struct {
	Send, Stop, Edited, RefreshModels func()
	UseWorkflow                       func(name string)
	Choose                            func(Choices)
}

// State is what the composer shows.
type State struct {
	Choices
	Team   config.Team
	Models []llm.Model
	// FixedModel, if set, is the agent's own, and the picker has no say.
	FixedModel string
	// Remote is set when that model, or the subagents', sends code off the machine.
	Remote  bool
	Hint    string
	Running bool
	Context core.Fill
}

// Composer is the message box.
type Composer struct {
	*fyne.Container
	Input *Input

	actions            Actions
	state              State
	frame, meter       *look.Surface
	agent, model, mode *look.Button
	send, stop         *look.Button
	buttons            *fyne.Container
}

var modeNames = map[permit.Mode][2]string{
	permit.ReadOnly: {"Read only", "no edits and no commands"},
	permit.AskFirst: {"Ask first", "edits and commands wait for you"},
	permit.Auto:     {"Auto", "edits run, commands run in a sandbox"},
	permit.All:      {"Allow all", "everything runs, with no sandbox"},
}

// New returns an empty composer.
func New(actions Actions) *Composer {
	c := &Composer{actions: actions, Input: newInput(actions.Send)}
	c.frame = look.NewSurface(0, func(p *look.Painter) { p.Frame(p.Bounds, look.Card, look.Border, 10) })
	c.Input.OnChanged = func(string) { actions.Edited() }
	c.agent, c.model, c.mode = look.NewPicker(c.agentItems), look.NewPicker(c.modelItems), look.NewPicker(c.modeItems)
	c.send, c.stop = look.NewPrimaryButton("Send", actions.Send), look.NewButton("■ Stop", actions.Stop)
	c.meter = look.NewSurface(0, c.drawMeter)
	c.buttons = look.Row(c.agent, c.model, c.mode, layout.NewSpacer(), c.send, c.stop)
	c.Container = look.Arrange(c.place, nil, c.frame, c.Input, c.buttons, c.meter)
	return c
}

const buttonRow = look.ButtonHeight + 10

func (c *Composer) place(box look.Box) {
	look.Place(c.frame, box)
	look.Place(c.Input, box.Inset(4, 0).Row(4, box.H-buttonRow-4))
	row := box.Inset(12, 0).Row(box.H-buttonRow, look.ButtonHeight)
	// A long model name gives way to the other buttons, and the meter takes what is left.
	const pickerPadding, longestName = 40, 220
	free := row.W - c.agent.MinSize().Width - c.mode.MinSize().Width - c.stop.MinSize().Width - 4*look.Gap
	name := cmp.Or(strings.TrimSuffix(cmp.Or(c.state.FixedModel, c.state.Model), ":latest"), "No model")
	c.model.SetLabel(look.Small.FitEnd(name, min(free-pickerPadding, longestName)))
	look.Place(c.buttons, row)
	look.Relayout(c.buttons)
	row.W -= c.stop.MinSize().Width + look.Gap
	look.Place(c.meter, row.From(min(c.mode.Position().X+c.mode.Size().Width+look.Gap, row.W)))
}

// Height grows with the text, up to a point.
func (c *Composer) Height(width float32) float32 {
	const lineHeight, minLines, maxLines = 21, 2, 8
	lines := 0
	for line := range strings.SplitSeq(c.Input.Text, "\n") {
		if lines += 1 + int(look.Body.Width(line)/max(width-40, 1)); lines >= maxLines {
			break
		}
	}
	return buttonRow + 16 + lineHeight*float32(min(max(lines, minLines), maxLines))
}

// Set shows a state.
func (c *Composer) Set(state State) {
	c.state = state
	if c.Input.PlaceHolder != state.Hint {
		c.Input.SetPlaceHolder(state.Hint)
	}
	c.agent.SetLabel(look.Small.Fit(state.Agent, 110))
	c.model.SetEnabled(state.FixedModel == "")
	c.mode.SetLabel(modeNames[state.Mode][0])
	look.SetVisible(c.send, !state.Running)
	look.SetVisible(c.stop, state.Running)
	look.Relayout(c.Container)
	c.meter.Refresh()
}

func (c *Composer) drawMeter(p *look.Painter) {
	style, fill := look.Note, c.state.Context
	if 3*fill.Tokens > 2*int64(fill.Window) { // compaction is near
		style.Color = look.Amber
	}
	box := p.Bounds
	if c.state.Remote {
		box = p.Text(box, "leaves this machine", look.Small.In(look.Amber)).From(look.Gap)
	}
	p.TextRight(box, format.Context(fill), style)
}

func (c *Composer) item(label string, change func(*Choices)) *fyne.MenuItem {
	choices := c.state.Choices
	change(&choices)
	return &fyne.MenuItem{Label: label, Checked: choices == c.state.Choices, Action: func() { c.actions.Choose(choices) }}
}

func (c *Composer) agentItems() (items []*fyne.MenuItem) {
	label := func(name, description string) string {
		return look.Body.Fit(format.OneLine(format.Join(name, description)), 480)
	}
	for _, agent := range c.state.Team.Of(config.Primary) {
		items = append(items, c.item(label(agent.Name, agent.Description), func(choices *Choices) { choices.Agent = agent.Name }))
	}
	items = append(items, fyne.NewMenuItemSeparator())
	for _, workflow := range c.state.Team.Workflows {
		items = append(items, fyne.NewMenuItem(label("/workflow "+workflow.Name, workflow.Description), func() { c.actions.UseWorkflow(workflow.Name) }))
	}
	return items
}

func (c *Composer) modelItems() (items []*fyne.MenuItem) {
	for _, model := range c.state.Models {
		name := strings.TrimSuffix(model.Name, ":latest")
		label := name
		if model.Remote {
			label = format.Join(label, "sends code off this machine")
		}
		if !model.Tools {
			label = format.Join(label, "not trained for tools")
		}
		item := c.item(label, func(choices *Choices) { choices.Model = model.Name })
		item.Checked = item.Checked || name == c.state.Model
		items = append(items, item)
	}
	if len(items) > 0 {
		items = append(items, fyne.NewMenuItemSeparator())
	}
	return append(items, fyne.NewMenuItem("Look for models again", c.actions.RefreshModels))
}

func (c *Composer) modeItems() (items []*fyne.MenuItem) {
	for _, mode := range permit.Modes {
		items = append(items, c.item(format.Join(modeNames[mode][0], modeNames[mode][1]), func(choices *Choices) { choices.Mode = mode }))
	}
	return items
}
