package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"muster/core"
	"muster/core/config"
	"muster/store"
	"muster/store/export"
)

func exportCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "export ID",
		Short: "Print a conversation as Markdown, or the tree under a span as JSON with all its content",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withStore(func(_ config.Home, db *store.Store) error {
				record, err := db.Record(args[0])
				if err == nil {
					return export.Conversation(streams.Out, record)
				}
				if errors.Is(err, store.ErrNotFound) {
					err = export.Trace(streams.Out, db, args[0])
				}
				if errors.Is(err, store.ErrNotFound) {
					return fmt.Errorf("a conversation or span %q was %w", args[0], store.ErrNotFound)
				}
				return err
			})
		},
	}
}

// exportPatience is the longest that a collector holds up a headless run, after its answer.
const exportPatience = 3 * time.Second

// sendTraces gives a turn's collector what its project owes. One that only --trust allows gets just that turn.
func sendTraces(streams Streams, db *store.Store, turn core.Turn, traceID string, trusting bool) {
	ctx, cancel := context.WithTimeout(context.Background(), exportPatience)
	defer cancel()
	err := export.Send(ctx, db, func(owed store.Owed) (to config.Export) {
		if owed.TraceID == traceID || owed.Project == turn.Project && !trusting {
			to = turn.Settings.Export
		}
		return to
	})
	if err != nil {
		streams.say("Not exported: %v.", err)
	}
}
