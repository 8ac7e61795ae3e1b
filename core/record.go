package core

import (
	"slices"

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
