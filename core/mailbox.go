package core

import (
	"strings"
	"sync"
)

// Mailbox holds events, in order, for a reader that may be slow. Putting never blocks and
// nothing is dropped; only streamed text is merged.
type Mailbox struct {
	mu     sync.Mutex
	events []Event
	// merging has the streams that no other kind of event has followed yet, by span.
	merging map[string]*mergedStream
	ready   chan struct{}
}

type mergedStream struct {
	index          int
	text, thinking strings.Builder
}

// NewMailbox returns an empty mailbox.
func NewMailbox() *Mailbox {
	return &Mailbox{merging: map[string]*mergedStream{}, ready: make(chan struct{}, 1)}
}

// Put adds an event.
func (m *Mailbox) Put(event Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if streamed, ok := event.(Streamed); ok {
		m.merge(streamed)
	} else {
		m.seal()
		m.events = append(m.events, event)
	}
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

func (m *Mailbox) merge(streamed Streamed) {
	stream := m.merging[streamed.SpanID]
	if stream == nil {
		stream = &mergedStream{index: len(m.events)}
		m.merging[streamed.SpanID] = stream
		m.events = append(m.events, streamed)
	}
	stream.text.WriteString(streamed.Text)
	stream.thinking.WriteString(streamed.Thinking)
}

func (m *Mailbox) seal() {
	for _, stream := range m.merging {
		streamed := m.events[stream.index].(Streamed)
		streamed.Text, streamed.Thinking = stream.text.String(), stream.thinking.String()
		m.events[stream.index] = streamed
	}
	clear(m.merging)
}

// Ready receives after an event was put.
func (m *Mailbox) Ready() <-chan struct{} { return m.ready }

// Take empties the mailbox.
func (m *Mailbox) Take() []Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seal()
	events := m.events
	m.events = nil
	return events
}
