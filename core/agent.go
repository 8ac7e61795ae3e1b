package core

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"muster/assets"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/core/schema"
	"muster/core/tools"
	"muster/core/tools/files"
)

const maxOutput = 16384

// builtInTools is a variable so that a test can add a faulty one.
var builtInTools = tools.BuiltIn

// agent is one run of a role.
type agent struct {
	turn *turn
	role config.Agent
	name string
	placement
	sampling config.Sampling
	span     *liveSpan
	thread   *thread
	inbox    *inbox
	deadline deadline

	provider, modelName string
	server              server
	seat                *llm.Seat
	workspace           tools.Workspace
	pathRules           [][]permit.PathRule

	// Set by connect.
	options llm.Options
	thinks  bool
	price   *config.Price
	tools   []tools.Tool
	schema  *schema.Schema
	prompt  Prompt

	// lastStep is the span of the latest generation, which notes to the model are filed under.
	lastStep string
	// lastSent is the size of that generation's request, in tokens.
	lastSent int64
	// successor is the agent that this one has handed the conversation to.
	successor *config.Agent
	// shortfall says why its report may not be the whole story.
	shortfall string
	// Its calls, files and subagents' reports are what it leaves if it does not finish.
	ran              []string
	mu               sync.Mutex
	changed, reports []string
	waits            int
}

// placement is what stands above an agent. It is empty for the one that talks to the user.
type placement struct {
	// parent is nil where no running agent waits for this one.
	parent *agent
	names  []string
	roles  []config.Agent
}

func (t *turn) newAgent(role config.Agent, place placement, sampling config.Sampling, span *liveSpan, history *thread) *agent {
	a := &agent{
		turn: t, role: role, name: role.Name, placement: place, sampling: t.settings.SamplingOf(role, sampling),
		span: span, thread: history, inbox: &inbox{under: span},
	}
	if a.mode() == config.Subagent {
		a.name = span.name()
	}
	a.provider, a.modelName = t.settings.SplitModel(a.sampling.Model)
	a.server = t.provider(a.provider)
	weights := ""
	if t.settings.Providers[a.provider].Protocol() == config.Ollama { // the others do not swap models in and out
		weights = a.modelName
	}
	a.seat = a.server.queue.Seat(t.conversation.ID, weights)
	a.workspace = tools.Workspace{Project: t.conversation.Project, Policy: a.policy, KeyVariables: t.settings.KeyVariables(), Seen: &tools.Seen{}}
	a.pathRules = t.policyOf(a.lineage()...).PathRules
	span.update(func(s *Span) { s.Provider, s.Model, s.MaxSteps = a.provider, a.modelName, role.StepLimit(a.mode()) })
	return a
}

func (a *agent) mode() config.AgentMode {
	if len(a.names) == 0 {
		return config.Primary
	}
	return config.Subagent
}

// chain names the agent after those that it works for, and lineage gives their roles.
func (a *agent) chain() []string         { return append(slices.Clip(a.names), a.name) }
func (a *agent) lineage() []config.Agent { return append(slices.Clip(a.roles), a.role) }

func (a *agent) policy() permit.Policy {
	policy := a.turn.policy()
	policy.PathRules = a.pathRules
	return policy
}

// meetModel learns what the model can do and what it costs.
func (a *agent) meetModel(ctx context.Context) error {
	model, err := retrying(ctx, func() (llm.Model, error) { return a.server.Describe(ctx, a.modelName) })
	if err != nil {
		return err
	}
	settings := a.turn.settings
	local := settings.Providers[a.provider].IsLocal() && !model.Remote
	// Only the server knows that a name which looks local stands for a cloud model.
	if !local && a.role.Untrusted && a.role.Model == a.sampling.Model {
		return fmt.Errorf("%s would send code off this machine to %s, and is not trusted. Save it under Agents, or run with --trust", a.role.File, a.role.Model)
	}
	a.options = llm.Options{Model: a.modelName, Temperature: a.sampling.Temperature, ToolsAsText: !model.Tools, Blind: !model.Sees}
	a.setWindow(model)
	a.workspace.Sees = model.Sees
	if a.thinks = model.Thinks; a.thinks { // any other model refuses the request
		a.options.Think = a.sampling.ThinkLevel()
	}
	if price, set := settings.PriceOf(a.provider, a.modelName); set {
		a.price = &price
	} else if local {
		a.price = onOwnHardware
	}
	return a.checkPrice()
}

// connect fixes what every request of this agent begins with.
func (a *agent) connect(ctx context.Context) error {
	err := a.meetModel(ctx)
	if err != nil {
		return err
	}
	a.tools = a.offeredTools()
	prompt := llm.Prompt{System: a.systemPrompt()}
	for _, tool := range a.tools {
		prompt.Tools = append(prompt.Tools, tool.Spec())
	}
	a.prompt = a.usePrompt(prompt)
	a.schema, err = schema.Compile(a.role.OutputSchema)
	return err
}

func (a *agent) offeredTools() []tools.Tool {
	offered := builtInTools()
	// Nesting is bounded by withholding the tool.
	if depth := max(len(a.names), len(a.roles)); depth < a.turn.settings.Subagents.MaxDepth {
		offered = append(offered, taskTool(a.turn.team))
	}
	offered = slices.DeleteFunc(append(offered, a.turn.mcpTools...), func(tool tools.Tool) bool { return !a.role.HasTool(tool.Name, a.mode()) })
	if handoff, has := a.handoff(); has {
		offered = append(offered, handoff)
	}
	return offered
}

func (a *agent) systemPrompt() string {
	prompt := a.role.Prompt
	if a.mode() == config.Subagent {
		prompt += "\n" + strings.TrimSpace(assets.SubagentRules)
	}
	prompt += fmt.Sprintf("\nProject folder: %s (%s). Paths are relative to it.", a.workspace.Project, runtime.GOOS)
	prompt += a.projectTexts()
	if a.role.OutputSchema != nil {
		prompt += "\nYour final reply must be only JSON that follows this schema: " + string(a.role.OutputSchema)
	}
	return prompt
}

// projectTexts are the project's instructions and its list of skills, as far as this agent may read them.
func (a *agent) projectTexts() (texts string) {
	const maxSkillTokens = 80
	policy, share := a.policy(), int64(a.options.Window/8)
	policy.Mode = permit.AskFirst // in no mode do secrets go into a prompt unasked
	readable := func(file config.ProjectText) bool {
		return file.Text != "" && policy.Decide(permit.Need{Kind: permit.Read, Path: file.Path}).Verdict == permit.Allow
	}
	if file := a.turn.team.Instructions; readable(file) {
		texts += fmt.Sprintf("\n\nThe project's %s:\n%s", filepath.Base(file.Path.Named), tools.Clip(file.Text, share))
	}
	skills := ""
	for _, skill := range a.turn.team.Skills {
		if readable(skill) && a.role.HasTool("read_file", a.mode()) {
			skills += fmt.Sprintf("\n- %s (%s)", tools.Head(skill.Text, maxSkillTokens), files.Display(a.workspace.Project, skill.Path.Named))
		}
	}
	if skills != "" {
		texts += "\n\nSkills. When one fits the task, read its file first:" + tools.Clip(skills, share)
	}
	return texts
}

func (a *agent) setWindow(model llm.Model) {
	limit := cmp.Or(a.turn.settings.Providers[a.provider].MaxOutput, min(cmp.Or(model.MaxOutput, maxOutput), maxOutput))
	a.options.Window, a.options.MaxOutput = model.Window, min(model.Window/2, limit)
}

// usePrompt files a prompt under its hash.
func (a *agent) usePrompt(prompt llm.Prompt) Prompt {
	filed := Prompt{ConversationID: a.turn.conversation.ID, TraceID: a.turn.root.id, ID: hashOf(prompt), Prompt: prompt}
	a.turn.engine.emit(filed)
	return filed
}
