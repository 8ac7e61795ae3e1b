package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"muster/core/config"
	"muster/core/tools"
)

const (
	taskName = "task"
	// maxReportTokens keeps a report from undoing the point of a separate context.
	maxReportTokens = 3000
)

// taskTool has no Prepare, because starting an agent is the engine's own work: see [call.delegate].
func taskTool() tools.Tool {
	description := "Give a task to a subagent, which sees only your prompt and returns a report. Types:"
	for _, role := range config.Agents(config.Subagent) {
		description += "\n" + role.Name + ": " + role.Description
	}
	return tools.Tool{
		Name: taskName, Description: description, Concurrent: true,
		Params: []tools.Param{
			{Name: "subagent_type", Type: tools.String, Aliases: []string{"agent", "agent_type", "subagent", "type"}},
			{Name: "prompt", Type: tools.String, Aliases: []string{"task", "instructions", "message"}},
			{Name: "description", Type: tools.String, Optional: true, Description: "3-6 words", Aliases: []string{"title"}},
		},
	}
}

// delegate sets up a subagent. It runs in call order, so children are numbered and queued that way.
func (c *call) delegate(ctx context.Context, args tools.Args) (tools.Action, error) {
	parent, t := c.agent, c.agent.turn
	role, err := config.FindAgent(config.Subagent, args.String("subagent_type"))
	if err != nil {
		return tools.Action{}, err
	}
	prompt := args.String("prompt")
	if strings.TrimSpace(prompt) == "" {
		return tools.Action{}, errors.New("prompt is empty. Say what the subagent should do")
	}
	number, err := t.countSubagent()
	if err != nil {
		return tools.Action{}, err
	}
	name := fmt.Sprintf("%s#%d", role.Name, number)
	title := cmp.Or(headline(args.String("description")), headline(prompt))
	span := c.span.child(Span{Kind: AgentSpan, Name: name, Agent: role.Name, Detail: Detail{Title: title, Phase: Queued}})
	history := t.newThread(span.id)
	history.assign(span.id, prompt)

	sampling := t.settings.Subagents.Sampling
	sampling.Model = cmp.Or(sampling.Model, parent.sampling.Model)
	sampling.Think = cmp.Or(sampling.Think, parent.sampling.Think)
	child := t.newAgent(role, name, sampling, span, history)
	child.parent = parent
	child.seat.Join()
	parent.seat.Leave() // a waiting parent must not hold the slot that its children need
	ctx, release := t.engine.stoppable(ctx, span.id)
	return tools.Action{Title: title, Run: func(context.Context, tools.Gate) (string, error) {
		defer release()
		report, err := child.run(ctx)
		span.end(err)
		return child.handOver(report, err)
	}}, nil
}

// countSubagent returns the next subagent's number, or the limit that forbids it.
func (t *turn) countSubagent() (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if limit := t.settings.Subagents.MaxTotal; t.subagents >= limit {
		return 0, ending{Limit, fmt.Sprintf("this turn has used all its %d subagents. Do the rest yourself", limit)}
	}
	t.subagents++
	return t.subagentsBefore + t.subagents, nil
}

// handOver is all that the parent learns of a subagent's work.
func (a *agent) handOver(report string, err error) (string, error) {
	if bounded := tools.Head(report, min(a.parent.workspace.Budget, maxReportTokens)); bounded != report {
		report = fmt.Sprintf("%s\n[The report is cut off here; %d more bytes are in the trace.]", bounded, len(report)-len(bounded))
	}
	if err == nil {
		return report, nil
	}
	if report != "" {
		report = "It had written: " + report
	}
	if len(a.changed) > 0 {
		report += "\nFiles it changed: " + tools.Head(strings.Join(a.changed, ", "), maxReportTokens/4)
	}
	return strings.TrimSpace(report), fmt.Errorf("%s did not finish: %w", a.name, err)
}
