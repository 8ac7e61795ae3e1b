package ui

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

// pump owns the window's goroutines: one brings events to the UI thread, and the others take
// slow work off it.
type pump struct {
	ctx     context.Context
	cancel  context.CancelFunc
	toUI    func(func())
	running sync.WaitGroup
	// posted is held while a posted function runs. Once Fyne has quit, it runs them on any goroutine.
	posted sync.Mutex
	// ticking asks for empty batches, which move clocks and spinners.
	ticking atomic.Bool
	// previous closes when the work last queued has finished. It belongs to the UI thread.
	previous chan struct{}
}

func startPump(mailbox *core.Mailbox, toUI func(func()), apply func([]core.Event)) *pump {
	p := &pump{toUI: toUI, previous: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	close(p.previous)
	p.running.Go(func() {
		ticker := time.NewTicker(look.Frame)
		defer ticker.Stop()
		for p.ctx.Err() == nil {
			select {
			case <-mailbox.Ready():
			case <-ticker.C:
				if !p.ticking.Load() {
					continue
				}
			case <-p.ctx.Done():
			}
			// Waiting for each batch lets a slow window get fewer, larger ones.
			applied := make(chan struct{})
			p.post(func() { apply(mailbox.Take()); close(applied) })
			select {
			case <-applied:
				time.Sleep(frameTime)
			case <-p.ctx.Done():
			}
		}
	})
	return p
}

// post runs a function on the UI thread, unless the window has closed.
func (p *pump) post(f func()) {
	if p.ctx.Err() != nil {
		return
	}
	p.toUI(func() {
		p.posted.Lock()
		defer p.posted.Unlock()
		if p.ctx.Err() == nil {
			f()
		}
	})
}

// queue runs work after all that was queued before it.
func (p *pump) queue(work func()) {
	previous, done := p.previous, make(chan struct{})
	p.previous = done
	p.running.Go(func() {
		defer close(done)
		<-previous
		work()
	})
}

// stop ends the posting and then calls last, which has the window's state to itself. It waits for
// queued work, so that what that saves is not lost.
func (p *pump) stop(last func()) {
	p.cancel()
	p.posted.Lock()
	last()
	p.posted.Unlock()
	p.running.Wait()
}
