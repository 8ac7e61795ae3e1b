package ui

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/ui/composer"
	"muster/ui/look"
)

const (
	// draftDelay is how long after the last keystroke a draft is saved.
	draftDelay      = 500 * time.Millisecond
	preloadInterval = time.Minute
)

var errWait = errors.New("this cannot be sent until the turn has ended, and stays in the box. A running subagent takes messages on its own page")

// draftOwner gives all the unsent chats of a project one draft, so that New chat cannot strand it.
func draftOwner(record *core.Record) string {
	if record.Updated.IsZero() {
		return record.Project
	}
	return record.ID
}

func (w *Window) edited() {
	if w.draftTimer != nil {
		w.draftTimer.Stop()
	}
	w.draftTimer = time.AfterFunc(draftDelay, func() { w.pump.post(w.saveDraft) })
	look.Relayout(w.middle)
	w.preload()
}

// preload has the model loaded by the time that the user has finished typing.
func (w *Window) preload() {
	model, settings := cmp.Or(w.fixedModel(), w.choices().Model), w.setup.settings
	if model == "" || w.composer.Input.Text == "" || w.setup.problem != nil || time.Since(w.preloadedAt[model]) < preloadInterval {
		return
	}
	w.preloadedAt[model] = time.Now()
	w.pump.running.Go(func() { w.engine.Preload(w.pump.ctx, settings, model) })
}

func (w *Window) saveDraft() {
	if owner, text := draftOwner(w.open), w.composer.Input.Text; owner != "" {
		w.background(func() (func(), error) { return nil, w.db.Remember(store.DraftKey(owner), text) })
	}
}

func (w *Window) choose(choices composer.Choices) {
	before := w.choices()
	if choices.Agent != before.Agent {
		w.open.Agent, w.preferred.Agent = choices.Agent, choices.Agent
	}
	if choices.Model != before.Model {
		w.open.Model, w.preferred.Model = choices.Model, choices.Model
		w.background(func() (func(), error) { return nil, w.db.Remember(modelKey, choices.Model) })
	}
	if choices.Mode != before.Mode {
		w.open.Mode, w.preferred.Mode = choices.Mode, choices.Mode
	}
	conversation := w.open.Conversation
	w.background(func() (func(), error) {
		w.engine.SetMode(conversation.ID, choices.Mode)
		return nil, w.db.SaveChoices(conversation)
	})
	w.refresh()
	w.window.Canvas().Focus(w.composer.Input)
}

// addressee returns the subagent whose transcript is shown, which is then the one that messages go to.
func (w *Window) addressee() *core.Node {
	if focus := w.open.Node(w.focusID); w.screen == chatScreen && focus != nil && focus.Kind == core.AgentSpan {
		return focus
	}
	return nil
}

// fixedModel is the model that the chosen agent's definition insists on, if any.
func (w *Window) fixedModel() string {
	role, _ := w.setup.team.Find(config.Primary, w.choices().Agent) // sending will report an unknown one
	return w.setup.settings.ModelOf(role)
}

// send starts a turn, or gives a running agent a message for its next step.
func (w *Window) send() {
	text, subagent := w.composer.Input.Text, w.addressee()
	listener := cmp.Or(subagent, w.open.Running())
	switch {
	case strings.TrimSpace(text) == "":
	case w.open.Running() == nil:
		w.startTurn(text, subagent)
	case (subagent != nil || !core.IsCommand(text)) && w.engine.Tell(listener.ID, strings.TrimRight(text, " \n")):
		w.composer.Input.SetText("")
		w.chat.View.Follow()
	default:
		w.report(errWait)
		w.refresh()
	}
}

// retry takes up a subagent again, or with "" the last turn.
func (w *Window) retry(subagentID string) { w.startTurn("", w.open.Node(subagentID)) }

// claim has events reach the open record from now on. It fails if a turn is running there.
func (w *Window) claim() bool {
	if w.running[w.open.ID] != nil {
		return false
	}
	w.running[w.open.ID], w.problem = w.open, nil
	return true
}

// startTurn leaves the prompt in the composer until the engine has taken it.
func (w *Window) startTurn(prompt string, subagent *core.Node) {
	if !w.claim() {
		return
	}
	record, choices, owner := w.open, w.choices(), draftOwner(w.open)
	turn := core.Turn{ConversationID: record.ID, Project: record.Project, Prompt: strings.TrimRight(prompt, " \n"), Agent: choices.Agent}
	if subagent != nil {
		turn.Subagent = new(subagent.Span)
	}
	w.background(func() (func(), error) {
		read := w.readSetup(turn.Project)
		if read.problem != nil {
			return func() { delete(w.running, turn.ConversationID); w.setup = read }, nil //nolint:nilerr // it has a banner of its own
		}
		turn.Settings, turn.Team = read.settings, read.team
		turn.Settings.Model, turn.Settings.Approve = choices.Model, choices.Mode
		_, err := w.engine.Start(turn)
		if err != nil {
			return func() { delete(w.running, record.ID) }, err
		}
		if prompt != "" {
			err = w.db.Remember(store.DraftKey(owner), "")
		}
		return func() {
			if w.open == record {
				w.setup = read
				w.composer.Input.SetText(strings.TrimPrefix(w.composer.Input.Text, prompt))
				w.chat.View.Follow()
				w.back()
			}
		}, err
	})
}

func (w *Window) stopTurn() {
	if trace := w.open.Running(); trace != nil {
		w.stop(trace.ID)
	}
	w.window.Canvas().Focus(w.composer.Input)
}

func (w *Window) stop(spanID string) {
	if !w.engine.Stop(spanID) && w.running[w.open.ID] == nil {
		w.report(errors.New("another Muster process is running this turn. Stop it there"))
		w.refresh()
	}
}

func (w *Window) answer(approvalID string, choice core.Choice, message string) {
	w.background(func() (func(), error) { return nil, w.engine.Answer(approvalID, choice, message) })
	w.window.Canvas().Focus(w.composer.Input)
}
