package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"muster/core"
	"muster/core/config"
	"muster/core/tools"
	"muster/store"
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
				record, err := db.Record(span.ConversationID)
				if err != nil {
					return err
				}
				if asJSON {
					return streams.printJSON(toJSON(record.Node(span.ID)))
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

type spanJSON struct {
	ID         string      `json:"id"`
	Kind       core.Kind   `json:"kind"`
	Name       string      `json:"name"`
	Title      string      `json:"title,omitempty"`
	Model      string      `json:"model,omitempty"`
	Status     core.Status `json:"status"`
	Problem    string      `json:"problem,omitempty"`
	Recovered  bool        `json:"recovered,omitempty"`
	StartedAt  time.Time   `json:"started_at"`
	DurationMS int64       `json:"duration_ms"`
	Total      core.Usage  `json:"total"`
	Children   []spanJSON  `json:"children"`
}

func toJSON(node *core.Node) spanJSON {
	span := spanJSON{
		ID: node.ID, Kind: node.Kind, Name: node.Name, Title: node.Title, Model: node.Model, Status: node.Status, Problem: node.Problem,
		Recovered: node.Recovered, StartedAt: node.Started.UTC(), DurationMS: node.Duration().Milliseconds(), Total: node.Total, Children: []spanJSON{},
	}
	for _, child := range node.Children {
		span.Children = append(span.Children, toJSON(child))
	}
	return span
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
