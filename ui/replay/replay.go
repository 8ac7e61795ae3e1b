// Package replay is the screen that sends a past generation again, and shows both side by side.
package replay

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/core/llm"
	"muster/store"
	"muster/ui/format"
	"muster/ui/inspector"
	"muster/ui/look"
	"muster/ui/pump"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Actions are the screen's callbacks.
type Actions struct {
	// Start fills in the settings and sends the replay. It is called off the UI thread.
	Start func(core.Replay) (traceID string, err error)
	Stop  func(traceID string)
}

// Screen is a form above two replies.
type Screen struct {
	*fyne.Container

	db      *store.Store
	actions Actions
	loading *pump.Latest

	conversation     core.Conversation
	original, replay *core.Node
	// system is the original's, which an entry may not give back byte for byte.
	system, systemShown string

	labels              *look.Surface
	model               *look.Select[string]
	temperature, prompt *look.Field
	send, stop          *look.Button
	sides               [2]*transcript.View
}

// New returns an empty screen.
func New(p *pump.Pump, db *store.Store, actions Actions) *Screen {
	s := &Screen{db: db, actions: actions, loading: p.Latest(), temperature: look.NewField("0.3"), prompt: look.NewTextArea("")}
	s.model = look.NewSelect(func(string) { look.Relayout(s.Container) })
	s.send = look.NewPrimaryButton(words.T("Send again"), s.start)
	s.stop = look.NewButton(words.T("■ Stop"), func() { actions.Stop(s.replay.ID) })
	for i := range s.sides {
		s.sides[i] = transcript.New(p.Post)
		s.sides[i].Frame = func(box look.Box) look.Box { return box.Inset(20, 0) }
	}
	s.labels = look.NewSurface(0, s.drawLabels)
	s.Container = look.Arrange(s.place, nil, s.labels, s.model, s.temperature, s.prompt, s.send, s.stop, s.sides[0], s.sides[1])
	return s
}

const formHeight = 196

func (s *Screen) place(box look.Box) {
	look.Place(s.labels, box)
	row := box.Inset(20, 0).Row(32, look.FieldHeight)
	look.PlaceRight(s.send, look.PlaceRight(s.stop, row))
	look.Place(s.temperature, look.Box{X: row.X, Y: row.Y, W: 90, H: row.H})
	look.Flow(row.From(106).Row(2, 0), s.model)
	look.Place(s.prompt, box.Inset(20, 0).Row(92, formHeight-104))
	half := box.Row(formHeight+1, box.H-formHeight-1)
	half.W = float32(int(box.W / 2))
	look.Place(s.sides[0], half)
	half.X += half.W + 1
	look.Place(s.sides[1], half)
}

func (s *Screen) drawLabels(p *look.Painter) {
	box := p.Bounds.Inset(20, 0)
	p.Text(box.Row(10, 20), words.T("Temperature"), look.Note)
	p.Text(box.From(106).Row(10, 20), words.T("Model"), look.Note)
	p.Text(p.TextRight(box.Row(70, 20), words.T("No tool runs, and the chat stays as it is. The cost is recorded."), look.Note), words.T("System prompt"), look.Note)
	p.Fill(p.Bounds.Row(formHeight, 1), look.Border, 0)
	p.Fill(look.Box{X: float32(int(p.Bounds.W / 2)), Y: formHeight, W: 1, H: p.Bounds.H - formHeight}, look.Border, 0)
}

// Open loads a generation, and a replay of it if one is named, whose values then fill the form.
func (s *Screen) Open(generationID, replayID string, models []llm.Model) {
	s.original, s.replay = nil, nil
	var options []look.Option[string]
	for _, model := range models {
		options = append(options, look.Option[string]{Label: format.Model(model), Value: model.Name})
	}
	s.model.SetOptions(options)
	s.loading.Run(func(context.Context) (func(), error) {
		record, err := s.db.Trace(generationID)
		if err != nil {
			return nil, err
		}
		replay, replayErr := s.read(replayID)
		source := cmp.Or(lastGeneration(replay), record.Node(generationID))
		prompt, err := s.db.Prompt(source.Request.PromptID)
		return func() {
			s.conversation, s.original, s.replay = record.Conversation, record.Node(generationID), replay
			s.model.Set(source.FullModel())
			s.temperature.SetText(strconv.FormatFloat(source.Request.Options.Temperature, 'g', -1, 64))
			s.prompt.SetText(prompt.System)
			s.system, s.systemShown = prompt.System, s.prompt.Text
		}, errors.Join(replayErr, err)
	})
}

func (s *Screen) read(replayID string) (*core.Node, error) {
	if replayID == "" {
		return nil, nil
	}
	record, err := s.db.Trace(replayID)
	if err != nil {
		return nil, err
	}
	return record.Node(replayID), nil
}

func lastGeneration(replay *core.Node) *core.Node {
	if replay == nil || len(replay.Children) == 0 {
		return nil
	}
	return replay.Children[len(replay.Children)-1]
}

func (s *Screen) start() {
	temperature, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(s.temperature.Text), ",", ".", 1), 64)
	if err != nil {
		temperature = math.NaN() // the engine says what it takes
	}
	asked := core.Replay{Conversation: s.conversation, Generation: s.original.Span, Model: s.model.Value, Temperature: temperature, System: s.prompt.Text}
	if asked.System == s.systemShown {
		asked.System = s.system
	}
	s.loading.Run(func(context.Context) (func(), error) {
		id, err := s.actions.Start(asked)
		if err != nil {
			return nil, err
		}
		replay, err := s.read(id)
		return func() { s.replay = replay }, err
	})
	s.send.SetEnabled(false)
}

// Running reports whether the replay has yet to end.
func (s *Screen) Running() bool { return s.replay != nil && s.replay.Status == core.Running }

// Draw shows the screen's state.
func (s *Screen) Draw() {
	if s.Running() && s.loading.Due(look.Frame/2) {
		id := s.replay.ID
		s.loading.Run(func(context.Context) (func(), error) {
			replay, err := s.read(id)
			return func() { s.replay = replay }, err
		})
	}
	s.send.SetEnabled(s.original != nil && !s.loading.Busy)
	look.SetVisible(s.send, !s.Running())
	look.SetVisible(s.stop, s.Running())
	look.Relayout(s.Container)
	s.sides[0].Update(side(words.T("Original"), s.original, words.T("Loading…")))
	s.sides[1].Update(side(words.T("Replay"), cmp.Or(lastGeneration(s.replay), s.replay), words.T("Change what you like above, and send it again.")))
}

func side(title string, node *core.Node, empty string) []transcript.Item {
	if node == nil {
		return []transcript.Item{{Key: "empty", Build: func(p *transcript.Page) { p.Heading(title); p.Note(empty) }}}
	}
	reply := node.Message(llm.Assistant)
	items := slices.Insert(inspector.Reply(node.ID+"/reply", reply), 0, transcript.Item{Key: node.ID, Build: func(p *transcript.Page) {
		p.Heading(title, transcript.Link{Label: words.T("Copy"), OnTap: func() { transcript.Copy(reply.Text) }})
		p.Panel(look.Card, look.Border, func() { inspector.Facts(p, node) })
		p.Space(10)
	}})
	for i := range items {
		if node.Status == core.Running {
			items[i].Revision = int(node.Duration())
		}
	}
	return items
}
