package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"muster/core/config"
	"muster/core/crash"
	"muster/core/llm"
	"muster/core/workflow"
)

// valuesShare of a step's window may be taken by reports and diffs in its prompt.
const valuesShare = 0.4

// pipeline is one run of a workflow.
type pipeline struct {
	turn     *turn
	sampling config.Sampling
	given    workflow.Values
	branch   workflow.Branch
	steps    map[string]*stepRun
	// earlier holds the reports of an unfinished run before this one, by job.
	earlier map[string]string
}

// stepRun's other fields may be read once done is closed.
type stepRun struct {
	done    chan struct{}
	output  any
	skipped bool
	err     error
}

// runWorkflow starts each step as soon as those that it mentions have ended.
func (t *turn) runWorkflow(ctx context.Context, w config.Workflow, input string, sampling config.Sampling) (string, error) {
	p := pipeline{turn: t, sampling: sampling, given: workflow.Values{config.InputValue: input}, steps: map[string]*stepRun{}}
	if err := p.prepare(ctx, w, input); err != nil {
		return "", causeOr(ctx, err)
	}
	var all sync.WaitGroup
	for _, step := range w.Steps {
		all.Go(func() { p.runStep(ctx, step) })
	}
	all.Wait()

	answer := ""
	for _, step := range w.Steps {
		switch run := p.steps[step.ID]; {
		case run.err != nil:
			err := causeOr(ctx, run.err)
			t.thread.add(t.root.id, llm.Message{Role: llm.User, Text: fmt.Sprintf("[The workflow %s ended early: %v]", w.Name, err)})
			return "", err
		case !run.skipped && workflow.Text(run.output) != "[]":
			answer = workflow.Text(run.output)
		}
	}
	answer = cmp.Or(answer, "No step of the workflow applied.")
	t.thread.add(t.root.id, llm.Message{Role: llm.Assistant, Text: answer})
	return answer, nil
}

func (p *pipeline) prepare(ctx context.Context, w config.Workflow, input string) error {
	needsBranch := false
	for _, step := range w.Steps {
		p.steps[step.ID] = &stepRun{done: make(chan struct{})}
		needsBranch = needsBranch || slices.ContainsFunc(step.References(), func(reference string) bool {
			return slices.Contains([]string{config.ChangedFilesValue, config.DiffValue, config.ItemDiffValue}, config.Root(reference))
		})
	}
	if needsBranch {
		base, err := p.given.Fill(w.Base, 0)
		if err == nil {
			p.branch, err = workflow.ReadBranch(ctx, p.turn.policy(), strings.TrimSpace(base))
		}
		if err != nil {
			return err
		}
	}
	return p.recall(w, input)
}

// recall finds the reports of the unfinished runs before this one.
func (p *pipeline) recall(w config.Workflow, input string) error {
	store := p.turn.engine.options.Store
	turns, err := store.Turns(p.turn.conversation.ID)
	if err != nil {
		return err
	}
	p.earlier = map[string]string{}
	for _, trace := range turns[1:] {
		same := trace.Workflow == w.Name && trace.Input == input
		// Other changes since then, an undo above all, may have made its reports untrue.
		if same && trace.Status == Done || !same && trace.Changed > 0 {
			break
		}
		if !same {
			continue
		}
		outline, err := store.Outline(trace.ID)
		if err != nil {
			return err
		}
		for node := range outline.Node(trace.ID).All() {
			if node.Job != "" && node.Status == Done {
				p.earlier[node.Job] = cmp.Or(p.earlier[node.Job], node.Report)
			}
		}
	}
	return nil
}

func (p *pipeline) runStep(ctx context.Context, step config.Step) {
	run, values := p.steps[step.ID], p.given
	defer close(run.done)
	for _, reference := range step.References() {
		if needed := p.steps[config.Root(reference)]; needed != nil {
			<-needed.done
			values, run.skipped, run.err = values.With(config.Root(reference), needed.output), run.skipped || needed.skipped, cmp.Or(run.err, needed.err)
		}
	}
	if run.err != nil { // it never starts, and has no span
		return
	}
	span := p.turn.root.child(Span{Kind: StepSpan, Name: step.ID})
	if run.skipped = run.skipped || !values.Meets(step); run.skipped {
		span.update(func(s *Span) { s.Title = "skipped" })
		span.end(nil)
		return
	}
	output, err := p.runJobs(ctx, step, span, values)
	if span.end(err); err != nil {
		run.err = fmt.Errorf("step %s: %w", step.ID, err)
	}
	run.output = output
}

// runJobs runs a step's one subagent, or one for each item. All of them finish even if one fails.
func (p *pipeline) runJobs(ctx context.Context, step config.Step, span *liveSpan, values workflow.Values) (_ any, err error) {
	defer crash.Survive("the step", &err)
	role, err := step.Role(p.turn.team)
	if err != nil {
		return nil, err
	}
	jobs, err := p.jobsOf(ctx, step, role, values)
	if err != nil {
		return nil, err
	}
	outputs, failures := make([]any, len(jobs)), make([]error, len(jobs))
	reused := 0
	var all sync.WaitGroup
	for i, job := range jobs {
		job.role, job.key = role, hashOf([]any{step.ID, job.title, job.prompt, role})
		take := func(report string, err error) {
			if outputs[i], failures[i] = report, err; err == nil && role.OutputSchema != nil {
				outputs[i], failures[i] = workflow.Decode(report)
			} else if step.ForEach != "" {
				outputs[i] = workflow.Report{Item: job.item, Text: report}
			}
		}
		if report := p.earlier[job.key]; report != "" {
			reused++
			take(report, nil)
		} else if _, run, err := p.turn.spawn(ctx, span, nil, p.sampling, job); err != nil {
			take("", err)
		} else {
			all.Go(func() { take(run()) })
		}
	}
	if reused > 0 {
		span.update(func(s *Span) { s.Title = fmt.Sprintf("%d of %d kept from the run before", reused, len(jobs)) })
	}
	all.Wait()
	if step.ForEach == "" {
		return outputs[0], failures[0]
	}
	return outputs, cmp.Or(failures...)
}

func (p *pipeline) jobsOf(ctx context.Context, step config.Step, role config.Agent, values workflow.Values) ([]job, error) {
	t := p.turn
	provider, name := t.settings.SplitModel(t.settings.SamplingOf(role, t.subagentSampling(p.sampling)).Model)
	model, err := retrying(ctx, func() (llm.Model, error) { return t.provider(provider).Describe(ctx, name) })
	if err != nil {
		return nil, err
	}
	budget := int64(valuesShare * float64(model.Window))
	branch := p.branch.SeenBy(t.policyOf(role))
	values = values.With(config.ChangedFilesValue, branch.Files()).With(config.DiffValue, branch.Diff())
	if step.ForEach == "" {
		prompt, err := values.Fill(step.Prompt, budget)
		return []job{{prompt: prompt, title: step.ID}}, err
	}
	list, err := values.Get(step.ForEach)
	items, isList := list.([]any)
	switch limit := t.settings.Subagents.MaxTotal; {
	case err != nil || !isList:
		return nil, cmp.Or(err, fmt.Errorf("%s is not a list", step.ForEach))
	case len(items)+len(p.steps)-1 > limit: // better said now than after all the work
		return nil, ending{Limit, fmt.Sprintf("%s has %d items, which with the other steps is more than the %d subagents of a turn. Raise subagents.max_total",
			step.ForEach, len(items), limit)}
	}
	jobs := make([]job, len(items))
	for i, item := range items {
		name := workflow.Text(item)
		jobs[i].item, jobs[i].title = headline(name), headline(step.ID+": "+name)
		if jobs[i].prompt, err = values.With(config.ItemValue, item).With(config.ItemDiffValue, branch.DiffOf(name)).Fill(step.Prompt, budget); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}
