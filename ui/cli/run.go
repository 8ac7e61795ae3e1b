package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/core"
	"muster/core/config"
	"muster/core/permit"
	"muster/store"
	"muster/ui/format"
)

type runFlags struct {
	set                                                    *pflag.FlagSet
	project, model, agent, approve, conversation, workflow string
	trust, json                                            bool
	maxCost                                                float64
	limits                                                 config.Limits
}

func runCommand(streams Streams) *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Run one turn without a window. The answer goes to stdout, progress to stderr",
		Args:  cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			prompt := strings.Join(args, " ")
			if f.workflow != "" {
				prompt = "/workflow " + f.workflow + " " + prompt
			}
			if prompt = strings.TrimRight(prompt, " \t\n"); prompt == "" && f.conversation == "" {
				return badUsage(errors.New(`there is no prompt. Try: muster run "What does this project do?"`))
			}
			return withStore(func(home config.Home, db *store.Store) error {
				turn, err := f.turn(streams, home, db)
				if turn.Prompt = prompt; err == nil {
					err = turn.Check()
				}
				if err != nil {
					return badUsage(err)
				}
				engine := core.New(core.Options{Store: db, Home: home, Unattended: !streams.interactive()})
				defer engine.Close()
				result, err := follow(streams, engine, turn)
				if err != nil {
					return err
				}
				if turn.Settings.Export.URL != "" {
					defer sendTraces(streams, db, turn, result.TraceID, f.trust)
				}
				return report(streams, result, f.json)
			})
		},
	}
	f.set = command.Flags()
	f.set.StringVar(&f.project, "project", "", "the project `DIR` (default: the current folder)")
	f.set.StringVar(&f.model, "model", "", "the `MODEL`, or provider/model")
	f.set.StringVar(&f.agent, "agent", "", "the `NAME` of the agent that answers")
	f.set.StringVar(&f.workflow, "workflow", "", "run the workflow of this `NAME`, with the prompt as its input")
	f.set.StringVar(&f.approve, "approve", "", "the approval `MODE`: read-only, ask, auto or all")
	f.set.StringVar(&f.conversation, "continue", "", "go on in the conversation with this `ID`; with no prompt, take up its last turn again")
	f.set.BoolVar(&f.trust, "trust", false, "use the project's own settings, agents, workflows and MCP servers, whatever they change")
	f.set.Int64Var(&f.limits.Requests, "max-requests", 0, "start at most `N` requests, over all agents (0: no limit)")
	f.set.Int64Var(&f.limits.TotalTokens, "max-tokens", 0, "start no request after `N` tokens (0: no limit)")
	f.set.Float64Var(&f.maxCost, "max-cost", 0, "start no request after this many `USD` (0: no limit)")
	f.set.BoolVar(&f.json, "json", false, "print the result as JSON")
	return command
}

// turn applies the flags over the conversation's own choices, and those over the settings.
func (f runFlags) turn(streams Streams, home config.Home, db *store.Store) (turn core.Turn, err error) {
	earlier := core.Conversation{ID: core.NewID()}
	if f.set.Changed("continue") {
		if earlier, err = db.Conversation(f.conversation); err != nil {
			return turn, fmt.Errorf("%w. Give the conversation_id that --json printed", err)
		}
	}
	turn = core.Turn{ConversationID: earlier.ID, Agent: cmp.Or(f.agent, earlier.Agent, config.DefaultAgent)}
	if turn.Project, err = config.ResolveProject(cmp.Or(f.project, earlier.Project, ".")); err != nil {
		return turn, err
	}
	if earlier.Project != "" && earlier.Project != turn.Project {
		return turn, fmt.Errorf("that conversation belongs to %s. Leave out --project", earlier.Project)
	}
	turn.Settings, turn.Team, err = config.LoadProject(home, turn.Project, func(file string, content []byte) bool {
		return f.trust || db.IsTrusted(file, content)
	})
	if err != nil {
		return turn, err
	}
	for _, problem := range turn.Team.Problems {
		streams.say("%s", problem)
	}
	for _, waiting := range turn.Team.Waiting {
		streams.say("%s is not used without --trust: %s.", waiting.File, waiting.Reason)
	}
	for i, agent := range turn.Team.Agents {
		if f.model != "" && strings.EqualFold(agent.Name, turn.Agent) {
			turn.Team.Agents[i].Model = ""
		}
	}
	turn.Settings.Model = cmp.Or(f.model, earlier.Model, turn.Settings.Model)
	return turn, f.override(&turn.Settings)
}

func (f runFlags) override(settings *config.Settings) (err error) {
	if f.limits.Requests < 0 || f.limits.TotalTokens < 0 || !(f.maxCost >= 0) {
		return errors.New("--max-requests, --max-tokens and --max-cost must not be negative")
	}
	if f.set.Changed("max-requests") {
		settings.Limits.Requests = f.limits.Requests
	}
	if f.set.Changed("max-tokens") {
		settings.Limits.TotalTokens = f.limits.TotalTokens
	}
	if f.set.Changed("max-cost") {
		settings.Limits.CostUSD = &f.maxCost
	}
	if f.set.Changed("approve") {
		settings.Approve, err = permit.ParseMode(f.approve)
	}
	return err
}

func report(streams Streams, result core.Result, asJSON bool) (err error) {
	if asJSON {
		err = streams.printJSON(result)
	} else if result.Answer != "" {
		if isTerminal(streams.Out) { // a pipe gets it exactly
			result.Answer = format.Visible(result.Answer)
		}
		_, err = fmt.Fprintln(streams.Out, result.Answer)
	}
	if result.Status != core.Done {
		return errors.New(result.Problem)
	}
	return err
}
