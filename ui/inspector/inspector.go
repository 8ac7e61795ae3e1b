// Package inspector shows all there is to know of one span.
package inspector

import (
	"context"
	"slices"
	"strings"

	"muster/core"
	"muster/core/llm"
	"muster/store"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/pump"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Actions are the inspector's callbacks.
type Actions struct {
	// Replay gets a generation, Compare a replay's trace, Focus a subagent, and InChat any span.
	Replay, Compare, Focus, InChat func(*core.Node)
}

// Inspector is a view that follows a node.
type Inspector struct {
	*transcript.View

	db      *store.Store
	actions Actions
	loading *pump.Latest
	node    *core.Node
	// revision is the node's when the items were made.
	revision int
	// whole is false while the node has no messages yet.
	whole bool
	// tabs holds the tab last picked for each kind of span.
	tabs map[core.Kind]string
	// sought is a text to show once it has loaded.
	sought string
	sent   *sent
}

// sent is a generation's request, as the engine made it and as it went over the wire.
type sent struct {
	of             core.Span
	request        llm.Request
	body, readable string
}

// New returns an empty inspector.
func New(p *pump.Pump, db *store.Store, actions Actions) *Inspector {
	i := &Inspector{View: transcript.New(p.Post), db: db, actions: actions, loading: p.Latest(), tabs: map[core.Kind]string{}}
	i.Frame = func(box look.Box) look.Box { return box.Inset(14, 0) }
	i.Set(nil, false)
	return i
}

// Seek has the next span open on the tab that holds a text, with that text selected.
func (i *Inspector) Seek(text string) { i.sought = text }

// Set shows a node as it is now, or none.
func (i *Inspector) Set(node *core.Node, whole bool) {
	if node == nil {
		i.node = nil
		i.loading.Cancel()
		i.Load([]transcript.Item{{Key: "none", Build: func(p *transcript.Page) {
			p.Space(20)
			p.Note(words.T("Pick a row of the tree to see what it was sent, what it made and what that cost."))
		}}}, false)
		return
	}
	another := i.node == nil || i.node.ID != node.ID
	if !another && i.node == node && whole == i.whole && node.Status != core.Running && i.revision == node.Revision && i.sought == "" {
		return
	}
	i.node, i.whole = node, whole
	if another {
		i.sent = nil
		i.loading.Cancel()
	}
	if node.Request != nil && !i.loading.Busy && (another || i.sent != nil && i.sent.of.Status != node.Status) {
		i.loadRequest(node.Span)
	}
	if another {
		i.Load(i.items(), false)
	} else {
		i.Replace(i.items())
	}
	if whole && i.sought != "" {
		i.showSought()
	}
}

func (i *Inspector) showSought() {
	tabs, sought := i.tabsOf(i.node), i.sought
	i.sought = ""
	if index := slices.IndexFunc(tabs, func(t tab) bool { return strings.Contains(t.text(), sought) }); index >= 0 {
		i.pick(tabs[index].name)
		i.Find(sought, 1)
	}
}

func (i *Inspector) pick(name string) {
	i.tabs[i.node.Kind] = name
	i.Load(i.items(), false)
}

func (i *Inspector) loadRequest(generation core.Span) {
	i.loading.Run(func(context.Context) (func(), error) {
		request, err := i.db.Request(generation)
		if err != nil {
			return nil, err
		}
		body, err := core.WireBody(generation.Request.Protocol, request)
		loaded := &sent{of: generation, request: request, body: string(body), readable: indented(body)}
		return func() {
			i.sent = loaded
			i.Replace(i.items())
		}, err
	})
}

func (i *Inspector) items() []transcript.Item {
	node, tabs := i.node, i.tabsOf(i.node)
	i.revision = node.Revision
	current := tabs[max(slices.IndexFunc(tabs, func(t tab) bool { return t.name == i.tabs[node.Kind] }), 0)]
	items := []transcript.Item{{Key: "head", Text: " ", Build: func(p *transcript.Page) {
		p.Space(10)
		p.Row(36, "", i.drawTitle)
		p.Space(2)
		p.Panel(look.Card, look.Border, func() { Facts(p, node) })
		if i.sent != nil {
			contextBar(p, i.sent.request, node.Usage)
		}
		p.Space(8)
		p.Row(32, "", func(painter *look.Painter, box look.Box) { i.drawTabs(painter, box, tabs, current) })
		p.Space(8)
	}}}
	body := current.items()
	if len(body) == 0 {
		body = transcript.Plain("empty", format.If(i.whole && !i.loading.Busy, words.T("Nothing."), words.T("Loading…")), look.Note)
	}
	return slices.Concat(items, body, []transcript.Item{transcript.Space("bottom", 16)})
}

func (i *Inspector) drawTitle(p *look.Painter, box look.Box) {
	node := i.node
	link := func(label string, action func(*core.Node)) {
		box = p.Link(box, label, look.Action, func() { action(node) })
		box.W -= look.Gap
	}
	switch root := node.Root(); {
	case root.Replays != "":
		link(words.T("Compare"), func(*core.Node) { i.actions.Compare(root) })
	case node.Kind == core.GenerationSpan:
		link(words.T("Replay with…"), i.actions.Replay)
	case node.Kind == core.AgentSpan:
		link(words.T("Open as trace"), i.actions.Focus)
	}
	link(words.T("In chat"), i.actions.InChat)
	title, subtitle := format.Label(node.Span), ""
	if node.Kind == core.GenerationSpan {
		before := core.Node{Children: node.Parent.Children[:slices.Index(node.Parent.Children, node)]}
		title, subtitle = format.Sentence(title), words.F("%s, step %d", node.Parent.Name, before.Count(core.GenerationSpan)+1)
	}
	p.Text(p.Text(box, title, look.Heading).From(look.Gap), format.OneLine(subtitle), look.Note)
}

func (i *Inspector) drawTabs(p *look.Painter, box look.Box, tabs []tab, current tab) {
	p.Fill(box.Row(box.H-1, 1), look.Border, 0)
	box = p.Link(box, words.T("Copy"), look.Note, func() { transcript.Copy(current.text()) })
	for _, t := range tabs {
		style := look.Note
		if t.name == current.name {
			style = look.Action
		}
		box = p.Word(box, t.name, style, func() { i.pick(t.name) }).From(-2)
	}
}
