package ui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/core"
	"muster/core/config"
	"muster/core/llm"
	"muster/store"
	"muster/ui/composer"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const preloadInterval = time.Minute

var errWait = errors.New("this cannot be sent until the turn has ended, and stays in the box. A running subagent takes messages on its own page")

// preload has the model loaded by the time that the user has finished typing.
func (w *Window) preload() {
	model, settings := cmp.Or(w.fixedModel(), w.choices().Model), w.setup.settings
	if model == "" || w.composer.Input.Text == "" || w.setup.problem != nil || time.Since(w.preloadedAt[model]) < preloadInterval {
		return
	}
	w.preloadedAt[model] = time.Now()
	w.pump.Go(func(ctx context.Context) (func(), error) { w.engine.Preload(ctx, settings, model); return nil, nil })
}

func (w *Window) choose(choices composer.Choices) {
	w.setChoices(choices)
	w.focusOn(w.focusID)
}

func (w *Window) setChoices(choices composer.Choices) {
	before := w.choices()
	remember := func(key, value string) {
		w.pump.Queue(func() (func(), error) { return nil, w.db.Remember(key, value) })
	}
	if choices.Agent != before.Agent {
		w.open.Agent, w.preferred.Agent = choices.Agent, choices.Agent
	}
	if choices.Model != before.Model {
		w.open.Model, w.preferred.Model = choices.Model, choices.Model
		remember(modelKey, choices.Model)
	}
	if choices.Mode != before.Mode {
		w.open.Mode, w.preferred.Mode = choices.Mode, choices.Mode
	}
	if choices.Think != before.Think {
		w.think = &choices.Think
		remember(thinkKey, strconv.FormatBool(choices.Think))
	}
	conversation := w.open.Conversation
	w.pump.Queue(func() (func(), error) {
		w.engine.SetMode(conversation.ID, choices.Mode)
		return nil, w.db.SaveChoices(conversation)
	})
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
	sent := draft{w.composer.Input.Text, w.composer.Attachments()}
	message, subagent := composer.Message(sent.text, sent.attachments), w.addressee()
	hasImages := len(message.Images) > 0
	state := w.composerState(false)
	name := cmp.Or(state.FixedModel, state.Model)
	switch model, listed := w.listed(name); {
	case strings.TrimSpace(message.Text) == "" || w.runCommand(sent.text):
	case hasImages && state.Blind:
		w.refuse(errors.New(words.F("%s cannot see images. Pick a model that can, or remove the image", llm.BareName(name))))
	case listed && subagent == nil && message.Estimate() > int64(model.Window):
		w.refuse(errors.New(words.F("this is about %s tokens, and %s takes %s. Shorten it, or put it in a file in the project and name that with @",
			format.Compact(message.Estimate()), llm.BareName(name), format.Compact(int64(model.Window)))))
	case hasImages && (subagent != nil || core.IsCommand(message.Text)):
		w.refuse(errors.New(words.T("an image can only go with a message to the chat's own agent")))
	case w.open.Running() == nil:
		w.startTurn(core.Turn{Prompt: message.Text, Images: message.Images, Title: sent.text}, subagent, sent)
	case !hasImages && (subagent != nil || !core.IsCommand(message.Text)) && w.engine.Tell(cmp.Or(subagent, w.open.Running()).ID, message.Text):
		w.restoreDraft(draft{})
		w.chat.View.Follow()
	default:
		w.refuse(errWait)
	}
}

// runCommand carries out a command that is the window's own, and reports whether the text is one.
func (w *Window) runCommand(text string) bool {
	name, argument, _ := strings.Cut(strings.TrimSpace(text), " ")
	name, argument = strings.ToLower(name), strings.TrimSpace(argument)
	choices := w.choices()
	action := map[string]func(){"/new": w.newChat, "/undo": w.undoOnly, "/help": w.showHelp, "/model": w.composer.Model.OnTap, "/agent": w.composer.Agent.OnTap}[name]
	var err error
	switch {
	case action == nil:
		return false
	case argument == "":
	case name == "/model":
		choices.Model, action = argument, func() { w.choose(choices) }
		if _, listed := w.listed(argument); !listed && !w.isRemote(argument) { // a hosted server may serve what it does not list
			err = errors.New(words.F("there is no model %q. Type /model and a space to see those that there are", argument))
		}
	case name == "/agent":
		var role config.Agent
		role, err = w.setup.team.Find(config.Primary, argument)
		choices.Agent, action = role.Name, func() { w.choose(choices) }
	default:
		err = errors.New(words.F("%s takes nothing after it", name))
	}
	if w.problem = nil; err != nil {
		w.refuse(err)
		return true
	}
	w.composer.Input.SetText("")
	action()
	return true
}

// resume takes up a subagent again, or with "" the last turn.
func (w *Window) resume(subagentID string) {
	w.startTurn(core.Turn{}, w.open.Node(subagentID), draft{})
}

// answerAgain also sends what the user added while the turn ran.
func (w *Window) answerAgain(trace *core.Node) {
	message := trace.AllSaid()
	w.startTurn(core.Turn{Prompt: message.Text, Images: message.Images, Title: trace.Title, Replaces: trace.ID}, nil, draft{})
}

// claim has events reach the open record from now on. It fails if a turn is running there.
func (w *Window) claim() bool {
	if w.running[w.open.ID] != nil {
		return false
	}
	w.running[w.open.ID], w.problem = w.open, nil
	return true
}

// startTurn leaves what was sent in the composer until the engine has taken it.
func (w *Window) startTurn(turn core.Turn, subagent *core.Node, sent draft) {
	if !w.claim() {
		return
	}
	record, choices, think, owner := w.open, w.choices(), w.think, draftOwner(w.open)
	turn.ConversationID, turn.Project, turn.Agent = record.ID, record.Project, choices.Agent
	if subagent != nil {
		turn.Subagent = new(subagent.Span)
	}
	w.pump.Queue(func() (func(), error) {
		read := w.readSetup(turn.Project)
		if read.problem != nil {
			return func() { delete(w.running, turn.ConversationID); w.useSetup(read) }, nil //nolint:nilerr // it has a banner of its own
		}
		turn.Settings, turn.Team = read.settings, read.team
		turn.Settings.Model, turn.Settings.Approve = choices.Model, choices.Mode
		if level := read.settings.ThinkLevel(); think != nil && *think != (level != "false") { // a level in the settings stands while the switch is on
			turn.Settings.Think = *think
		}
		_, err := w.engine.Start(turn)
		if err != nil {
			return func() { delete(w.running, record.ID) }, err
		}
		if sent.text != "" || len(sent.attachments) > 0 {
			err = errors.Join(w.db.Remember(store.DraftKey(owner), ""), w.db.Remember(store.AttachmentsKey(owner), ""))
		}
		return func() {
			if w.open == record {
				w.useSetup(read)
				if sent.text != "" || len(sent.attachments) > 0 {
					w.clearSent(sent)
				}
				w.chat.View.Follow()
				if w.screen == chatScreen {
					w.back()
				}
			}
		}, err
	})
}

// clearSent keeps what was added to the composer after Enter.
func (w *Window) clearSent(sent draft) {
	w.restoreDraft(draft{
		strings.TrimPrefix(w.composer.Input.Text, sent.text),
		slices.DeleteFunc(slices.Clone(w.composer.Attachments()), func(a composer.Attachment) bool { return slices.Contains(sent.attachments, a) }),
	})
}

func (w *Window) stopTurn() {
	if trace := w.open.Running(); trace != nil {
		w.stop(trace.ID)
	}
	w.refocus()
}

func (w *Window) stop(spanID string) {
	if !w.engine.Stop(spanID) && w.running[w.open.ID] == nil {
		w.refuse(errors.New(words.T("another Muster process is running this turn. Stop it there")))
	}
}

func (w *Window) answer(approvalID string, choice core.Choice, message string) {
	w.pump.Queue(func() (func(), error) { return nil, w.engine.Answer(approvalID, choice, message) })
	w.refocus()
}

// refocus takes the keyboard from a button that is about to go, or to stand for something else.
func (w *Window) refocus() {
	look.HideTip()
	if w.window.Canvas().Unfocus(); w.composer.Visible() {
		w.window.Canvas().Focus(w.composer.Input)
	}
}
