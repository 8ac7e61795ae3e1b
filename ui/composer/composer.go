// Package composer is the box that a message is typed in, with its pickers and Send or Stop.
package composer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

// Choices are what the pickers hold.
type Choices struct {
	Agent, Model string
	Mode         permit.Mode
	Think        bool
}

// Actions are the composer's callbacks.
type Actions struct {
	Send, Stop, GetModels, RefreshModels func()
	// Edited follows a change of the text, Attached one of the attachments, and Resized any other change of height.
	Edited, Attached, Resized func()
	// PickFile and PasteImage fetch an attachment, and WantFiles the project's files for completion.
	PickFile, PasteImage, WantFiles func()
	Report                          func(error)
	UseWorkflow                     func(name string)
	Choose                          func(Choices)
}

// State is what the composer shows.
type State struct {
	Choices
	Team   config.Team
	Models []llm.Model
	Files  []string
	// FixedModel, if set, is the agent's own, and the picker has no say.
	FixedModel string
	// Remote is set when that model, or the subagents', sends code off the machine.
	Remote, Thinks, Blind bool
	Hint                  string
	Running               bool
	Context               core.Fill
}

// Composer is the message box.
type Composer struct {
	*fyne.Container
	Input *Input
	// Suggestions belongs over whatever is above the composer.
	Suggestions *look.Surface
	// The pickers that a command opens.
	Agent, Model *look.Button

	actions             Actions
	state               State
	attachments         []Attachment
	completion          completion
	footHeight          float32
	frame, meter        *look.Surface
	attach, mode, think *look.Button
	send, stop          *look.Button
}

// New returns an empty composer.
func New(actions Actions) *Composer {
	c := &Composer{actions: actions}
	c.Input = newInput(c)
	c.frame, c.meter, c.Suggestions = look.NewSurface(0, c.drawFrame), look.NewSurface(0, c.drawMeter), look.NewSurface(0, c.drawSuggestions)
	c.attach = look.NewIconButton(look.Plus, words.T("Attach an image or a text file"), actions.PickFile)
	c.Agent, c.Model, c.mode = look.NewPicker(c.agentItems), look.NewPicker(c.modelItems), look.NewPicker(c.modeItems)
	c.Agent.Tip, c.Model.Tip, c.mode.Tip = words.T("The agent that answers"), words.T("The model"), words.T("What runs without asking you")
	c.think = look.NewButton(words.T("Think"), func() { c.item("", func(choices *Choices) { choices.Think = !choices.Think }).Action() })
	c.think.Tip = words.T("Let the model think before it answers. It takes longer.")
	c.send, c.stop = look.NewPrimaryButton(words.T("Send"), actions.Send), look.NewButton(words.T("■ Stop"), actions.Stop)
	c.Container = look.Arrange(c.place, nil, c.frame, c.Input, c.attach, c.Agent, c.Model, c.mode, c.think, c.send, c.stop, c.meter)
	return c
}

const chipWidth, chipRow = 190, 34

func (c *Composer) chipsHeight(width float32) float32 {
	across := max(int((width-16)/chipWidth), 1)
	return chipRow * float32((len(c.attachments)+across-1)/across)
}

// placeButtons lays out the foot of the box from a height down, and returns how high that is. The
// pickers take more rows where one is too narrow, and the meter what they leave of the last.
func (c *Composer) placeButtons(width, top float32) float32 {
	row := look.Box{X: 10, Y: top, W: width - 20 - c.stop.MinSize().Width - look.Gap}
	height := look.Flow(row, c.attach, c.Agent, c.Model, c.mode, c.think)
	last := format.If(c.think.Visible(), c.think, c.mode)
	meter := row.Row(height-look.ButtonHeight, look.ButtonHeight).From(last.Position().X + last.Size().Width + look.Gap - row.X)
	if c.meterWidth() > meter.W {
		meter, height = row.Row(height+6, look.ButtonHeight), height+6+look.ButtonHeight
	}
	look.Place(c.meter, meter)
	look.PlaceRight(c.send, look.PlaceRight(c.stop, look.Box{X: 10, Y: meter.Y, W: width - 20, H: look.ButtonHeight}))
	return height + 10
}

func (c *Composer) meterWidth() float32 {
	width := look.Note.Width(format.Context(c.state.Context))
	if c.state.Remote {
		width += look.Small.Width(words.T("leaves this machine")) + look.Gap
	}
	return width
}

func (c *Composer) place(box look.Box) {
	look.Place(c.frame, box)
	top, bottom := 6+c.chipsHeight(box.W), box.H-c.footHeight
	look.Place(c.Input, box.Inset(6, 0).Row(top, bottom-top))
	c.placeButtons(box.W, bottom)
}

// Height grows with the text, up to a point.
func (c *Composer) Height(width float32) float32 {
	const lineHeight, minLines, maxLines = 19, 2, 10
	lines := 0
	for line := range strings.SplitSeq(c.Input.Text, "\n") {
		if lines += 1 + int(look.Body.Width(line)/max(width-40, 1)); lines >= maxLines {
			break
		}
	}
	c.footHeight = c.placeButtons(width, c.Size().Height-c.footHeight)
	return c.footHeight + 20 + lineHeight*float32(min(max(lines, minLines), maxLines)) + c.chipsHeight(width)
}

// Set shows a state.
func (c *Composer) Set(state State) {
	arrived := len(state.Files) != len(c.state.Files)
	if c.state = state; arrived && strings.HasPrefix(c.completion.word, "@") {
		c.complete()
	}
	if c.Input.PlaceHolder != state.Hint {
		c.Input.SetPlaceHolder(state.Hint)
	}
	name, _ := format.Mode(state.Mode)
	c.Agent.SetLabel(look.Small.Fit(state.Agent, 90))
	c.Model.SetLabel(look.Small.FitEnd(cmp.Or(llm.BareName(cmp.Or(state.FixedModel, state.Model)), words.T("No model")), 170))
	c.Model.SetEnabled(state.FixedModel == "")
	c.mode.SetLabel(name)
	c.think.SetOn(state.Think)
	look.SetVisible(c.think, state.Thinks)
	look.SetVisible(c.send, !state.Running)
	look.SetVisible(c.stop, state.Running)
	look.Relayout(c.Container)
	c.meter.Refresh()
	c.frame.Refresh()
}

// Attachments are those of the message that is being written.
func (c *Composer) Attachments() []Attachment { return c.attachments }

// SetAttachments replaces them.
func (c *Composer) SetAttachments(attachments []Attachment) {
	c.attachments = attachments
	c.actions.Attached()
}

// Attach adds one, unless it came with an error or is one too many.
func (c *Composer) Attach(attachment Attachment, err error) {
	if err == nil && len(c.attachments) >= MaxAttachments {
		err = errors.New(words.F("a message takes at most %d attachments", MaxAttachments))
	}
	if c.actions.Report(err); err == nil {
		c.SetAttachments(append(slices.Clip(c.attachments), attachment))
	}
}

func (c *Composer) drawFrame(p *look.Painter) {
	p.Frame(p.Bounds, look.Card, look.Border, 10)
	across := max(int((p.Bounds.W-16)/chipWidth), 1)
	for i, attachment := range c.attachments {
		chip := look.Box{X: 10 + chipWidth*float32(i%across), Y: 10 + chipRow*float32(i/across), W: chipWidth - 6, H: chipRow - 6}
		name, size := attachment.label()
		border, note := look.Border, look.Note
		if attachment.Image != nil && c.state.Blind {
			border, note, size = look.Amber, look.Small.In(look.Amber), words.T("needs vision")
		}
		p.Frame(chip, look.Chosen, border, 6)
		remove := func() { c.SetAttachments(slices.Delete(slices.Clone(c.attachments), i, i+1)) }
		if attachment.isEditable() {
			p.Choice(chip, false, func() {
				c.Input.Restore(Message(c.Input.Text, []Attachment{attachment}).Text)
				remove()
			})
			p.Tip(words.T("Click to edit it in the box"))
		}
		chip = p.Icon(chip.Inset(2, 0), look.Close, words.T("Remove"), remove)
		p.Text(p.TextRight(chip, size, note).From(look.Gap), name, look.Small)
	}
}

func (c *Composer) drawMeter(p *look.Painter) {
	style, fill := look.Note, c.state.Context
	if 3*fill.Tokens > 2*int64(fill.Window) { // compaction is near
		style.Color = look.Amber
	}
	box := p.Bounds
	if c.state.Remote {
		box = p.Text(box, words.T("leaves this machine"), look.Small.In(look.Amber)).From(look.Gap)
	}
	p.TextRight(box, format.Context(fill), style)
}
