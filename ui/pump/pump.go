// Package pump owns the window's goroutines: one brings events to the UI thread, and the others
// take slow work off it. Only Post may be called from another thread.
package pump

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"muster/core"
	"muster/ui/look"
)

// frameTime is the least time between two batches of events: each repaints the whole window.
const frameTime = 33 * time.Millisecond

// Hooks are called on the UI thread, but for ToUI, which must run a function there later.
type Hooks struct {
	ToUI func(func())
	// Apply gets each batch of events. An empty one is a clock tick.
	Apply func([]core.Event)
	// Report gets the error of each piece of work, and Refresh follows its outcome.
	Report  func(error)
	Refresh func()
}

// Work runs off the UI thread. The function that it returns, if any, then runs on it.
type Work func(context.Context) (then func(), err error)

// Pump is running until Stop.
type Pump struct {
	// Ticking asks for empty batches, which move clocks and spinners.
	Ticking atomic.Bool

	hooks   Hooks
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// posted is held while a posted function runs. Once Fyne has quit, it runs them on any goroutine.
	posted sync.Mutex
	// previous closes when the work last queued has finished.
	previous chan struct{}
}

// Start begins to deliver a mailbox's events.
func Start(mailbox *core.Mailbox, hooks Hooks) *Pump {
	p := &Pump{hooks: hooks, previous: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	close(p.previous)
	p.running.Go(func() {
		ticker := time.NewTicker(look.Frame)
		defer ticker.Stop()
		for p.ctx.Err() == nil {
			select {
			case <-mailbox.Ready():
			case <-ticker.C:
				if !p.Ticking.Load() {
					continue
				}
			case <-p.ctx.Done():
			}
			// Waiting for each batch lets a slow window get fewer, larger ones.
			applied := make(chan struct{})
			p.Post(func() { hooks.Apply(mailbox.Take()); close(applied) })
			select {
			case <-applied:
				time.Sleep(frameTime)
			case <-p.ctx.Done():
			}
		}
	})
	return p
}

// Post runs a function on the UI thread, unless the window has closed.
func (p *Pump) Post(f func()) {
	if p.ctx.Err() != nil {
		return
	}
	p.hooks.ToUI(func() {
		p.posted.Lock()
		defer p.posted.Unlock()
		if p.ctx.Err() == nil {
			f()
		}
	})
}

// After posts a function after a delay, unless the timer is stopped.
func (p *Pump) After(delay time.Duration, f func()) *time.Timer {
	return time.AfterFunc(delay, func() { p.Post(f) })
}

func (p *Pump) deliver(ctx context.Context, work Work) {
	then, err := work(ctx)
	if then == nil && err == nil {
		return
	}
	p.Post(func() {
		if ctx.Err() != nil {
			return
		}
		if p.hooks.Report(err); then != nil {
			then()
		}
		p.hooks.Refresh()
	})
}

// Queue runs work after all that was queued before it. It is for writes, and what must see them.
func (p *Pump) Queue(work func() (then func(), err error)) {
	previous, done := p.previous, make(chan struct{})
	p.previous = done
	p.running.Go(func() {
		defer close(done)
		<-previous
		p.deliver(p.ctx, func(context.Context) (func(), error) { return work() })
	})
}

// Go runs work beside all other, for what may wait on a network or a person. After cancel, its outcome is dropped.
func (p *Pump) Go(work Work) (cancel func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	p.running.Go(func() {
		p.deliver(ctx, work)
		p.Post(cancel)
	})
	return cancel
}

// Latest runs reads of which only the last one asked for matters.
type Latest struct {
	pump   *Pump
	cancel func()
	// Busy is true until the outcome has come, and Finished is when the last one did.
	Busy     bool
	Finished time.Time
}

// Latest returns one that has run nothing.
func (p *Pump) Latest() *Latest { return &Latest{pump: p, cancel: func() {}} }

// Run cancels the work before it.
func (l *Latest) Run(work Work) {
	l.cancel()
	l.Busy = true
	l.cancel = l.pump.Go(func(ctx context.Context) (func(), error) {
		then, err := work(ctx)
		return func() {
			if l.Busy, l.Finished = false, time.Now(); err == nil && then != nil {
				then()
			}
		}, err
	})
}

// Cancel drops the work that is running.
func (l *Latest) Cancel() { l.cancel(); l.Busy = false }

// Due reports whether so long has passed with nothing running.
func (l *Latest) Due(interval time.Duration) bool {
	return !l.Busy && time.Since(l.Finished) >= interval
}

// Cancel ends the posting, and all work that heeds its context.
func (p *Pump) Cancel() { p.cancel() }

// Stop cancels and then calls last, which has the window's state to itself. It waits for queued
// work, so that what that saves is not lost.
func (p *Pump) Stop(last func()) {
	p.cancel()
	p.posted.Lock()
	last()
	p.posted.Unlock()
	p.running.Wait()
}
