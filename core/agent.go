package core

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"muster/assets"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/tools"
)

const (
	maxBadReplies = 2
	maxOutput     = 16384

	badCallNote = "Your reply was empty, or its tool call was malformed. Answer in text, or call one of these with valid JSON arguments: "
	cutOffNote  = "Your reply was cut off at the length limit, and nothing ran. Think less, and write large files in several smaller edits."
	loopNote    = "You are repeating the same calls and getting the same results. Do something different, or answer with what you have."
	wrapUpNote  = "You cannot call tools any more. Write your report now: what you found, what you changed, and what is left."
)

// agent is one run of a role. The same loop serves the user's agent and every subagent.
type agent struct {
	turn     *turn
	role     config.Agent
	name     string
	parent   *agent
	sampling config.Sampling
	span     *liveSpan
	thread   *thread

	provider, modelName string
	server              server
	seat                *llm.Seat
	workspace           tools.Workspace

	// Set by connect.
	options llm.Options
	thinks  bool
	price   *config.Price
	tools   []tools.Tool
	prompt  Prompt

	// lastStep is the span of the latest generation, which notes to the model are filed under.
	lastStep string
	mu       sync.Mutex
	changed  []string
}

func (t *turn) newAgent(role config.Agent, name string, sampling config.Sampling, span *liveSpan, history *thread) *agent {
	a := &agent{turn: t, role: role, name: name, sampling: sampling, span: span, thread: history}
	a.provider, a.modelName = t.settings.SplitModel(sampling.Model)
	a.server = t.engine.servers.get(t.settings.Providers[a.provider])
	a.seat = a.server.queue.Seat(t.conversation.ID, a.modelName)
	a.workspace = tools.Workspace{
		Project: t.conversation.Project, Policy: t.policy, KeyVariables: t.settings.KeyVariables(), Seen: &tools.Seen{},
	}
	span.update(func(s *Span) { s.Provider, s.Model, s.MaxSteps = a.provider, a.modelName, role.MaxSteps })
	return a
}

// run asks the model and runs its calls until it answers in text.
func (a *agent) run(ctx context.Context) (answer string, err error) {
	defer a.seat.Leave()
	if err := a.connect(ctx); err != nil {
		return "", causeOr(ctx, err)
	}
	var repeats loopDetector
	badReplies := 0
	for step := 1; ; step++ {
		if a.role.MaxSteps > 0 && step > a.role.MaxSteps {
			return a.wrapUp(ctx, fmt.Sprintf("it used all its %d steps", a.role.MaxSteps))
		}
		reply, err := a.generate(ctx, a.prompt)
		answer := strings.TrimSpace(reply.Text)
		switch {
		case err != nil:
			return answer, err
		case len(reply.Calls) > 0:
			badReplies = 0
			switch repeats.observe(reply.Calls, a.runCalls(ctx, reply.Calls)) {
			case repeating:
				a.note(loopNote)
			case stuck:
				report, _ := a.wrapUp(ctx, "") // the loop is the ending, whatever becomes of the report
				return report, causeOr(ctx, ending{Limit, "it kept repeating the same calls with the same results. Put the task another way, or pick a stronger model"})
			}
		case answer != "" && !reply.Malformed:
			return answer, cutOff(reply)
		case badReplies == maxBadReplies:
			return a.wrapUp(ctx, "its replies were empty or malformed")
		case reply.CutOff:
			badReplies++
			a.note(cutOffNote)
		default:
			badReplies++
			a.note(badCallNote + a.toolNames())
		}
	}
}

func cutOff(reply llm.Reply) error {
	if reply.CutOff {
		return ending{Incomplete, "the reply was cut off at the model's length limit"}
	}
	return nil
}

func (a *agent) toolNames() string {
	var names []string
	for _, tool := range a.tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, ", ")
}

// wrapUp takes one last step without tools, so that an agent which cannot go on still reports.
func (a *agent) wrapUp(ctx context.Context, reason string) (string, error) {
	a.note(wrapUpNote)
	reply, err := a.generate(ctx, a.usePrompt(llm.Prompt{System: a.prompt.System}))
	report := strings.TrimSpace(reply.Text)
	if err == nil && (report == "" || reply.Malformed) {
		return "", ending{Incomplete, reason + ", and its report is empty"}
	}
	return report, cmp.Or(err, cutOff(reply))
}

// note steers the model as user text: a second system message would change the cached prefix.
func (a *agent) note(text string) { a.thread.add(a.lastStep, llm.Message{Role: llm.User, Text: text}) }

// connect learns what the model can do, and fixes what every request of this agent begins with.
func (a *agent) connect(ctx context.Context) error {
	model, err := a.server.Describe(ctx, a.modelName)
	if err != nil {
		return err
	}
	a.options = llm.Options{Model: a.modelName, Temperature: a.sampling.Temperature, ToolsAsText: !model.Tools}
	a.setWindow(model.Window)
	if a.thinks = model.Thinks; a.thinks { // any other model refuses the request
		a.options.Think = a.sampling.ThinkLevel()
	}

	settings := a.turn.settings
	if price, set := settings.PriceOf(a.provider, a.modelName); set {
		a.price = &price
	} else if settings.Providers[a.provider].IsLocal() && !model.Remote {
		a.price = &config.Price{}
	}

	prompt := llm.Prompt{System: a.role.Prompt}
	if a.parent != nil {
		prompt.System += "\n" + strings.TrimSpace(assets.SubagentRules)
	}
	prompt.System += fmt.Sprintf("\nProject folder: %s (%s). Paths are relative to it.", a.workspace.Project, runtime.GOOS)
	offered := tools.BuiltIn()
	if len(a.chain()) <= settings.Subagents.MaxDepth {
		offered = append(offered, taskTool())
	}
	for _, tool := range offered {
		if slices.Contains(a.role.Tools, tool.Name) {
			a.tools = append(a.tools, tool)
			prompt.Tools = append(prompt.Tools, tool.Spec())
		}
	}
	a.prompt = a.usePrompt(prompt)
	return nil
}

func (a *agent) setWindow(window int) {
	a.options.Window, a.options.MaxOutput = window, min(window/2, maxOutput)
}

// usePrompt files a prompt under its hash.
func (a *agent) usePrompt(prompt llm.Prompt) Prompt {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(prompt) // strings and valid schemas always encode
	filed := Prompt{ConversationID: a.turn.conversation.ID, ID: hex.EncodeToString(hash.Sum(nil)[:16]), Prompt: prompt}
	a.turn.engine.emit(filed)
	return filed
}

// chain names the agent and those it works for, from the user's agent down.
func (a *agent) chain() []string {
	if a.parent == nil {
		return []string{a.name}
	}
	return append(a.parent.chain(), a.name)
}
