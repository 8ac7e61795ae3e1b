// Package agents is the screen that lists agents and workflows, and the editor of a definition.
package agents

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"muster/core/config"
	"muster/core/tools"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/transcript"
	"muster/ui/words"
)

// Actions are what the list offers.
type Actions struct {
	New         func()
	Edit        func(file string)
	Copy        func(config.Agent)
	Trust       func(config.Waiting)
	UseWorkflow func(name string)
}

// Items builds the list: first what needs attention, then the agents and the workflows.
func Items(team config.Team, actions Actions) (items []transcript.Item) {
	add := func(build func(*transcript.Page)) {
		items = append(items, transcript.Item{Key: fmt.Sprint(len(items)), Build: build})
	}
	for _, waiting := range team.Waiting {
		add(func(p *transcript.Page) {
			p.Space(12)
			p.Card(look.Amber, words.T("Waiting for your trust"), format.Path(waiting.File), []transcript.Link{{Label: words.T("Trust this content"), OnTap: func() { actions.Trust(waiting) }}}, func() {
				p.Note(words.F("This came with the project and is not used, because %s. If the file changes, you are asked again.", words.Message(waiting.Reason)))
				p.Space(6)
				p.Code(filepath.Base(waiting.File), strings.ToValidUTF8(string(waiting.Content), "\uFFFD"))
			})
		})
	}
	for _, problem := range team.Problems {
		add(func(p *transcript.Page) {
			p.Space(12)
			p.Card(look.Red, words.T("Problem"), format.Path(problem.File), editLink(problem.File, actions), func() {
				p.Text(transcript.Span{Text: format.Sentence(words.Message(problem.Text)), Style: look.Small})
			})
		})
	}
	add(func(p *transcript.Page) {
		p.Heading(words.T("Agents"), transcript.Link{Label: words.T("New agent"), OnTap: actions.New})
	})
	// The user's own come first: they are the ones that change.
	own := slices.SortedStableFunc(slices.Values(team.Agents), func(a, b config.Agent) int { return cmp.Compare(min(len(b.File), 1), min(len(a.File), 1)) })
	for _, agent := range own {
		add(func(p *transcript.Page) {
			links := append(editLink(agent.File, actions), transcript.Link{Label: words.T("Copy"), OnTap: func() { actions.Copy(agent) }})
			p.Card(look.Border, agent.Name, format.Join(modeName(agent.Mode), origin(agent.Source)), links, func() {
				p.Text(transcript.Span{Text: tools.Head(format.OneLine(words.Message(agent.Description)), 100), Style: look.Small})
				p.Note(abilities(agent))
			})
		})
	}
	add(func(p *transcript.Page) { p.Heading(words.T("Workflows")) })
	for _, workflow := range team.Workflows {
		if workflow.Err == nil {
			add(func(p *transcript.Page) { workflowCard(p, workflow, actions) })
		}
	}
	return items
}

func workflowCard(p *transcript.Page, workflow config.Workflow, actions Actions) {
	var steps []string
	for _, step := range workflow.Steps {
		steps = append(steps, step.ID+" ("+step.Agent+")")
	}
	links := append(editLink(workflow.File, actions), transcript.Link{Label: words.T("Use"), OnTap: func() { actions.UseWorkflow(workflow.Name) }})
	p.Card(look.Border, workflow.Name, origin(workflow.Source), links, func() {
		if workflow.Description != "" {
			p.Text(transcript.Span{Text: words.Message(workflow.Description), Style: look.Small})
		}
		p.Note(strings.Join(steps, ", "))
	})
}

func modeName(mode config.AgentMode) string {
	switch mode {
	case config.Primary:
		return words.T("primary")
	case config.Subagent:
		return words.T("subagent")
	default:
		return words.T("primary or subagent")
	}
}

func origin(source config.Source) string {
	return cmp.Or(format.Path(source.File), words.T("built in"))
}

func editLink(file string, actions Actions) []transcript.Link {
	if !filepath.IsAbs(file) {
		return nil
	}
	return []transcript.Link{{Label: words.T("Edit"), OnTap: func() { actions.Edit(file) }}}
}

func abilities(agent config.Agent) string {
	mode := config.Subagent
	if agent.Can(config.Primary) {
		mode = config.Primary
	}
	var names []string
	for _, tool := range append(tools.BuiltIn(), tools.Tool{Name: config.TaskTool}) {
		if agent.HasTool(tool.Name, mode) {
			names = append(names, tool.Name)
		}
	}
	text := format.Join(cmp.Or(strings.Join(names, ", "), words.T("no tools")), agent.Model)
	if len(agent.Handoffs) > 0 {
		text = format.Join(text, words.F("hands off to %s", strings.Join(agent.Handoffs, ", ")))
	}
	for _, pattern := range slices.Sorted(maps.Keys(agent.Permissions.Paths)) {
		text = format.Join(text, string(agent.Permissions.Paths[pattern])+" "+pattern)
	}
	return text
}
