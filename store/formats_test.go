package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/store"
)

// The window wrote format-1.db: a turn with three subagents and an edit, an image, a replay, a retry, a compaction,
// and a fork whose turn was killed. It must never be written again, and these values must never change.
func TestTheFirstFormatOpensWhole(t *testing.T) {
	content, err := os.ReadFile("testdata/format-1.db")
	check.OK(t, err)
	dir := check.Dir(t)
	check.Write(t, dir, "muster.db", string(content))
	db, err := store.Open(filepath.Join(dir, "muster.db"))
	check.OK(t, err)
	defer func() { check.OK(t, db.Close()) }()

	chats, err := db.Conversations(t.Context(), "/srv/shop-api", "", 10)
	check.OK(t, err)
	fork, first := chats[0], chats[1]
	check.Equal(t, "the fork", inventory(t, db, fork.ID), "2 turns and 0 aside, the last interrupted; 33 spans; 2708 bytes written, 8076 sent; 1 images sent")
	check.Equal(t, "the first chat", inventory(t, db, first.ID), "4 turns and 2 aside, the last done; 34 spans; 3118 bytes written, 11384 sent; 4 images sent")

	report, err := db.Costs(store.CostQuery{By: "model"})
	check.OK(t, err)
	check.Equal(t, "spend", fmt.Sprint(report.Total.Cost, report.Total.Requests, report.Total.Sum(), len(report.Costs)), "20102000 17 13831 2")
	found, err := db.Traces(t.Context(), store.TraceQuery{Text: "渲染 coupon", Limit: 10})
	check.OK(t, err)
	check.Equal(t, "found", found[0].Title, "Totals are one cent off when a coupon applies")
	changes, err := db.Changes(found[0].ID)
	check.OK(t, err)
	check.Contains(t, changes[0].Agent+string(changes[0].Before.Content)+string(changes[0].After.Content), "general#2", "return Round(sum)", "return  Round(sum)")
	grants, err := db.Grants(first.Project, first.ID)
	check.OK(t, err)
	draft, err := db.Recall(store.DraftKey(fork.ID))
	check.OK(t, err)
	check.Equal(t, "the grant and the draft", grants[0].String()+", "+draft, "edits in the project, An unsent draft")

	id := core.NewID()
	history, err := db.Begin(first, core.Span{ID: id, TraceID: id, ConversationID: first.ID, Kind: core.TraceSpan, Status: core.Running, Started: first.Updated})
	check.OK(t, err)
	check.Equal(t, "what the next turn starts from", fmt.Sprint(len(history.Messages), history.Kept.Ranges, history.Subagents), "13 [[0 1] [6 7] [10 11] [7 8]] 3")
}

// inventory counts all that a conversation holds, and all that its requests were sent.
func inventory(t *testing.T, db *store.Store, id string) string {
	record, err := db.Record(id)
	check.OK(t, err)
	var spans, text, sent, images int
	for _, trace := range slices.Concat(record.Traces, record.Aside) {
		for node := range trace.All() {
			spans++
			for _, message := range node.Messages {
				text += len(message.Text + message.Thinking)
			}
			if node.Request != nil {
				request, err := db.Request(node.Span)
				check.OK(t, err)
				sent += len(request.System)
				for _, message := range request.Messages {
					sent, images = sent+len(message.Text), images+len(message.Images)
				}
			}
		}
	}
	return fmt.Sprintf("%d turns and %d aside, the last %s; %d spans; %d bytes written, %d sent; %d images sent",
		len(record.Traces), len(record.Aside), record.Last().Status, spans, text, sent, images)
}
