package core

import (
	"iter"
	"slices"
	"strings"

	"muster/core/llm"
)

// Record is a conversation as a tree of spans. It is built from events, live or stored,
// so one piece of code can draw both. It is not safe for concurrent use.
type Record struct {
	Conversation
	Traces []*Node
	nodes  map[string]*Node
}

// Node is a span with what lies below it.
type Node struct {
	Span
	Parent   *Node
	Children []*Node
	Messages []Message
	// Total is the usage of the span and all below it.
	Total Usage
	// Revision rises when the node or anything below it changes.
	Revision int

	text, thinking strings.Builder
}

// Apply takes in an event of the record's conversation.
func (r *Record) Apply(event Event) {
	var changed *Node
	var added Usage
	switch event := event.(type) {
	case Conversation:
		r.Conversation = event
	case HandedOff:
		r.Agent = event.Agent
	case Span:
		changed = r.place(event)
		added = event.Usage.plusTimes(changed.Usage, -1)
		changed.Span = event
	case Message:
		if changed = r.nodes[event.SpanID]; changed != nil {
			changed.Messages = append(changed.Messages, event)
			if event.Role == llm.Assistant {
				changed.text.Reset()
				changed.thinking.Reset()
			}
		}
	case Streamed:
		if changed = r.nodes[event.SpanID]; changed != nil {
			changed.text.WriteString(event.Text)
			changed.thinking.WriteString(event.Thinking)
		}
	}
	for node := changed; node != nil; node = node.Parent {
		node.Total = node.Total.Plus(added)
		node.Revision++
	}
}

func (r *Record) place(span Span) *Node {
	if node := r.nodes[span.ID]; node != nil {
		return node
	}
	node := &Node{Parent: r.nodes[span.ParentID]}
	if node.Parent == nil {
		r.Traces = append(r.Traces, node)
	} else {
		node.Parent.Children = append(node.Parent.Children, node)
	}
	if r.nodes == nil {
		r.nodes = map[string]*Node{}
	}
	r.nodes[span.ID] = node
	return node
}

// Node returns the node of a span, or nil.
func (r *Record) Node(spanID string) *Node { return r.nodes[spanID] }

// Total is the usage of the whole conversation.
func (r *Record) Total() (total Usage) {
	for _, trace := range r.Traces {
		total = total.Plus(trace.Total)
	}
	return total
}

// Running returns the turn that has not ended, or nil.
func (r *Record) Running() *Node {
	if last := len(r.Traces) - 1; last >= 0 && r.Traces[last].Status == Running {
		return r.Traces[last]
	}
	return nil
}

// Message returns the node's first message of a role. For a generation that has not
// finished, the assistant's is what has been streamed.
func (n *Node) Message(role llm.Role) llm.Message {
	for _, message := range n.Messages {
		if message.Role == role {
			return message.Message
		}
	}
	if role == llm.Assistant {
		return llm.Message{Role: role, Text: n.text.String(), Thinking: n.thinking.String()}
	}
	return llm.Message{}
}

// Task returns the prompt that a trace or a subagent was given, if it was given one.
func (n *Node) Task() string {
	for _, message := range n.Messages {
		if message.Task {
			return message.Text
		}
	}
	return ""
}

// All yields the node and all below it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.walk(yield) })
}

// Count returns how many children are of a kind. An agent's generations are its steps.
func (n *Node) Count(kind Kind) (count int) {
	for _, child := range n.Children {
		if child.Kind == kind {
			count++
		}
	}
	return count
}

// Fill returns how full the window of a trace's or a subagent's model last was.
func (n *Node) Fill() Fill {
	for _, step := range slices.Backward(n.Children) {
		if step.Context.Window > 0 {
			return step.Context
		}
	}
	return Fill{}
}

// Subagent returns the agent that a task call started, or nil.
func (n *Node) Subagent() *Node {
	if n.Kind == ToolSpan && len(n.Children) > 0 {
		return n.Children[0]
	}
	return nil
}

// Busy returns the span whose phase says what a running agent is doing: the one that waits for
// the user if any does, else its latest running one, else the agent itself.
func (n *Node) Busy() *Node {
	busy := n
	for _, child := range n.Children {
		if child.Status == Running && child.Kind != MessageSpan && busy.Phase != Asking {
			busy = child
		}
	}
	return busy
}
