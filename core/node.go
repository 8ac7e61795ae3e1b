package core

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"muster/core/llm"
)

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

// AllSaid is a trace's prompt, followed by what the user added while it ran.
func (n *Node) AllSaid() llm.Message {
	message := n.Task()
	for _, step := range n.Children {
		if step.Kind == MessageSpan {
			message.Text += "\n\n" + step.Given()
		}
	}
	return message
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
