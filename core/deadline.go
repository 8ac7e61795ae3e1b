package core

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// deadline ends an agent that has worked for too long. It stands still while the agent, or one
// below it, waits for a slot or for the user.
type deadline struct {
	mu     sync.Mutex
	timer  *time.Timer // nil for an agent with no limit
	left   time.Duration
	since  time.Time
	pauses int
}

func (d *deadline) start(ctx context.Context, seconds float64) (_ context.Context, stop func()) {
	if seconds == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	d.left, d.since = time.Duration(min(seconds, 1e9)*float64(time.Second)), time.Now()
	d.timer = time.AfterFunc(d.left, func() { cancel(ending{Limit, fmt.Sprintf("it timed out after %g s of work", seconds)}) })
	return ctx, func() { d.timer.Stop(); cancel(nil) }
}

// shift adds a pause, or with -1 takes one away.
func (d *deadline) shift(pauses int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil {
		return
	}
	if d.pauses == 0 {
		d.timer.Stop()
		d.left -= time.Since(d.since)
	}
	if d.pauses += pauses; d.pauses == 0 {
		d.since = time.Now()
		d.timer.Reset(d.left)
	}
}

// waiting runs wait with the deadlines of the agent and those above it paused.
func (a *agent) waiting(wait func()) {
	for above := a; above != nil; above = above.parent {
		above.deadline.shift(1)
		defer above.deadline.shift(-1)
	}
	wait()
}
