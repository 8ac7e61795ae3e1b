package ui

import (
	"context"
	"time"

	"muster/core/config"
	"muster/store"
	"muster/store/export"
)

const (
	// firstUpkeep leaves the start to what the user is waiting for.
	firstUpkeep    = 2 * time.Second
	upkeepInterval = time.Minute
)

// upkeep is the work that no turn waits for: the search index, and the collector.
type upkeep struct {
	indexing, exporting chore
	exportProblem       error
}

// chore never runs twice at once. Asked for meanwhile, it runs again afterwards.
type chore struct{ busy, again bool }

func (w *Window) do(c *chore, work func(context.Context) error, done func(error)) {
	if c.again = c.busy; c.busy {
		return
	}
	c.busy = true
	w.pump.Go(func(ctx context.Context) (func(), error) {
		err := work(ctx)
		return func() {
			if done(err); c.again {
				defer w.do(c, work, done)
			}
			c.busy = false
		}, nil
	})
}

func (w *Window) scheduleUpkeep(delay time.Duration) {
	w.pump.After(delay, func() {
		w.keepUp()
		w.scheduleUpkeep(upkeepInterval)
	})
}

func (w *Window) keepUp() {
	w.do(&w.indexing, w.db.Index, w.report)
	w.do(&w.exporting, func(ctx context.Context) error {
		byProject := map[string]config.Export{}
		return export.Send(ctx, w.db, func(owed store.Owed) config.Export {
			if _, known := byProject[owed.Project]; !known {
				byProject[owed.Project] = w.readSetup(owed.Project).settings.Export
			}
			return byProject[owed.Project]
		})
	}, func(err error) { w.exportProblem = err })
}
