package core

import (
	"strings"

	"muster/core/llm"
)

// thread is one agent's history. A message keeps its position for good, which is how stored
// requests refer to it.
type thread struct {
	id, conversationID string
	emit               func(Event)
	messages           []llm.Message
}

func (t *turn) newThread(id string) *thread {
	return &thread{id: id, conversationID: t.conversation.ID, emit: t.engine.emit}
}

// resume takes up a stored history. A call that a crash left without a result gets one.
func (h *thread) resume(stored []Message, spanID string) {
	for _, message := range stored {
		h.reserve(message.Position + 1 + len(message.Calls) - len(h.messages))
		h.messages[message.Position] = message.Message
	}
	for position, message := range h.messages {
		for i, call := range message.Calls {
			if h.messages[position+1+i].Role == "" {
				h.put(position+1+i, spanID, resultOf(call, "Interrupted: Muster was closed before this call returned. It may have run in part."))
			}
		}
	}
}

func (h *thread) add(spanID string, message llm.Message) { h.put(h.reserve(1), spanID, message) }

// reserve makes room for messages and returns the first position. Results get their places in
// call order, and each is saved as soon as it is there.
func (h *thread) reserve(count int) int {
	first := len(h.messages)
	h.messages = append(h.messages, make([]llm.Message, max(count, 0))...)
	return first
}

// put may be called concurrently for different positions.
func (h *thread) put(position int, spanID string, message llm.Message) {
	message.Text = strings.ToValidUTF8(message.Text, "\uFFFD") // as the model will get it
	h.messages[position] = message
	h.emit(Message{ConversationID: h.conversationID, Thread: h.id, Position: position, SpanID: spanID, Message: message})
}

func resultOf(call llm.Call, text string) llm.Message {
	return llm.Message{Role: llm.ToolResult, Text: text, CallID: call.ID, ToolName: call.Name}
}
