package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"muster/core"
	"muster/core/config"
	"muster/core/tools"
	"muster/store"
	"muster/store/export"
	"muster/ui/format"
)

func traceCommand(streams Streams) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "trace [ID]",
		Short: "Show the tree under a span; by default the latest trace",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withStore(func(_ config.Home, db *store.Store) error {
				span, err := spanOr(db, args, db.LatestTrace)
				if errors.Is(err, store.ErrNotFound) && len(args) == 0 {
					return errors.New("there is no trace yet. Start a turn in the window or with muster run")
				} else if err != nil {
					return err
				}
				record, err := db.Outline(span.ID)
				if err != nil {
					return err
				}
				if asJSON {
					return streams.printJSON(export.Tree(record.Node(span.ID), false))
				}
				table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
				printTree(table, record.Node(span.ID), 0)
				return table.Flush()
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the tree as JSON")
	return command
}

// spanOr returns the span that the command line names, or the default if it names none.
func spanOr(db *store.Store, args []string, byDefault func() (core.Span, error)) (core.Span, error) {
	if len(args) == 0 {
		return byDefault()
	}
	return db.Span(args[0])
}

func printTree(out io.Writer, node *core.Node, depth int) {
	const labelTokens = 14
	label := tools.Head(format.Label(node.Span)+" "+format.OneLine(node.Title), labelTokens)
	tokens, cost := "", ""
	if node.Total.Requests > 0 {
		tokens, cost = format.Tokens(node.Total), format.Cost(node.Total)
	}
	fmt.Fprintf(out, "%s%s\t%s\t%s\t%s\t%s\t%s\n", strings.Repeat("  ", depth), label, node.Status, format.Duration(node.Duration()), tokens, cost, node.ID)
	for _, child := range node.Children {
		printTree(out, child, depth+1)
	}
}
