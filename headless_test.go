package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/core/llm/ollama/ollamatest"
)

func args(line string, more ...string) []string { return append(strings.Fields(line), more...) }

func TestTheJobOnARealOllama(t *testing.T) {
	server := ollamatest.Start(t, 2)
	server.Create(t, "boss", ollamatest.Script{
		Window: 16384,
		AfterUser: []string{
			"<think>", "Split it.", "</think>",
			ollamatest.Call("task", `{"subagent_type":"explorer","prompt":"Find the rate"}`),
			ollamatest.Call("task", `{"subagent_type":"reviewer","prompt":"Check the rate"}`),
		},
		AfterTool: []string{"The rate", " is 19%."},
	})
	server.Create(t, "worker", ollamatest.Script{
		Window: 8192, AfterUser: []string{ollamatest.Call("read_file", `{"path":"cart/tax.go"}`)}, AfterTool: []string{"It is", " 0.19."},
	})
	u := newUser(t, server.URL.Host)
	u.write("muster/config.toml", "model = \"boss\"\n[subagents]\nmodel = \"worker\"\n[providers.ollama]\nparallel = 2\n")

	first := decode[run](u, 0, "run", "What is the tax rate?")
	check.Equal(t, "answer", first.Answer, "The rate is 19%.")
	trace := decode[span](u, 0, "trace")
	check.Equal(t, "trace", trace.shape(), "main[gen task[explorer#1[gen read_file gen]] task[reviewer#2[gen read_file gen]] gen]")
	check.Equal(t, "trace's total", trace.Total, first.Total)
	child := trace.Children[1].Children[0]
	check.Equal(t, "kinds", trace.Kind+" "+trace.Children[1].Kind+" "+child.Kind, "trace tool agent")
	check.Equal(t, "a subagent's own tree", decode[span](u, 0, "trace", child.ID).Total, child.Total)
	check.Equal(t, "the file reached the model", child.Children[2].Total.Input+child.Children[2].Total.Cached > child.Children[0].Total.Input+len("const TaxRate = 0.19"), true)
	check.Equal(t, "ledger", decode[[]cost](u, 0, "costs", "--by", "project")[0], cost{u.project, first.Total})

	second := u.expect(args("run --continue", first.ConversationID, "Again"), 0, "thought for", "explorer#3: ran read_file cart/tax.go")
	check.Equal(t, "stdout", second.stdout, "The rate is 19%.\n")
	byModel := decode[[]cost](u, 0, "costs", "--by", "model")
	check.Equal(t, "requests by model", fmt.Sprint(byModel[0].Key, byModel[0].Total.Requests, byModel[1].Key, byModel[1].Total.Requests), "boss4worker8")
	u.expect(args("run --model absent Hello"), 1, `no model "absent"`, "ollama pull absent")
	u.expect(args("run --model gone/big Hello"), 1, `no provider is named "gone"`)
}

func TestRecoveryAndOverflowOnARealOllama(t *testing.T) {
	server := ollamatest.Start(t, 1)
	done := []string{"Read", " it."}
	for name, script := range map[string]ollamatest.Script{
		"xml":      {AfterUser: []string{"Looking.\n<func", "tion=read_file><parameter=file_path>", "cart/tax.go</parameter>"}},
		"no-tools": {NoTools: true, AfterUser: []string{ollamatest.Call("read_file", `{"path":"cart/tax.go"}`)}},
	} {
		script.Window, script.AfterTool = 8192, done
		server.Create(t, name, script)
		u := newUser(t, server.URL.Host)
		check.Equal(t, name, u.expect(args("run --model", name, "Go"), 0).stdout, "Read it.\n")
		check.Equal(t, name, decode[span](u, 0, "trace").shape(), "main[gen read_file gen]")
		u.expect(args("trace --json"), 0, `"recovered": true`)
	}

	// This model takes a token for each byte, four times Muster's first guess.
	server.Create(t, "narrow", ollamatest.Script{Window: 8192, AfterUser: []string{ollamatest.Call("read_file", `{"path":"big"}`)}, AfterTool: done})
	u := newUser(t, server.URL.Host)
	u.write("shop-api/big", strings.Repeat("a line of some length\n", 2000))
	conversation := decode[run](u, 0, args("run --model narrow Go")...).ConversationID
	progress := ""
	for range 4 {
		progress += u.expect(args("run --continue", conversation, "Again"), 0, "Read it.").stderr
	}
	check.Contains(t, progress, "compacted:")
	u.expect(args("run --model narrow", strings.Repeat("x", 9000)), 1, "the message alone takes", "8192-token window")
	check.Equal(t, "the server refused it, and nothing was cut", decode[span](u, 0, "trace").shape(), "main:limit[gen:failed]")
}

func TestBadInputGetsItsCauseAndTheNextStep(t *testing.T) {
	u := newUser(t, ollamatest.FreeAddress(t).Host)
	u.expect(args("trace"), 1, "no trace yet")
	u.expect(args("costs --json"), 0, "[]")
	u.expect(nil, 1, "no display", "muster run")
	u.expect(args("run Hello"), 1, "Ollama does not answer at http://"+u.server, "ollama serve")
	u.expect(args("trace"), 0, "Hello", "failed")
	u.expect(args("undo"), 1, "no turn has changed files")
	for line, says := range map[string]string{
		"run": "no prompt", "run --nonsense x": "unknown flag", "run --approve maybe x": "read-only, ask, auto or all", "run --agent explorer x": "lead, main",
		"run --project nowhere x": "does not exist", "run --project cart/tax.go x": "is a file", "run --continue 7 x": "not found", "run --max-requests -1 x": "negative",
		"nowhere": "does not exist", "trace 7": "not found", "costs --by mood": "day, model", "costs --since 1/2/27": "2027-01-31", "costs --json --csv": "either",
	} {
		u.expect(args(line), 2, says)
	}
	const broken = "# mine\napprove = maybe\n"
	u.write("muster/config.toml", broken)
	u.expect(args("run Hello"), 2, "config.toml, line 2")
	check.Equal(t, "the settings", u.read("muster/config.toml"), broken)
	entries, err := os.ReadDir(u.project)
	u.check(err)
	check.Equal(t, "entries in the project", len(entries), 1)
}

func TestFlagsWinOverTrustedSettingsWhichWinOverTheUsers(t *testing.T) {
	write := []Step{Use(Call("write_file", "path", "new", "content", "x")), Say("ok")}
	model := New(Script{"one": write, "two": write, "three": write})
	u := newUser(t, model.Serve(t))
	u.write("muster/config.toml", "model = \"=mine\"\n")
	u.write("shop-api/.muster/config.toml", "model = \"theirs\"\napprove = \"all\"\n")

	u.expect(args("run one"), 0, "not used without --trust", "rejected write_file")
	check.Contains(t, model.Results("one")[0], "Rejected", "nobody is here")
	u.expect(args("run --trust --approve read-only --model flagged two"), 0)
	check.Equal(t, "the file so far", u.read("shop-api/new"), "<none>")
	check.Equal(t, "status at a limit", decode[run](u, 1, args("run --trust --max-requests 1 three")...).Status, "limit")
	check.Equal(t, "the file", u.read("shop-api/new"), "x")

	today := time.Now().Format(time.DateOnly)
	check.Equal(t, "CSV", regexp.MustCompile(`\d+\.\d{3}`).ReplaceAllString(u.expect(args("costs --csv --by model --project . --until", time.Now().AddDate(0, 0, 1).Format(time.DateOnly)), 0).stdout, "T"),
		"key,requests,input_tokens,cached_tokens,cache_write_tokens,output_tokens,cost_usd,unpriced_requests,model_seconds,title\n"+
			"'=mine,2,140,60,0,20,0,0,T,\nflagged,2,140,60,0,20,0,0,T,\ntheirs,1,70,30,0,10,0,0,T,\n")
	u.expect(args("costs --since 2000-01-01 --until", today), 0, "total", "local")
}

func TestATeamFromTheCommandLine(t *testing.T) {
	model := New(Script{
		"Refund": {Use(Call("handoff", "agent", "billing", "reason", "money")), Use(Task("auditor", "Audit")), Say("Refunded."), Say("Welcome.")},
		"Audit":  {Say(`{"ok": true}`)},
		"Greet":  {Say("Hi.")},
		"Shout":  {Say(""), Say(""), Say(""), Say(""), Say("HI.")},
	})
	u := newUser(t, model.Serve(t))
	u.write("muster/agents/desk.md", "---\nhandoffs: [billing]\n---\nYou greet.")
	u.write("shop-api/.claude/agents/billing.md", "---\ntools: Task\n---\nYou bill.")
	u.write("shop-api/.claude/agents/broken.md", "---\nmode: x\n---\nx")
	u.write("shop-api/sub_agents.json", `{"agents": {"auditor": {"system_prompt": "You audit.", "output_schema": {"required": ["ok"]}}}}`)
	conversation := decode[run](u, 0, args("run --agent desk Refund")...).ConversationID
	u.expect(args("run --continue", conversation, "Thanks"), 0, "Welcome.", "broken.md: mode must be")
	check.Contains(t, model.Requests("Refund")[3].System, "You bill.")
	check.Equal(t, "the report", model.Results("Refund")[1], `{"ok":true}`)

	const step = "[[step]]\nid = %q\nagent = \"explorer\"\nprompt = %q\n"
	u.write("shop-api/.muster/workflows/loud.toml", fmt.Sprintf(step+step, "greet", "Greet {{input}}", "shout", "Shout {{greet}}"))
	u.write("shop-api/.muster/workflows/circle.toml", fmt.Sprintf(step, "a", "{{a}}"))
	u.expect(args("run --workflow circle x"), 2, "a → a")
	failed := decode[run](u, 1, args("run --workflow loud Bo")...)
	check.Equal(t, "status", failed.Status, "incomplete")
	check.Equal(t, "resumed", u.expect(args("run --continue", failed.ConversationID), 0).stdout, "HI.\n")
	check.Equal(t, "trace", decode[span](u, 0, "trace").shape(), "workflow[greet shout[explorer#3[gen]]]")
}

func TestUndoFromTheCommandLine(t *testing.T) {
	u := newUser(t, New(Script{"Raise": {Use(
		Call("edit_file", "path", "cart/tax.go", "old_text", "0.19", "new_text", "0.21"), Call("write_file", "path", "NOTES", "content", "raised"),
	), Say("ok")}}).Serve(t))
	original := u.read("shop-api/cart/tax.go")
	turn := decode[run](u, 0, args("run --approve auto Raise")...)
	inSubfolder := u.command("undo")
	inSubfolder.Dir += "/cart"
	check.Equal(t, "files undone", u.wait(inSubfolder).stdout, "NOTES\ncart/tax.go\n")
	check.Equal(t, "after undo", u.read("shop-api/cart/tax.go")+u.read("shop-api/NOTES"), original+"<none>")
	u.expect(args("undo"), 0, "changed again")
	check.Contains(t, u.read("shop-api/cart/tax.go"), "0.21")

	u.write("shop-api/NOTES", "the user's")
	u.expect(args("undo", turn.TraceID), 1, "NOTES was also changed by you", "nothing was undone", "--file")
	check.Contains(t, u.read("shop-api/cart/tax.go"), "0.21")
	u.expect(args("undo --file cart/tax.go", turn.TraceID), 0)
	check.Equal(t, "after undoing one", u.read("shop-api/cart/tax.go")+u.read("shop-api/NOTES"), original+"the user's")
}

func TestAKilledTurnIsInterruptedAndTheConversationGoesOn(t *testing.T) {
	model := New(Script{
		"Look": {Say("Hello."), Use(Task("explorer", "Dig"), Call("read_file", "path", "cart/tax.go")), Say("Going on.")},
		"Dig":  {Hang("Half")},
	})
	u := newUser(t, model.Serve(t))
	conversation := decode[run](u, 0, "run", "Look").ConversationID
	victim := u.command("run", "--continue", conversation, "More")
	u.check(victim.Start())
	eventually(t, "the turn to be under way", func() bool {
		return decode[span](u, 0, "trace").shape() == "main:running[gen task:running[explorer#1:running[gen:running]] read_file]"
	})
	u.expect(args("run --continue", conversation, "Meanwhile"), 1, "still running")
	u.check(victim.Process.Kill())
	check.Contains(t, fmt.Sprint(victim.Wait()), "killed")

	check.Equal(t, "trace", decode[span](u, 0, "trace").shape(), "main:interrupted[gen task:interrupted[explorer#1:interrupted[gen:interrupted]] read_file]")
	u.expect(args("run --continue", conversation, "Go on"), 0, "Going on.")
	check.Contains(t, model.Results("Look")[0], "Interrupted")
	check.Contains(t, model.Results("Look")[1], "TaxRate")
}

func TestRunsShareANewDatabase(t *testing.T) {
	const runs = 8
	script := Script{}
	for i := range runs {
		script[fmt.Sprint("run", i)] = []Step{Use(Call("write_file", "path", fmt.Sprint(i), "content", "x")), Say("ok")}
	}
	u := newUser(t, New(script).Serve(t))
	var all sync.WaitGroup
	for prompt := range script {
		all.Go(func() {
			if output, err := u.command("run", "--approve", "all", prompt).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	all.Wait()
	check.Equal(t, "ledger", decode[[]cost](u, 0, "costs", "--by", "agent")[0], cost{"main", usage{Requests: 16, Input: 16 * 70, Cached: 16 * 30, Output: 160}})
}
