package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/tools"
)

const (
	// maxReportTokens keeps a report from undoing the point of a separate context.
	maxReportTokens = 3000
	// maxDescriptionTokens keeps definitions with pages of examples out of every request.
	maxDescriptionTokens = 60
)

// describeAgents lists agents for a tool's description.
func describeAgents(agents []config.Agent) (list string) {
	for _, agent := range agents {
		list += "\n" + agent.Name + ": " + tools.Head(strings.Join(strings.Fields(agent.Description), " "), maxDescriptionTokens)
	}
	return list
}

// taskTool has no Prepare, because starting an agent is the engine's own work: see [call.delegate].
func taskTool(team config.Team) tools.Tool {
	return tools.Tool{
		Name: config.TaskTool, Concurrent: true,
		Description: "Give a task to a subagent, which sees only your prompt and returns a report. Types:" + describeAgents(team.Of(config.Subagent)),
		Params: []tools.Param{
			{Name: "subagent_type", Type: tools.String, Aliases: []string{"agent", "agent_type", "subagent", "type"}},
			{Name: "prompt", Type: tools.String, Aliases: []string{"task", "instructions", "message"}},
			{Name: "description", Type: tools.String, Optional: true, Description: "3-6 words", Aliases: []string{"title"}},
		},
	}
}

// delegate sets up a subagent. It runs in call order, so children are numbered and queued that way.
func (c *call) delegate(ctx context.Context, args tools.Args) (tools.Action, error) {
	parent, prompt := c.agent, args.String("prompt")
	role, err := parent.turn.team.Find(config.Subagent, args.String("subagent_type"))
	if err != nil {
		return tools.Action{}, err
	}
	if strings.TrimSpace(prompt) == "" {
		return tools.Action{}, errors.New("prompt is empty. Say what the subagent should do")
	}
	title := cmp.Or(headline(args.String("description")), headline(prompt))
	child, run, err := parent.turn.spawn(ctx, c.span, parent, parent.sampling, job{role: role, prompt: prompt, title: title})
	if err != nil {
		return tools.Action{}, fmt.Errorf("%w. Do the rest yourself", err)
	}
	parent.seat.Leave() // a waiting parent must not hold the slot that its children need
	return tools.Action{Title: title, Run: func(context.Context, tools.Gate) (string, error) {
		var report string
		var err error
		parent.waiting(func() { report, err = run() })
		if report = child.handOver(report, err); err == nil {
			parent.mu.Lock()
			defer parent.mu.Unlock()
			parent.reports = append(parent.reports, child.name+": "+report)
		}
		return report, err
	}}, nil
}

// job is the work for one subagent.
type job struct {
	role          config.Agent
	prompt, title string
	// key identifies a workflow's job from one run to the next, and item is that of its for_each.
	key, item string
}

// spawn opens a subagent's span and puts it in line. The caller must call run, which ends the span.
// parent is nil for a workflow's step.
func (t *turn) spawn(ctx context.Context, under *liveSpan, parent *agent, inherited config.Sampling, j job) (child *agent, run func() (string, error), err error) {
	number, err := t.countSubagent()
	if err != nil {
		return nil, nil, err
	}
	place := placement{parent: parent, names: []string{under.name()}}
	if parent != nil {
		place.names, place.roles = parent.chain(), parent.lineage()
	}
	span := under.child(Span{Kind: AgentSpan, Name: fmt.Sprintf("%s#%d", j.role.Name, number), Agent: j.role.Name, Detail: Detail{Title: j.title, Job: j.key}})
	history := t.newThread(span.id)
	history.assign(span.id, j.prompt)
	child, run = t.startSubagent(ctx, span, j.role, place, inherited, history)
	return child, run, nil
}

func (t *turn) startSubagent(ctx context.Context, span *liveSpan, role config.Agent, place placement, inherited config.Sampling, history *thread) (*agent, func() (string, error)) {
	child := t.newAgent(role, place, t.subagentSampling(inherited), span, history)
	var above []string
	for _, role := range place.roles {
		above = append(above, role.Name)
	}
	span.update(func(s *Span) { s.Phase, s.Thread, s.Above = Queued, history.id, strings.Join(above, "/") })
	child.seat.Join()
	ctx, release := t.engine.control(ctx, span.id, child.inbox)
	return child, func() (string, error) {
		defer release()
		report, err := child.run(ctx)
		child.inbox.close(history)
		span.update(func(s *Span) {
			s.Problem = child.shortfall
			if s.finish(err); s.Job != "" {
				s.Report = report
			}
		})
		if err != nil {
			err = fmt.Errorf("%s did not finish: %w", child.name, err)
		}
		return report, err
	}
}

func (t *turn) subagentSampling(inherited config.Sampling) config.Sampling {
	sampling := t.settings.Subagents.Sampling
	sampling.Model, sampling.Think = cmp.Or(sampling.Model, inherited.Model), cmp.Or(sampling.Think, inherited.Think)
	return sampling
}

// countSubagent returns the next subagent's number, or the limit that forbids it.
func (t *turn) countSubagent() (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if limit := t.settings.Subagents.MaxTotal; t.subagents >= limit {
		return 0, ending{Limit, fmt.Sprintf("this turn has used all its %d subagents", limit)}
	}
	t.subagents++
	return t.subagentsBefore + t.subagents, nil
}

func (a *agent) reportBudget() int64 {
	if a.parent == nil {
		return maxReportTokens
	}
	return min(a.parent.workspace.Budget, maxReportTokens)
}

// handOver is all that others learn of a subagent's work: its report, or what there is without one.
func (a *agent) handOver(report string, err error) string {
	budget := a.reportBudget()
	if err != nil {
		report = cmp.Or(report, a.thread.lastWords())
	}
	if bounded := tools.Head(report, budget); bounded != report {
		report = fmt.Sprintf("%s\n[The report is cut off here; %d more bytes are in the trace.]", bounded, len(report)-len(bounded))
	}
	if err == nil && a.shortfall != "" && a.schema == nil {
		return report + "\n[This may be incomplete: " + a.shortfall + ".]"
	} else if err == nil {
		return report
	}
	var partial []string
	for _, part := range [][2]string{
		{"It had written: ", report},
		{"Its subagents had reported: ", tools.Head(strings.Join(a.reports, "\n"), budget/2)},
		{"It had run: ", tools.Head(strings.Join(a.ran, "; "), budget/4)},
		{"Files it changed: ", tools.Head(strings.Join(a.changed, ", "), budget/4)},
	} {
		if part[1] != "" {
			partial = append(partial, part[0]+part[1])
		}
	}
	return strings.Join(partial, "\n")
}

// resumeSubagent has an earlier subagent go on, in its own context, with or without a new message.
// The conversation's agent is told what came of it.
func (t *turn) resumeSubagent(ctx context.Context, earlier Span, prompt string, inherited config.Sampling) (string, error) {
	role, err := t.team.Find(config.Subagent, earlier.Agent)
	if err != nil {
		return "", err
	}
	stored, err := t.engine.options.Store.History(earlier.ConversationID, earlier.Thread)
	if err != nil {
		return "", err
	}
	place := placement{names: []string{"you"}}
	for name := range strings.SplitSeq(earlier.Above, "/") { // their path rules still hold
		if above, err := t.team.Find(config.Any, name); err == nil {
			place.roles = append(place.roles, above)
		}
	}
	span := t.root.child(Span{Kind: AgentSpan, Name: earlier.Name, Agent: role.Name, Detail: Detail{Title: cmp.Or(headline(prompt), earlier.Title)}})
	history := t.newThread(earlier.Thread)
	if history.resume(stored, span.id); prompt != "" {
		history.assign(span.id, prompt)
	}
	child, run := t.startSubagent(ctx, span, role, place, inherited, history)
	report, err := run()
	outcome := describeResult(child.handOver(report, err), err)
	t.thread.add(t.root.id, llm.Message{Role: llm.User, Text: fmt.Sprintf("[I had %s go on with: %s. It reports:]\n%s", earlier.Name, cmp.Or(headline(prompt), "its task"), outcome)})
	return report, err
}
