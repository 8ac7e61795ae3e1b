package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/workflow"
)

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
			return "", causeOr(ctx, run.err)
		case !run.skipped:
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
		base, err := p.given.Fill(w.Base)
		if err == nil {
			p.branch, err = workflow.ReadBranch(ctx, p.turn.policy(), strings.TrimSpace(base))
		}
		if err != nil {
			return err
		}
		p.given[config.ChangedFilesValue], p.given[config.DiffValue] = p.branch.Files(), p.branch.Diff()
	}
	record, err := p.turn.engine.options.Store.Record(p.turn.conversation.ID)
	if err != nil {
		return err
	}
	p.earlier = map[string]string{}
	// Anything in between, an undo above all, may have made those reports untrue.
	for _, trace := range slices.Backward(record.Traces[:len(record.Traces)-1]) {
		if trace.Status == Done || trace.Workflow != w.Name || trace.Input != input {
			break
		}
		for node := range trace.All() {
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
func (p *pipeline) runJobs(ctx context.Context, step config.Step, span *liveSpan, values workflow.Values) (any, error) {
	role, err := step.Role(p.turn.team)
	if err != nil {
		return nil, err
	}
	jobs, err := p.jobsOf(step, values)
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

func (p *pipeline) jobsOf(step config.Step, values workflow.Values) ([]job, error) {
	if step.ForEach == "" {
		prompt, err := values.Fill(step.Prompt)
		return []job{{prompt: prompt, title: step.ID}}, err
	}
	list, err := values.Get(step.ForEach)
	items, isList := list.([]any)
	switch limit := p.turn.settings.Subagents.MaxTotal; {
	case err != nil || !isList:
		return nil, cmp.Or(err, fmt.Errorf("%s is not a list", step.ForEach))
	case len(items) > limit:
		return nil, ending{Limit, fmt.Sprintf("%s has %d items, and a turn may start %d subagents. Raise subagents.max_total", step.ForEach, len(items), limit)}
	}
	jobs := make([]job, len(items))
	for i, item := range items {
		name := workflow.Text(item)
		jobs[i].title = headline(step.ID + ": " + name)
		if jobs[i].prompt, err = values.With(config.ItemValue, item).With(config.ItemDiffValue, p.branch.DiffOf(name)).Fill(step.Prompt); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}
