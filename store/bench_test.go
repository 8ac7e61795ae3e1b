package store_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"muster/core/check"
	"muster/store"
	"muster/store/storetest"
)

var history = flag.String("history", "", "keep the generated history in this `folder`, and reuse it")

// BenchmarkHistory times what the screens ask of 10,000 conversations with 1,000,000 spans.
func BenchmarkHistory(b *testing.B) {
	path := filepath.Join(cmp.Or(*history, b.TempDir()), "muster.db")
	_, missing := os.Stat(path)
	db, err := store.Open(path)
	check.OK(b, err)
	b.Cleanup(func() { check.OK(b, db.Close()) })
	if missing != nil {
		author := storetest.Year(b, db, 10_000)
		author.Turn(author.Conversation("/code/project-0"), "A long one: xylophone", "Done.", 50, 48)
		started := time.Now()
		check.OK(b, db.Flush())
		check.OK(b, db.Index(b.Context()))
		b.Logf("%d spans, indexed in %s", author.Spans, time.Since(started))
	}
	run := func(name string, work func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check.OK(b, work())
			}
		})
	}
	for name, q := range map[string]store.TraceQuery{
		"first page": {}, "by cost": {Order: store.ByCost}, "filtered": {Agent: "reviewer", Model: "work/big-model", Project: "/code/project-3", Order: store.ByTokens},
		"search common": {Text: "the"}, "search common by cost": {Text: "total", Order: store.ByCost}, "search words": {Text: "refund coupon handler"},
		"search rare": {Text: "xylophone"}, "search absent": {Text: "nowhere"}, "search Chinese": {Text: "渲染"}, "search a letter": {Text: "q"},
	} {
		q.Limit = 50
		run(name, func() error { _, err := db.Traces(b.Context(), q); return err })
	}
	for _, by := range store.Groupings[1:] {
		run("costs of 30 days by "+by, func() error {
			_, err := db.Costs(store.CostQuery{By: by, Period: store.DaysFrom(time.Now(), -29, 30)})
			return err
		})
		run("costs of all time by "+by, func() error { _, err := db.Costs(store.CostQuery{By: by}); return err })
	}
	run("facets", func() error { _, err := db.Facets(); return err })
	long, err := db.LatestTrace()
	check.OK(b, err)
	run("open 5,000 spans", func() error { _, err := db.Outline(long.ID); return err })
	for name, path := range map[string]string{"start": path, "start empty": filepath.Join(b.TempDir(), "muster.db")} {
		check.OK(b, start(b, path)) // the first makes the file
		run(name, func() error { return start(b, path) })
	}
}

// start asks what the window asks when it opens.
func start(b *testing.B, path string) error {
	db, err := store.Open(path)
	check.OK(b, err)
	_, err = db.RecentProjects(1)
	check.OK(b, err)
	_, err = db.Conversations(b.Context(), "/code/project-0", "", 200)
	check.OK(b, err)
	return db.Close()
}
