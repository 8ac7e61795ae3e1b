package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"muster/core/config"
	"muster/core/permit"
	"muster/store"
	"muster/store/export"
	"muster/ui/format"
)

type costFlags struct {
	by, since, until, project string
	json, csv                 bool
}

func costsCommand(streams Streams) *cobra.Command {
	var f costFlags
	command := &cobra.Command{
		Use:   "costs",
		Short: "Show the tokens and dollars spent",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			query, err := f.query()
			if err != nil {
				return badUsage(err)
			}
			return withStore(func(_ config.Home, db *store.Store) error {
				report, err := db.Costs(query)
				switch {
				case err != nil:
					return err
				case f.json:
					return streams.printJSON(report.Costs)
				case f.csv:
					return export.Costs(streams.Out, report.Costs)
				}
				return printCosts(streams.Out, query.By, report)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.by, "by", "day", "group by day, model, agent, project or conversation")
	flags.StringVar(&f.since, "since", "", "the first `DAY`, as YYYY-MM-DD in your time zone")
	flags.StringVar(&f.until, "until", "", "the last `DAY`, which is included")
	flags.StringVar(&f.project, "project", "", "only the project in `DIR`")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	return command
}

func (f costFlags) query() (query store.CostQuery, err error) {
	query.By = strings.ToLower(f.by)
	if !slices.Contains(store.Groupings, query.By) {
		return query, fmt.Errorf("--by must be day, model, agent, project or conversation, not %q", f.by)
	}
	if f.json && f.csv {
		return query, errors.New("give either --json or --csv")
	}
	if query.Period, err = store.ParsePeriod(f.since, f.until); err != nil {
		return query, fmt.Errorf("--since and --until: %w", err)
	}
	if f.project != "" { // the folder may be gone, and its spend still counts
		here, _ := filepath.Abs(".") // an absolute path needs none
		path, err := permit.Resolve(here, f.project)
		query.Project = path.Real
		return query, err
	}
	return query, nil
}

func printCosts(out io.Writer, by string, report store.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\trequests\tinput\tcached\toutput\tmodel time\tcost\n", by)
	for _, cost := range append(report.Costs, store.Cost{Key: "total", Total: report.Total}) {
		u := cost.Total
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\t%s\n", format.OneLine(cost.Key+" "+cost.Title),
			u.Requests, u.Input+u.CacheWrite, u.Cached, u.Output, format.Duration(u.ModelTime), format.Cost(u.Usage))
	}
	return table.Flush()
}
