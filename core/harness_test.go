package core_test

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/llmtest"
	"muster/core/permit"
	"muster/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	say  = llmtest.Say
	use  = llmtest.Use
	call = llmtest.Call
	task = llmtest.Task
)

type script = llmtest.Script

// rig is an engine with a real store and project, and a scripted model.
type rig struct {
	*testing.T
	*core.Engine
	db       *store.Store
	home     config.Home
	model    *llmtest.Model
	project  string
	settings config.Settings
	team     config.Team
	agent    string
	mailbox  *core.Mailbox
	// record and approvals are built from the events that await has taken in.
	record    core.Record
	approvals []core.Approval
	id        string
}

func newRig(t *testing.T, mode permit.Mode, lines script) *rig {
	r := &rig{T: t, model: llmtest.New(lines), settings: config.Defaults(), team: config.BuiltIn(), id: core.NewID()}
	r.project = check.Dir(t)
	r.home = config.Home{ConfigDir: t.TempDir(), DataDir: t.TempDir()}
	r.settings.Model, r.settings.Approve = llmtest.ModelName, mode
	r.setSlots(1)
	r.open()
	t.Cleanup(r.shut)
	return r
}

func (r *rig) setSlots(slots int) {
	r.settings.Providers[config.DefaultProvider] = config.Provider{URL: "http://127.0.0.1:1", Parallel: slots}
}

func (r *rig) open() {
	var err error
	r.db, err = store.Open(r.home.Database())
	r.check(err)
	r.Engine = core.New(core.Options{Store: r.db, Home: r.home, Connect: func(config.Provider) llm.Provider { return r.model }})
	r.mailbox = r.Subscribe()
}

func (r *rig) shut() {
	r.Close()
	r.check(r.db.Close())
}

func (r *rig) check(err error)            { r.Helper(); check.OK(r, err) }
func (r *rig) write(name, content string) { r.Helper(); check.Write(r, r.project, name, content) }
func (r *rig) read(name string) string    { return check.Read(r.project, name) }

func (r *rig) start(prompt string) <-chan core.Result {
	r.Helper()
	ended, err := r.Start(core.Turn{ConversationID: r.id, Project: r.project, Prompt: prompt, Agent: r.agent, Settings: r.settings, Team: r.team})
	r.check(err)
	return ended
}

func (r *rig) run(prompt string) core.Result { r.Helper(); return r.finish(r.start(prompt)) }

func (r *rig) finish(ended <-chan core.Result) core.Result {
	r.Helper()
	select {
	case result := <-ended:
		r.await("nothing", func() bool { return true })
		return result
	case <-time.After(2 * time.Minute):
		r.await("the end of the turn", func() bool { return false })
		return core.Result{}
	}
}

// await takes in events until a condition holds.
func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.After(30 * time.Second); ; {
		for _, event := range r.mailbox.Take() {
			if core.ConversationOf(event) == r.id {
				r.record.Apply(event)
			}
			if approval, asks := event.(core.Approval); asks {
				r.approvals = append(r.approvals, approval)
			}
		}
		if holds() {
			return
		}
		select {
		case <-r.mailbox.Ready():
		case <-deadline:
			r.Fatalf("gave up waiting for %s: %s, with %d approvals", what, r.shape(), len(r.approvals))
		}
	}
}

// asked waits for the approval with this number, counting from one.
func (r *rig) asked(number int) core.Approval {
	r.Helper()
	r.await("an approval", func() bool { return len(r.approvals) >= number })
	return r.approvals[number-1]
}

func (r *rig) trace() *core.Node { return r.record.Traces[len(r.record.Traces)-1] }

// named returns the latest trace's first span of that name, or an empty node.
func (r *rig) named(name string) *core.Node {
	if len(r.record.Traces) > 0 {
		for node := range r.trace().All() {
			if node.Name == name {
				return node
			}
		}
	}
	return &core.Node{}
}

func (r *rig) shape() string { return shapeOf(r.trace()) }

// shapeOf writes a tree on one line: name[children], with any status but done after a colon.
func shapeOf(node *core.Node) string {
	text := node.Name
	if node.Kind == core.GenerationSpan {
		text = "gen"
	}
	if node.Status != core.Done {
		text += ":" + string(node.Status)
	}
	var children []string
	for _, child := range node.Children {
		children = append(children, shapeOf(child))
	}
	if len(children) > 0 {
		text += "[" + strings.Join(children, " ") + "]"
	}
	return text
}

func toolNames(request llm.Request) string {
	var names []string
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}
