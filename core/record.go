package core

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"muster/core/llm"
)

// Record is a conversation as a tree of spans. It is built from events, live or stored,
// so one piece of code can draw both. It is not safe for concurrent use.
type Record struct {
	Conversation
	// Traces are the turns of its history. A fork's first ones belong to another conversation.
	Traces []*Node
	// Aside are the traces that are no part of that history: replays, and turns that were answered anew.
	Aside []*Node
	nodes map[string]*Node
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
		if event.ParentID != "" && r.nodes[event.ParentID] == nil { // of a replay that began after the record was loaded
			return
		}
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
	switch last := len(r.Traces) - 1; {
	case node.Parent != nil:
		node.Parent.Children = append(node.Parent.Children, node)
	case span.Replays != "":
		r.Aside = append(r.Aside, node)
	case last >= 0 && r.Traces[last].ID == span.Replaces:
		r.Aside, r.Traces[last] = append(r.Aside, r.Traces[last]), node
	default:
		r.Traces = append(r.Traces, node)
	}
	if r.nodes == nil {
		r.nodes = map[string]*Node{}
	}
	r.nodes[span.ID] = node
	return node
}

// Node returns the node of a span, or nil.
func (r *Record) Node(spanID string) *Node { return r.nodes[spanID] }

// Total is what was spent in this conversation.
func (r *Record) Total() (total Usage) {
	for _, trace := range slices.Concat(r.Traces, r.Aside) {
		if trace.ConversationID == r.ID {
			total = total.Plus(trace.Total)
		}
	}
	return total
}

// Last returns the latest turn, or nil.
func (r *Record) Last() *Node {
	if len(r.Traces) == 0 {
		return nil
	}
	return r.Traces[len(r.Traces)-1]
}

// Running returns the turn that has not ended, or nil.
func (r *Record) Running() *Node {
	if last := r.Last(); last != nil && last.Status == Running {
		return last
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
func (n *Node) Task() llm.Message {
	for _, message := range n.Messages {
		if message.Task {
			return message.Message
		}
	}
	return llm.Message{}
}

func (n *Node) answer() string {
	if text := n.Message(llm.Assistant).Text; text != "" {
		return text
	}
	for _, step := range slices.Backward(n.Children) {
		if (step.Kind == GenerationSpan || step.Kind == AgentSpan) && step.answer() != "" {
			return step.answer()
		}
	}
	return ""
}

// Given is what a span was asked to work on: a prompt, a brief, a message or a call's arguments.
func (n *Node) Given() string {
	switch n.Kind {
	case ToolSpan:
		return string(n.Call().Args)
	case MessageSpan:
		return cmp.Or(n.Message(llm.User).Text, n.Title)
	default:
		return n.Task().Text
	}
}

// Made is what came of that: an answer, a report, a reply or a call's result.
func (n *Node) Made() string {
	if n.Kind == ToolSpan {
		return n.Message(llm.ToolResult).Text + n.Output
	}
	return n.answer()
}

// Call returns what a tool span was asked to do.
func (n *Node) Call() llm.Call {
	var open []llm.Call
	for _, sibling := range n.Parent.Children {
		switch {
		case sibling.Kind == GenerationSpan:
			open = sibling.Message(llm.Assistant).Calls
		case sibling.Kind != ToolSpan || len(open) == 0:
		case sibling == n:
			return open[0]
		default: // spans open in call order
			open = open[1:]
		}
	}
	return llm.Call{}
}

// Root returns the trace that the node is in.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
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
