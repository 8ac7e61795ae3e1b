package core

import (
	"slices"
	"sync"

	"muster/core/llm"
)

// inbox holds what the user has told a running agent, until its next step. Each message has a
// span from the moment that it is sent, so it is saved and shown before it is read.
type inbox struct {
	under  *liveSpan
	mu     sync.Mutex
	unread []letter
	closed bool
}

type letter struct {
	span *liveSpan
	text string
}

func (b *inbox) put(text string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.unread = append(b.unread, letter{b.under.child(Span{Kind: MessageSpan, Name: "message", Detail: Detail{Title: text}}), text})
	}
	return !b.closed
}

// read moves the unread messages to the history.
func (b *inbox) read(history *thread) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, unread := range b.unread {
		history.add(unread.span.id, llm.Message{Role: llm.User, Text: unread.text})
		unread.span.update(func(s *Span) {
			s.Title = headline(s.Title) // the message has the text now
			s.finish(nil)
		})
	}
	b.unread = slices.Delete(b.unread, 0, len(b.unread))
}

// closeIfEmpty lets an agent end, unless a message came while it wrote its answer.
func (b *inbox) closeIfEmpty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = len(b.unread) == 0
	return b.closed
}

// close keeps what was never read in the history, for the agent's next run.
func (b *inbox) close(history *thread) {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.read(history)
}

// Tell gives a running trace's agent, or a subagent, a message that it reads at its next step.
// It reports false if there will be no such step, or for a message that Start would refuse too.
func (e *Engine) Tell(spanID, text string) bool {
	e.mu.Lock()
	running, found := e.controls[spanID]
	e.mu.Unlock()
	return found && len(text) <= maxMessageBytes && running.inbox.put(text)
}
