package core

import (
	"cmp"
	"slices"
	"strings"

	"muster/core/llm"
)

// thread is one agent's history. A message keeps its position for good, which is how stored
// requests refer to it, and none is ever removed.
type thread struct {
	id, conversationID string
	emit               func(Event)
	messages           []llm.Message
	// sizes holds each message's estimate, and scale corrects a sum of them to the server's count.
	sizes []int64
	scale float64
	// view is what the model is sent. Only a compaction changes it, other than at its end.
	view view
	// task is the position of the prompt being worked on, which stays in the view.
	task int
}

// view lists positions in a thread.
type view []int

func (t *turn) newThread(id string) *thread {
	return &thread{id: id, conversationID: t.conversation.ID, emit: t.engine.emit, scale: 1}
}

// resume takes up a stored history. A call that a crash left without a result gets one.
func (h *thread) resume(history History, spanID string) {
	kept := cmp.Or(history.Kept, &Kept{})
	h.scale, h.view = cmp.Or(history.Scale, 1), viewOf(kept.Ranges)
	aside := map[int]bool{}
	for _, message := range history.Messages {
		h.restore(message.Position, message.Message)
		aside[message.Position] = message.Aside
		if message.Task {
			h.task = message.Position
		}
	}
	for position, message := range h.messages {
		if position >= kept.Next && !aside[position] {
			h.view = append(h.view, position)
		}
		for i, call := range message.Calls {
			if h.messages[position+1+i].Role == "" {
				h.put(position+1+i, spanID, resultOf(call, "Interrupted: Muster was closed before this call returned. It may have run in part."))
			}
		}
	}
}

// restore puts a stored message at its position, with room for the results of its calls.
func (h *thread) restore(position int, message llm.Message) {
	h.grow(position + 1 + len(message.Calls) - len(h.messages))
	h.messages[position], h.sizes[position] = message, message.Estimate()
}

// assign adds the prompt to work on.
func (h *thread) assign(spanID, prompt string, images ...llm.Image) {
	h.task = h.reserve(1)
	h.save(Message{Position: h.task, SpanID: spanID, Task: true, Message: llm.Message{Role: llm.User, Text: prompt, Extras: llm.Extras{Images: images}}})
}

func (h *thread) add(spanID string, message llm.Message) { h.put(h.reserve(1), spanID, message) }

// reserve makes room for messages and returns the first position. Results get their places in
// call order, and each is saved as soon as it is there.
func (h *thread) reserve(count int) int {
	first := h.grow(count)
	for i := range count {
		h.view = append(h.view, first+i)
	}
	return first
}

func (h *thread) grow(count int) (first int) {
	first, count = len(h.messages), max(count, 0)
	h.messages, h.sizes = append(h.messages, make([]llm.Message, count)...), append(h.sizes, make([]int64, count)...)
	return first
}

// put may be called concurrently for different positions.
func (h *thread) put(position int, spanID string, message llm.Message) {
	h.save(Message{Position: position, SpanID: spanID, Message: message})
}

// addAside saves a message that is not in the view, and returns its position.
func (h *thread) addAside(spanID string, message llm.Message) int {
	position := h.grow(1)
	h.save(Message{Position: position, SpanID: spanID, Aside: true, Message: message})
	return position
}

func (h *thread) save(m Message) {
	m.ConversationID, m.Thread, m.Text = h.conversationID, h.id, strings.ToValidUTF8(m.Text, "\uFFFD") // as the model will get it
	h.messages[m.Position], h.sizes[m.Position] = m.Message, m.Estimate()
	h.emit(m)
}

// lastWords is the latest text that the model wrote since it got its task.
func (h *thread) lastWords() string {
	for _, position := range slices.Backward(h.view) {
		if message := h.messages[position]; position > h.task && message.Role == llm.Assistant && message.Text != "" {
			return message.Text
		}
	}
	return ""
}

func (h *thread) messagesOf(v view) []llm.Message {
	messages := make([]llm.Message, len(v))
	for i, position := range v {
		messages[i] = h.messages[position]
	}
	return messages
}

// estimate is the size of some messages before scaling.
func (h *thread) estimate(v view) (size int64) {
	for _, position := range v {
		size += h.sizes[position]
	}
	return size
}

// calibrate learns from the server's count of a request. The bounds are those of real tokenizers,
// and keep a server that miscounts from switching compaction off.
func (h *thread) calibrate(counted, estimated int64) {
	if counted > 0 {
		h.scale = min(max(float64(counted)/float64(estimated), 0.5), 6)
	}
}

func (h *thread) scaled(estimate int64) int64 { return int64(float64(estimate) * h.scale) }

func viewOf(ranges []Range) (v view) {
	for _, r := range ranges {
		for position := r[0]; position < r[1]; position++ {
			v = append(v, position)
		}
	}
	return v
}

func (v view) ranges() (ranges []Range) {
	for _, position := range v {
		if last := len(ranges) - 1; last >= 0 && ranges[last][1] == position {
			ranges[last][1]++
		} else {
			ranges = append(ranges, Range{position, position + 1})
		}
	}
	return ranges
}

func (v view) without(others view) view {
	return slices.DeleteFunc(slices.Clone(v), func(position int) bool { return slices.Contains(others, position) })
}

func resultOf(call llm.Call, text string) llm.Message {
	return llm.Message{Role: llm.ToolResult, Text: text, CallID: call.ID, ToolName: call.Name}
}
