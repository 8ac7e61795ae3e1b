package llm

import (
	"context"
	"slices"
	"sync"
	"time"
)

// fairWait is how long another conversation or model waits before it goes next.
const fairWait = 30 * time.Second

// Queue shares a server's slots among agents so that its caches stay warm. An agent keeps its
// slot from step to step, and one model is served at a time, since two may not fit in memory.
type Queue struct {
	mu               sync.Mutex
	slots            int
	model            string // the one last served
	holding, waiting []*Seat
}

// NewQueue returns a queue that lets so many requests be in flight.
func NewQueue(slots int) *Queue { return &Queue{slots: slots} }

// Seat is one agent's claim on a slot.
type Seat struct {
	queue *Queue
	party
	granted chan struct{} // nil when it neither holds nor waits
	since   time.Time
}

// party is the seats among which waiting is not unfair.
type party struct{ conversation, model string }

// Seat returns a seat that is not yet in line.
func (q *Queue) Seat(conversation, model string) *Seat {
	return &Seat{queue: q, party: party{conversation, model}}
}

// Idle reports whether no agent is using the server.
func (q *Queue) Idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.holding) == 0
}

// Join gets in line, unless the seat is there already.
func (s *Seat) Join() {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.join(len(s.queue.waiting))
}

func (s *Seat) join(place int) {
	if s.granted == nil {
		s.granted, s.since = make(chan struct{}), time.Now()
		s.queue.waiting = slices.Insert(s.queue.waiting, place, s)
		s.queue.dispatch()
	}
}

// Take blocks until the seat has a slot, calling onWait first if it has to wait. A seat that
// has one passes it on if another party is overdue.
func (s *Seat) Take(ctx context.Context, onWait func()) error {
	q := s.queue
	q.mu.Lock()
	place := len(q.waiting)
	if slices.Contains(q.holding, s) && slices.ContainsFunc(q.waiting, q.isOverdue) {
		s.leave()
		place = 0 // ahead of its siblings, which would push its prompt out of the cache
	}
	s.join(place)
	granted, waits := s.granted, !slices.Contains(q.holding, s)
	q.mu.Unlock()
	if waits {
		onWait()
	}
	select {
	case <-granted:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Leave gives up the slot or the place in line, if the seat has either.
func (s *Seat) Leave() {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.leave()
	s.queue.dispatch()
}

func (s *Seat) leave() {
	q := s.queue
	for _, other := range q.waiting {
		if other.party == s.party && slices.Contains(q.holding, s) {
			other.since = time.Now() // their party was served until now
		}
	}
	isSeat := func(other *Seat) bool { return other == s }
	s.granted, q.holding, q.waiting = nil, slices.DeleteFunc(q.holding, isSeat), slices.DeleteFunc(q.waiting, isSeat)
}

func (q *Queue) isOverdue(s *Seat) bool {
	return time.Since(s.since) >= fairWait && !slices.ContainsFunc(q.holding, func(other *Seat) bool { return other.party == s.party })
}

func (q *Queue) dispatch() {
	for len(q.holding) < q.slots && len(q.waiting) > 0 {
		place := slices.IndexFunc(q.waiting, q.isOverdue)
		if place < 0 {
			place = max(slices.IndexFunc(q.waiting, func(s *Seat) bool { return s.model == q.model }), 0)
		}
		next := q.waiting[place]
		if next.model != q.model && len(q.holding) > 0 {
			return
		}
		q.model, q.holding, q.waiting = next.model, append(q.holding, next), slices.Delete(q.waiting, place, place+1)
		close(next.granted)
	}
}
