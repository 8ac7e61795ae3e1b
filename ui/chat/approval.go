package chat

import (
	"fmt"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/permit"
	"muster/core/tools"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

const (
	cardHeader    = 40
	cardNote      = 20
	maxCardDetail = 280
)

// ApprovalCard shows the first of the approvals that are waiting.
type ApprovalCard struct {
	*fyne.Container

	onAnswer func(approvalID string, choice core.Choice, message string)
	approval core.Approval
	// origin names the approval's conversation if another one is open; behind counts the queue.
	origin  string
	behind  int
	shownAt time.Time

	frame                            *look.Surface
	detail                           *transcript.View
	choices, rejecting               *fyne.Container
	allow, reject, inChat, inProject *look.Button
	message                          *look.Field
}

// NewApprovalCard returns a hidden card.
func NewApprovalCard(post func(func()), onAnswer func(approvalID string, choice core.Choice, message string)) *ApprovalCard {
	c := &ApprovalCard{onAnswer: onAnswer, detail: transcript.New(post), message: look.NewField(words.T("Tell the agent what to do instead (optional)"))}
	choose := func(choice core.Choice) func() { return func() { c.answer(choice) } }
	c.frame = look.NewSurface(0, c.draw)
	c.detail.Frame = func(box look.Box) look.Box { return box.Inset(11, 0) }
	c.inChat = look.NewButton(words.T("Allow in this chat"), choose(core.AllowInConversation))
	c.inProject = look.NewButton(words.T("Always in this project"), choose(core.AllowInProject))
	c.allow = look.NewPrimaryButton("", choose(core.AllowOnce))
	c.reject = look.NewButton("", func() {
		if c.approval.Need.Kind == permit.Spend { // no model would read a message
			c.answer(core.Reject)
		} else {
			c.setRejecting(true)
		}
	})
	c.choices = look.Arrange(func(box look.Box) { c.placeChoices(box.W) }, nil, c.allow, c.inChat, c.inProject, c.reject)
	c.message.OnEscape = func() { c.setRejecting(false); look.Focus(c.frame, c.reject) }
	c.message.OnSubmitted = func(string) { c.answer(core.Reject) }
	confirm := look.Row(look.NewPrimaryButton(words.T("Reject"), choose(core.Reject)), look.NewButton(words.T("Back"), func() { c.setRejecting(false) }))
	c.rejecting = look.Arrange(func(box look.Box) { look.Place(c.message, look.PlaceRight(confirm, box)) }, nil, c.message, confirm)
	c.Container = look.Arrange(func(box look.Box) {
		look.Place(c.frame, box)
		look.Place(c.detail, c.detailBox(box))
		look.Place(c.choices, box.Inset(12, 0).Row(box.H-c.footer(box.W)+10, c.footer(box.W)-10))
		look.Place(c.rejecting, box.Inset(12, 0).Row(box.H-look.FieldHeight-8, look.FieldHeight))
	}, nil, c.frame, c.detail, c.choices, c.rejecting)
	c.Hide()
	return c
}

func (c *ApprovalCard) placeChoices(width float32) (height float32) {
	return look.Flow(look.Box{W: width}, c.choices.Objects...)
}

func (c *ApprovalCard) footer(width float32) float32 { return c.placeChoices(width-24) + 20 }

// Press returns what presses the button of a choice, if the card offers that. shortcut names its keys, for its tooltip.
func (c *ApprovalCard) Press(choice core.Choice, shortcut string) func() {
	button := map[core.Choice]*look.Button{core.AllowOnce: c.allow, core.AllowInConversation: c.inChat, core.Reject: c.reject}[choice]
	button.Tip = shortcut
	return func() {
		if c.Visible() && button.Visible() {
			button.OnTap()
		}
	}
}

// Set shows an approval, with how many wait behind it.
func (c *ApprovalCard) Set(approval core.Approval, origin string, behind int) {
	isNew := approval.ID != c.approval.ID
	c.approval, c.origin, c.behind = approval, origin, behind
	if isNew {
		c.shownAt = time.Now()
		c.message.SetText("")
		atLimit := approval.Need.Kind == permit.Spend
		c.allow.SetLabel(format.If(atLimit, words.T("Raise and go on"), words.T("Allow")))
		c.reject.SetLabel(format.If(atLimit, words.T("End the turn"), words.T("Reject…")))
		look.SetVisible(c.inChat, approval.Offer != nil)
		look.SetVisible(c.inProject, approval.Offer != nil)
		c.setRejecting(false)
		c.detail.Load([]transcript.Item{{Key: approval.ID, Build: c.buildDetail}}, false)
		look.Relayout(c.choices)
		look.Relayout(c.Container)
	}
	c.frame.Refresh()
}

func (c *ApprovalCard) buildDetail(p *transcript.Page) {
	p.Space(6)
	switch a := c.approval; {
	case a.Diff != "":
		p.Diff(a.Title, a.Diff)
	case a.Need.Kind == permit.Spend:
		p.Text(transcript.Span{Text: format.Sentence(words.Message(a.Title)), Style: look.Body})
	case a.Need.Kind == permit.Command:
		p.Text(transcript.Span{Text: a.Need.Command, Style: look.Code})
	default:
		p.Text(transcript.Span{Text: a.Tool + " " + a.Title, Style: look.Code})
	}
	p.Space(6)
}

// Height is what the card needs at a width, within the room that there is.
func (c *ApprovalCard) Height(width, room float32) float32 {
	around := cardHeader + c.footer(width) + cardNote*float32(len(c.notes()))
	return around + min(c.detail.Height(width-2)+1, maxCardDetail, max(room-around, 40))
}

func (c *ApprovalCard) detailBox(card look.Box) look.Box {
	return card.Inset(1, 0).Row(cardHeader, card.H-cardHeader-c.footer(card.W)-cardNote*float32(len(c.notes())))
}

func (c *ApprovalCard) notes() (notes []string) {
	if c.origin != "" {
		notes = append(notes, words.F("From another chat: %s", c.origin))
	}
	if c.approval.Reason != "" {
		notes = append(notes, words.F("Why it asks: %s", words.Message(c.approval.Reason)))
	}
	if c.approval.Offer != nil {
		notes = append(notes, words.F("A lasting answer allows %s", words.Message(c.approval.Offer.String())))
	}
	return notes
}

func (c *ApprovalCard) setRejecting(rejecting bool) {
	look.SetVisible(c.choices, !rejecting)
	look.SetVisible(c.rejecting, rejecting)
	c.frame.Refresh()
	if rejecting {
		look.Focus(c.frame, c.message)
	}
}

func (c *ApprovalCard) answer(choice core.Choice) {
	if time.Since(c.shownAt) >= format.ReadingTime {
		c.onAnswer(c.approval.ID, choice, c.message.Text)
	}
}

func (c *ApprovalCard) draw(p *look.Painter) {
	p.Frame(p.Bounds, look.Card, look.Amber, 8)
	detail := c.detailBox(p.Bounds)
	p.Fill(detail, look.Well, 0)
	header := p.Mark(p.Bounds.Inset(12, 0).Row(0, cardHeader), look.Attention)
	if c.behind > 0 {
		header = p.TextRight(header, words.F("%d more waiting", c.behind), look.Note)
	}
	if added, removed := tools.CountDiff(c.approval.Diff); c.approval.Diff != "" {
		header = p.TextRight(header, fmt.Sprint("−", removed), look.Small.In(look.Red))
		header = p.TextRight(header, fmt.Sprint("+", added), look.Small.In(look.Green))
	}
	verb, subject := format.Request(c.approval)
	header = p.Text(header, format.Chain(c.approval.Chain), look.Heading).From(look.Gap)
	header = p.Text(header, verb, look.Body).From(look.Gap + 4)
	if subject = look.Code.FitEnd(format.OneLine(subject), header.W); subject != "" {
		p.Fill(look.Box{X: header.X - 4, Y: 10, W: look.Code.Width(subject) + 8, H: 20}, look.Chosen, 4)
		p.Text(header, subject, look.Code)
	}
	for i, note := range c.notes() {
		p.Text(p.Bounds.Inset(12, 0).Row(detail.Y+detail.H+6+cardNote*float32(i), cardNote), format.OneLine(note), look.Note)
	}
}
