package core

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// deadline ends an agent that has worked for too long. It runs while the agent or any below it
// is working, and stands still while they all wait for a slot, the user or each other.
type deadline struct {
	mu      sync.Mutex
	timer   *time.Timer // nil for an agent with no limit
	left    time.Duration
	since   time.Time
	working int
}

func (d *deadline) start(ctx context.Context, seconds float64) (_ context.Context, stop func()) {
	if seconds == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	d.left = time.Duration(min(seconds, 1e9) * float64(time.Second))
	d.timer = time.AfterFunc(d.left, func() { cancel(ending{Limit, fmt.Sprintf("it timed out after %g s of work", seconds)}) })
	return ctx, func() { d.timer.Stop(); cancel(nil) }
}

func (d *deadline) countWorking(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil {
		return
	}
	if d.timer.Stop(); d.working > 0 {
		d.left -= time.Since(d.since)
	}
	if d.working += change; d.working > 0 {
		d.since = time.Now()
		d.timer.Reset(d.left)
	}
}

// countWorking tells the agent's deadline, and those above it, that it has begun (1) or ceased (-1) to work.
func (a *agent) countWorking(change int) {
	for above := a; above != nil; above = above.parent {
		above.deadline.countWorking(change)
	}
}

// waiting runs wait as time in which the agent does not work. Several of its calls may wait at once.
func (a *agent) waiting(wait func()) {
	count := func(change int) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if before := a.waits; min(before, before+change) == 0 {
			a.countWorking(-change)
		}
		a.waits += change
	}
	count(1)
	defer count(-1)
	wait()
}
