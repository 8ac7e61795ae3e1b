// Package chat draws a conversation, or any one span of it, as a transcript.
package chat

import (
	"fmt"
	"slices"

	"muster/core"
	"muster/core/llm"
	"muster/ui/format"
	"muster/ui/transcript"
)

// Actions are what a user can ask for from inside a transcript.
type Actions struct {
	// Open shows a subagent.
	Open func(spanID string)
	// Retry takes up a subagent again, or with "" the last turn.
	Retry func(subagentID string)
	// Review shows the files that a trace changed.
	Review func(traceID string)
}

// Chat is the transcript of a record.
type Chat struct {
	View *transcript.View

	actions Actions
	record  *core.Record
	focus   *core.Node
	// toggled holds the rows that the user has opened or closed, by key; each click counts up.
	toggled map[string]int
	// ended keeps the items of turns that can no longer change.
	ended map[*core.Node][]transcript.Item
}

// New returns an empty chat.
func New(post func(func()), actions Actions) *Chat {
	return &Chat{View: transcript.New(post), actions: actions, toggled: map[string]int{}, ended: map[*core.Node][]transcript.Item{}}
}

// Show draws the record as it is now, or only one node of it if focus is not nil.
func (c *Chat) Show(record *core.Record, focus *core.Node) {
	same := c.record != nil && c.record.ID == record.ID && (focus == nil) == (c.focus == nil) && (focus == nil || focus.ID == c.focus.ID)
	if record != c.record {
		clear(c.ended)
	}
	c.record, c.focus = record, focus
	if same {
		c.View.Update(c.items())
	} else {
		c.View.Load(c.items(), focus == nil || focus.Status == core.Running)
	}
}

func (c *Chat) toggle(key string) {
	c.toggled[key]++
	clear(c.ended)
	c.View.Hold()
	c.View.Update(c.items())
}

// isOpen says whether a row shows its detail. Those of a step that is shown alone start open.
func (c *Chat) isOpen(node *core.Node, key string) bool {
	return (c.toggled[key]%2 == 1) != (node == c.focus)
}

func (c *Chat) items() []transcript.Item {
	items := []transcript.Item{space("top", 8)}
	switch {
	case c.focus != nil:
		items = slices.Concat(items, []transcript.Item{facts(c.focus)}, c.earlierRuns(c.focus), c.itemsOf(c.focus))
	case len(c.record.Traces) == 0:
		items = append(items, welcome(c.record.Project))
	default:
		last := len(c.record.Traces) - 1
		for _, trace := range c.record.Traces[:last] {
			if c.ended[trace] == nil {
				c.ended[trace] = c.itemsOf(trace)
			}
			items = append(items, c.ended[trace]...)
		}
		items = append(items, c.itemsOf(c.record.Traces[last])...)
	}
	return append(items, space("bottom", 16))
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
	if task := node.Task().Text; task != "" {
		items = append(items, bubble(node.ID+"/task", task))
	}
	if node.Notices != "" {
		items = append(items, aside(fmt.Sprint(node.ID, "/notices", len(node.Notices)), node.Notices))
	}
	for _, step := range node.Children {
		if step.Kind == core.AgentSpan { // one that the user has had go on
			items = append(append(items, c.subagent(step)), c.work(step)...)
		} else {
			items = append(items, c.itemsOf(step)...)
		}
	}
	if answer := node.Message(llm.Assistant).Text; answer != "" {
		items = append(items, space(node.ID+"/above", 10), transcript.Item{Key: node.ID + "/answer", Build: func(p *transcript.Page) { p.Markdown(answer) }})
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
	if text := node.Message(llm.User).Text; text != "" {
		return []transcript.Item{bubble(node.ID, text)}
	}
	return []transcript.Item{bubble(node.ID, node.Title), aside(node.ID+"/unread", "Not read yet")}
}

func (c *Chat) step(node *core.Node) []transcript.Item {
	items := []transcript.Item{{Key: node.ID, Revision: revision(node), Build: func(p *transcript.Page) {
		row{name: "Step " + node.Name, subject: node.Title}.addTo(p)
	}}}
	for _, agent := range node.Children {
		items = append(items, c.subagent(agent))
	}
	return items
}

func bubble(key, text string) transcript.Item {
	return transcript.Item{Key: key, Build: func(p *transcript.Page) {
		p.Space(12)
		p.Bubble(text)
		p.Space(6)
	}}
}

func (c *Chat) generation(node *core.Node) (items []transcript.Item) {
	reply := node.Message(llm.Assistant)
	if reply.Thinking != "" {
		items = append(items, c.thought(node, reply.Thinking))
	}
	if reply.Text != "" {
		items = append(items, space(node.ID+"/above", 6), transcript.Item{Key: node.ID, Revision: revision(node), Build: func(p *transcript.Page) {
			if node.Status == core.Running {
				p.Stream(reply.Text)
			} else {
				p.Markdown(reply.Text)
			}
		}}, space(node.ID+"/below", 6))
	}
	// The last one's problem is the whole turn's, and is shown at its end.
	if node.Status == core.Failed && node != node.Parent.Children[len(node.Parent.Children)-1] {
		items = append(items, aside(node.ID+"/problem", format.Sentence(node.Problem)+". Trying again."))
	}
	if note := node.Message(llm.User).Text; note != "" {
		items = append(items, aside(node.ID+"/note", "Muster told the model: "+note))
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

func space(key string, height float32) transcript.Item {
	return transcript.Item{Key: key, Build: func(p *transcript.Page) { p.Space(height) }}
}
