package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"muster/core"
	"muster/ui/format"
)

// follower prints a turn's progress, and puts its approvals to the terminal one at a time.
type follower struct {
	Streams
	engine  *core.Engine
	record  core.Record
	notices string
	waiting []core.Approval
	// asked is the id of the approval whose question is on the screen.
	asked   string
	askedAt time.Time
	typed   chan string
}

// follow runs a turn to its end. An interrupt stops it in good order, and a second one at once.
func follow(streams Streams, engine *core.Engine, turn core.Turn) (core.Result, error) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	interrupted, restoreSignals := signal.NotifyContext(context.Background(), signals...)
	defer restoreSignals()
	defer context.AfterFunc(interrupted, func() { restoreSignals(); engine.StopAll() })()

	f := follower{Streams: streams, engine: engine}
	mailbox := engine.Subscribe()
	ended, err := engine.Start(turn)
	if err != nil {
		return core.Result{}, err
	}
	for {
		select {
		case <-mailbox.Ready():
			f.show(mailbox.Take())
		case line, open := <-f.typed:
			f.answer(line, open)
		case result := <-ended:
			f.show(mailbox.Take())
			root := f.record.Node(result.TraceID)
			f.say("%s", format.Join(string(result.Status), format.Duration(root.Duration()), format.Tokens(result.Total),
				format.Cost(result.Total), "conversation "+result.ConversationID))
			return result, nil
		}
	}
}

func (f *follower) show(events []core.Event) {
	for _, event := range events {
		switch event := event.(type) {
		case core.Span:
			isNew := f.record.Node(event.ID) == nil
			if len(event.Notices) > len(f.notices) {
				f.say("%s", strings.TrimSpace(event.Notices[len(f.notices):]))
				f.notices = event.Notices
			}
			f.record.Apply(event)
			f.showSpan(f.record.Node(event.ID), isNew)
		case core.Approval:
			f.waiting = append(f.waiting, event)
		case core.Settled:
			f.waiting = slices.DeleteFunc(f.waiting, func(a core.Approval) bool { return a.ID == event.ApprovalID })
		}
	}
	if len(f.waiting) > 0 && f.waiting[0].ID != f.asked {
		f.ask(f.waiting[0])
	}
}

func (f *follower) showSpan(node *core.Node, isNew bool) {
	switch milestone := format.Milestone(node.Span); {
	case node.Kind == core.AgentSpan && isNew:
		f.say("%s: %s", node.Name, node.Title)
	case node.Status == core.Running || node.Subagent() != nil:
	case node.Kind == core.AgentSpan:
		f.say("%s: %s", node.Name, format.Join(string(node.Status), node.Problem, format.Duration(node.Duration()), format.Tokens(node.Total)))
	case milestone != "":
		problem, _, _ := strings.Cut(node.Problem, "\n")
		who := node.Parent.Name
		if node.Parent.Kind == core.TraceSpan { // after a handoff it is not the trace's first agent
			who = cmp.Or(node.Agent, who)
		}
		f.say("%s: %s", who, format.Join(milestone, problem))
	}
}

func (f *follower) ask(approval core.Approval) {
	f.asked, f.askedAt = approval.ID, time.Now()
	verb, subject := format.Request(approval)
	f.say("\n%s", format.Join(strings.TrimSpace(format.Chain(approval.Chain)+" "+verb+" "+subject), approval.Reason))
	if detail := approval.Diff; detail != "" {
		f.say("%s", detail)
	} else {
		f.say("  %s", approval.Title)
	}
	if approval.Offer != nil {
		f.say("c or p: allow %s, in this conversation or always in this project.", approval.Offer)
	}
	f.say("y: allow once. Anything else rejects it, and the agent reads what you type.")
	if f.typed == nil { // not before: a run in the background is suspended when it reads
		typed := make(chan string)
		f.typed = typed
		go func() {
			defer close(typed)
			for lines := bufio.NewScanner(f.In); lines.Scan(); {
				typed <- lines.Text()
			}
		}()
	}
}

var choices = map[string]core.Choice{"y": core.AllowOnce, "yes": core.AllowOnce, "c": core.AllowInConversation, "p": core.AllowInProject}

func (f *follower) answer(line string, open bool) {
	if !open {
		f.typed = nil
	} else if time.Since(f.askedAt) < format.ReadingTime { // it was typed ahead, and is no answer to this
		return
	}
	word := strings.ToLower(strings.TrimSpace(line))
	if word == "n" || word == "no" {
		line = ""
	}
	if err := f.engine.Answer(f.asked, choices[word], line); err != nil {
		f.say("The grant was not saved: %v", err)
	}
}
