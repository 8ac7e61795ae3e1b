// Package traces is the screen that finds any turn of any project, and opens it as a tree.
package traces

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"muster/core"
	"muster/store"
	"muster/store/export"
	"muster/ui/filters"
	"muster/ui/inspector"
	"muster/ui/look"
	"muster/ui/pump"
	"muster/ui/tracetree"
	"muster/ui/words"
)

// Actions are the screen's callbacks.
type Actions struct {
	// Loaded returns a record with a span in it that the window has anyway, or nil. Events keep a live one current.
	Loaded func(spanID string) (record *core.Record, live bool)
	// Replay gets a generation's id, and that of a replay of it or "".
	Replay func(generationID, replayID string)
	InChat func(conversationID, spanID string)
	Save   func(name string, write func(io.Writer) error)
}

// Screen is the list of traces above the tree of one of them.
type Screen struct {
	*fyne.Container
	// Inspector belongs in the window's right panel.
	Inspector *inspector.Inspector

	db      *store.Store
	actions Actions
	frame

	listing        *pump.Latest
	order          store.Order
	limit          int
	conversationID string
	facets         store.Facets
	rows           []store.Listed

	loading *pump.Latest
	record  *core.Record
	// whole is true once the record has its messages.
	whole bool
	// rootID is the trace's, or that of a subagent which is open as a trace of its own.
	traceID, rootID, spanID string
}

// New returns a screen that has loaded nothing.
func New(p *pump.Pump, db *store.Store, canvas fyne.Canvas, actions Actions) *Screen {
	s := &Screen{db: db, actions: actions, listing: p.Latest(), loading: p.Latest(), limit: pageSize, record: &core.Record{}}
	s.Inspector = inspector.New(p, db, inspector.Actions{
		Replay:  func(generation *core.Node) { actions.Replay(generation.ID, "") },
		Compare: func(replay *core.Node) { actions.Replay(replay.Replays, replay.ID) },
		Focus:   func(agent *core.Node) { s.focus(agent.ID) },
		InChat:  func(node *core.Node) { actions.InChat(node.ConversationID, node.ID) },
	})
	s.tree = tracetree.New(true, "", tracetree.Actions{Pick: s.pick, Move: s.pick, Enter: s.focus})
	s.assemble(canvas)
	return s
}

// Search is the field that has the keyboard when the screen opens.
func (s *Screen) Search() fyne.Focusable { return s.search }

// Tree is what has the keyboard after a link to a span was followed.
func (s *Screen) Tree() fyne.Focusable { return s.tree.List }

func (s *Screen) query() store.TraceQuery {
	return store.TraceQuery{
		Project: s.project.Value, ConversationID: s.conversationID, Period: s.period.Value(), Status: s.status.Value,
		Agent: s.agent.Value, Model: s.model.Value, Text: s.search.Text, Order: s.order, Limit: s.limit,
	}
}

// Filter sets every filter, and lists what they leave.
func (s *Screen) Filter(q store.TraceQuery) {
	s.project.Set(q.Project)
	s.status.Set(q.Status)
	s.agent.Set(q.Agent)
	s.model.Set(q.Model)
	s.period.Set(q.Period)
	s.conversationID, s.order = q.ConversationID, q.Order
	s.search.SetText(q.Text)
	s.filtered()
}

func (s *Screen) filtered() {
	s.limit = pageSize
	s.list.Rewind()
	s.reload(true)
	s.Draw()
}

// Reload lists the traces again, and keeps the open one.
func (s *Screen) Reload() { s.reload(false) }

func (s *Screen) reload(openFirst bool) {
	q := s.query()
	s.listing.Run(func(ctx context.Context) (func(), error) {
		rows, err := s.db.Traces(ctx, q)
		facets, facetsErr := s.db.Facets()
		return func() {
			s.rows, s.facets = rows, facets
			s.project.SetOptions(filters.Projects(facets.Projects))
			s.agent.SetOptions(look.Options(words.T("Any agent"), facets.Agents...))
			s.model.SetOptions(look.Options(words.T("Any model"), facets.Models...))
			switch {
			case !openFirst && (s.traceID != "" || s.loading.Busy):
			case len(rows) > 0:
				s.openRow(rows[0])
			default:
				s.Close()
			}
		}, errors.Join(err, facetsErr)
	})
}

func (s *Screen) openRow(row store.Listed) {
	s.Inspector.Seek(row.Hit.Match)
	s.Open(cmp.Or(row.Hit.SpanID, row.ID))
	s.traceID = row.ID
	s.Draw()
}

// Open shows a span in its trace. The tree comes first, and the messages after it.
func (s *Screen) Open(spanID string) {
	show := func(record *core.Record, whole bool) {
		s.record, s.whole, s.spanID, s.traceID = record, whole, spanID, record.Node(spanID).TraceID
		s.rootID = s.traceID
	}
	if record, _ := s.actions.Loaded(spanID); record != nil {
		s.loading.Cancel()
		show(record, true)
		return
	}
	s.loading.Run(func(context.Context) (func(), error) {
		record, err := s.db.Outline(spanID)
		return func() { show(record, false); s.loadWhole() }, err
	})
}

func (s *Screen) loadWhole() {
	id := s.rootID
	s.loading.Run(func(context.Context) (func(), error) {
		record, err := s.db.Trace(id)
		return func() { s.record, s.whole = record, true }, err
	})
}

// Close forgets the open trace.
func (s *Screen) Close() {
	s.loading.Cancel()
	s.record, s.traceID, s.rootID, s.spanID = &core.Record{}, "", "", ""
}

func (s *Screen) pick(spanID string) {
	s.spanID = spanID
	s.Draw()
}

// focus opens a subagent, or the whole trace again, as the tree's root.
func (s *Screen) focus(spanID string) {
	if node := s.record.Node(spanID); node.Kind == core.AgentSpan || node.Parent == nil {
		s.rootID = spanID
	}
	s.pick(spanID)
}

func (s *Screen) export() {
	if id := s.rootID; id != "" {
		s.actions.Save("trace-"+id[len(id)-8:]+".json", func(out io.Writer) error { return export.Trace(out, s.db, id) })
	}
}

// Running reports whether anything on the screen is still changing.
func (s *Screen) Running() bool {
	root := s.record.Node(s.rootID)
	return root != nil && root.Status == core.Running || slices.ContainsFunc(s.rows, func(row store.Listed) bool { return row.Status == core.Running })
}

// follow keeps up with what is running: by events if this window runs it, and else by reading it again.
func (s *Screen) follow() {
	if s.Running() && s.listing.Due(time.Second) {
		s.Reload()
	}
	root := s.record.Node(s.rootID)
	if root == nil || root.Root().Status != core.Running || s.loading.Busy {
		return
	}
	if record, live := s.actions.Loaded(s.spanID); live && root.Root().Replays == "" {
		s.record, s.whole = record, true
	} else if s.loading.Due(time.Second / 2) {
		s.loadWhole()
	}
}
