// Package chat draws a conversation, or any one span of it, as a transcript.
package chat

import (
	"fmt"
	"slices"
	"strings"

	"muster/core"
	"muster/core/llm"
	"muster/ui/format"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Actions are what a user can ask for from inside a transcript.
type Actions struct {
	// Open shows a subagent.
	Open func(spanID string)
	// Resume takes up a subagent again, or with "" the last turn.
	Resume func(subagentID string)
	// Again has a turn answered anew, and Edit forks the conversation before it.
	Again, Edit func(trace *core.Node)
	// Review shows the files that a trace changed, and Trace a span on the traces screen.
	Review, Trace func(spanID string)
	Fix           func(Remedy)
	// Start puts a prompt in the composer.
	Start func(prompt string)
}

// Chat is the transcript of a record.
type Chat struct {
	View *transcript.View

	actions Actions
	record  *core.Record
	focus   *core.Node
	// toggled holds the rows that the user has opened or closed, by key; each click counts up.
	toggled map[string]int
	// made keeps the items of what has not changed since.
	made map[*core.Node]made
}

type made struct {
	revision int
	items    []transcript.Item
}

// New returns an empty chat.
func New(post func(func()), actions Actions) *Chat {
	return &Chat{View: transcript.New(post), actions: actions, toggled: map[string]int{}, made: map[*core.Node]made{}}
}

// Show draws the record as it is now, or only one node of it if focus is not nil.
func (c *Chat) Show(record *core.Record, focus *core.Node) {
	same := c.record != nil && c.record.ID == record.ID && (focus == nil) == (c.focus == nil) && (focus == nil || focus.ID == c.focus.ID)
	if record != c.record || focus != c.focus {
		clear(c.made)
	}
	c.record, c.focus = record, focus
	if same {
		c.View.Update(c.items())
	} else {
		c.View.Load(c.items(), focus == nil || focus.Status == core.Running)
	}
}

// settled is itemsOf for a turn or a step that has others after it.
func (c *Chat) settled(node *core.Node) []transcript.Item {
	known, found := c.made[node]
	if !found || known.revision != node.Revision {
		known = made{node.Revision, c.itemsOf(node)}
		c.made[node] = known
	}
	return known.items
}

func (c *Chat) toggle(key string) {
	c.toggled[key]++
	clear(c.made)
	c.View.Hold()
	c.View.Update(c.items())
}

// isOpen says whether a row shows its detail. Those of a step that is shown alone start open.
func (c *Chat) isOpen(node *core.Node, key string) bool {
	return (c.toggled[key]%2 == 1) != (node == c.focus)
}

func (c *Chat) items() []transcript.Item {
	items := []transcript.Item{transcript.Space("top", 8)}
	switch {
	case c.focus != nil:
		items = slices.Concat(items, []transcript.Item{c.facts(c.focus)}, c.earlierRuns(c.focus), c.itemsOf(c.focus))
	case len(c.record.Traces) == 0:
		items = append(items, c.welcome())
	default:
		for _, trace := range c.record.Traces[:len(c.record.Traces)-1] {
			items = append(items, c.settled(trace)...)
		}
		items = append(items, c.itemsOf(c.record.Last())...)
	}
	return append(items, transcript.Space("bottom", 16))
}

func (c *Chat) itemsOf(node *core.Node) []transcript.Item {
	switch {
	case node.Kind == core.GenerationSpan:
		return c.generation(node)
	case node.Kind == core.ToolSpan:
		return []transcript.Item{c.call(node)}
	case node.Kind == core.CompactionSpan:
		return []transcript.Item{c.compaction(node)}
	case node.Kind == core.MessageSpan:
		return c.message(node)
	case node.Kind == core.StepSpan:
		return c.step(node)
	case node.Kind == core.TraceSpan && node.Agent == "" && node.Workflow == "":
		return []transcript.Item{c.undo(node)}
	}
	return append(c.work(node), c.ending(node))
}

// work is an agent's or a workflow's task, and all that it did.
func (c *Chat) work(node *core.Node) (items []transcript.Item) {
	if task := node.Task(); task.Text != "" {
		items = c.prompt(node.ID+"/task", task, format.If(node.Kind == core.TraceSpan, func() { c.actions.Edit(node) }, nil))
	}
	if node.Notices != "" {
		for i, notice := range strings.Split(node.Notices, "\n") {
			items = append(items, aside(fmt.Sprint(node.ID, "/notice", i), words.Message(notice)))
		}
	}
	for i, step := range node.Children {
		switch {
		case step.Kind == core.AgentSpan: // one that the user has had go on
			items = append(append(items, c.subagent(step)), c.work(step)...)
		case i < len(node.Children)-1:
			items = append(items, c.settled(step)...)
		default:
			items = append(items, c.itemsOf(step)...)
		}
	}
	if answer := node.Message(llm.Assistant).Text; answer != "" {
		items = append(append(items, transcript.Space(node.ID+"/above", 10)), transcript.Markdown(node.ID+"/answer", answer, false)...)
	}
	return items
}

// earlierRuns is what a subagent did before the user had it go on.
func (c *Chat) earlierRuns(agent *core.Node) (items []transcript.Item) {
	if agent.Kind != core.AgentSpan || agent.Thread == agent.ID {
		return nil
	}
	for _, trace := range c.record.Traces {
		for node := range trace.All() {
			if node == agent {
				return items
			}
			if node.Kind == core.AgentSpan && node.Thread == agent.Thread {
				items = append(items, c.work(node)...)
			}
		}
	}
	return items
}

func (c *Chat) message(node *core.Node) []transcript.Item {
	items := c.prompt(node.ID, llm.Message{Text: node.Given()}, nil)
	if len(node.Messages) == 0 {
		items = append(items, aside(node.ID+"/unread", words.T("Not read yet")))
	}
	return items
}

func (c *Chat) step(node *core.Node) []transcript.Item {
	items := []transcript.Item{{Key: node.ID, Revision: revision(node), Build: func(p *transcript.Page) {
		row{name: words.F("Step %s", node.Name), subject: format.Title(node.Span)}.addTo(p)
	}}}
	for _, agent := range node.Children {
		items = append(items, c.subagent(agent))
	}
	return items
}

func (c *Chat) generation(node *core.Node) (items []transcript.Item) {
	reply := node.Message(llm.Assistant)
	if reply.Thinking != "" {
		items = c.thought(node, reply.Thinking)
	}
	if reply.Text != "" {
		items = append(append(items, transcript.Space(node.ID+"/above", 6)), transcript.Markdown(node.ID, reply.Text, node.Status == core.Running)...)
		items = append(items, transcript.Space(node.ID+"/below", 6))
	}
	// The last one's problem is the whole turn's, and is shown at its end.
	if node.Status == core.Failed && node != node.Parent.Children[len(node.Parent.Children)-1] {
		items = append(items, aside(node.ID+"/problem", words.F("%s Trying again.", format.Explanation(node.Problem))))
	}
	if note := node.Message(llm.User).Text; note != "" {
		items = append(items, aside(node.ID+"/note", words.F("Muster told the model: %s", note)))
	}
	if node == c.focus && len(reply.Calls) > 0 {
		items = append(items, transcript.Item{Key: node.ID + "/calls", Build: func(p *transcript.Page) {
			for _, call := range reply.Calls {
				p.Space(6)
				p.Code("", call.Name+" "+string(call.Args))
			}
		}})
	}
	return items
}

// revision is the same for an ended node however its record was built, live or from the store.
func revision(node *core.Node) int {
	if node.Status != core.Running {
		return -1
	}
	return node.Revision
}
