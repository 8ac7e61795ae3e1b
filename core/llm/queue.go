package llm

import (
	"context"
	"slices"
	"sync"
)

// Queue shares a server's slots among agents, first come first served.
type Queue struct {
	mu    sync.Mutex
	slots int
	// line holds every seat that wants a slot; the first ones have one.
	line []*Seat
}

// NewQueue returns a queue that lets so many requests be in flight.
func NewQueue(slots int) *Queue { return &Queue{slots: slots} }

// Seat is one agent's claim on a slot. An agent keeps it from step to step, because the
// server's prompt cache is only warm for whoever used the slot last.
type Seat struct {
	queue   *Queue
	granted chan struct{} // nil when not in line
}

// Seat returns a seat that is not yet in line.
func (q *Queue) Seat() *Seat { return &Seat{queue: q} }

// Join gets in line, unless the seat is there already. The channel closes when it has a slot.
func (s *Seat) Join() <-chan struct{} {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.granted == nil {
		s.granted = make(chan struct{})
		q.line = append(q.line, s)
		if len(q.line) <= q.slots {
			close(s.granted)
		}
	}
	return s.granted
}

// Take blocks until the seat has a slot, calling onWait first if it has to wait.
func (s *Seat) Take(ctx context.Context, onWait func()) error {
	granted := s.Join()
	select {
	case <-granted:
		return ctx.Err()
	default:
	}
	onWait()
	select {
	case <-granted:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Leave gives up the slot or the place in line, if the seat has either.
func (s *Seat) Leave() {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	place := slices.Index(q.line, s)
	if place < 0 {
		return
	}
	s.granted = nil
	q.line = slices.Delete(q.line, place, place+1)
	if place < q.slots && len(q.line) >= q.slots {
		close(q.line[q.slots-1].granted)
	}
}
