package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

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

// sendTraces gives the collector what it is owed of one project. The window does so for all.
func sendTraces(streams Streams, db *store.Store, project string, to config.Export) {
	ctx, cancel := context.WithTimeout(context.Background(), exportPatience)
	defer cancel()
	err := export.Send(ctx, db, func(owedBy string) config.Export { return map[string]config.Export{project: to}[owedBy] })
	if err != nil {
		streams.say("The trace will be exported later: %v.", err)
	}
}
