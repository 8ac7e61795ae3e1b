package main

import (
	"image"
	"strings"
	"testing"

	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
)

const answer = "The cause is in `cart/total.go`:\n\n- each line is rounded **before** the coupon\n  - see snake_case_name and List<T>\n" +
	"- the sum is rounded again\n\n```go\nfunc Total() {\n\treturn Round(sum) // twice\n}\n```\n\n| File | Rounds |\n|---|--:|\n| total.go | 2 |\n| tax.go | 0 |"

func TestWindowDelegatesAndRemembers(t *testing.T) {
	release := make(chan struct{})
	model := New(Script{
		"Why is the total": {
			Reply(llm.Message{Thinking: "Three things to look at.", Text: "I will have the code searched.", Calls: []llm.Call{
				Task("explorer", "Find the rounding"), Task("reviewer", "Check the tax"), Task("analyst", "Study coupons"),
			}}),
			Say(answer),
		},
		"Find the rounding": {
			Reply(llm.Message{Thinking: "Read it.", Calls: []llm.Call{Call("read_file", "path", "cart/total.go")}}),
			After(release, Say("Total rounds twice.")),
		},
		"Check the tax": {Use(Call("write_file", "path", "x", "content", "y")), Hang("Looking at every bracket")},
		"Study coupons": {After(release, Say("Coupons are fine."))},
	})
	s := newScreen(newUser(t, model.Serve(t)))
	s.write("muster/config.toml", "[providers.ollama]\nparallel = 2\n[prices.scripted]\ninput = 100\noutput = 1000\n")

	s.launch()
	s.see(middle, "Pick a project folder")
	s.typeText("/no/such/folder\n")
	s.see(middle, "does not exist")
	s.save("picker")
	s.press("ctrl+a")
	s.typeText("~/shop-api\n")
	s.see(middle, "What should we do in shop-api", "scripted", "!does not exist")
	s.save("empty")
	s.typeText("Why is the total a cent off?\n")

	// Two slots: two children work at once, and the third waits.
	s.see(right, "2 active", "1 queued", "Queued for the model", "thought for", "ran read_file", "rejected write_file", "Preparing a tool call")
	s.save("running")
	card := s.see(right, "Preparing a tool call")
	s.clickAt(card)
	s.see(middle, "Check the tax", "Looking at every bracket")
	s.save("subagent")
	s.clickAt(image.Pt(right.Max.X-38, card.Y)) // its Stop
	s.see(right, "Stopped", "!Queued for the model")
	s.click(middle, "Back to chat")
	close(release)
	s.see(middle, "the sum is rounded again", "context", "of 32k")
	check.Equal(t, "preloads while the user typed", model.Preloads.Load(), 1)
	s.see(right, "2 done", "generation")
	s.save("done")
	const shape = "main[gen task[explorer#1[gen read_file gen]] task:cancelled[reviewer#2:cancelled[gen write_file:rejected gen:cancelled]] task[analyst#3[gen]] gen]"
	check.Equal(t, "trace", decode[span](s.user, 0, "trace").shape(), shape)
	s.click(right, "Collapse all")
	s.see(right, "Expand all", "!generation")
	s.clickAt(image.Pt(600, 725))
	s.typeText("An unsent draft")
	s.see(middle, "An unsent draft")
	s.quit()

	s.launch()
	s.see(left, "shop-api", "Why is the total")
	s.see(middle, "the sum is rounded again", "An unsent draft", "tokens $0.1")
	s.see(right, "Find the rounding", "Stopped", "generation")
	s.save("reopened")
	copied := s.copyAll()
	for _, text := range []string{"Why is the total a cent off?", "snake_case_name and List<T>", "func Total() {\n\treturn Round(sum) // twice\n}", "total.go\t2"} {
		if !strings.Contains(copied, text) {
			t.Errorf("the copied chat lacks %q:\n%s", text, copied)
		}
	}
	s.click(right, "Find the rounding")
	s.see(middle, "Total rounds twice", "Inspect in Traces")
	s.quit()
}

func TestWindowApprovesRejectsStopsAndUndoes(t *testing.T) {
	model := New(Script{
		"Fix it": {Use(Task("general", "Round once")), Use(Call("bash", "command", "rm -r cart")), Hang("Let me think again")},
		"Round once": {
			Use(Call("edit_file", "path", "cart/total.go", "old_text", "Round(line.Price * rate)", "new_text", "line.Price * rate")),
			Use(Call("write_file", "path", "docs/rounding.md", "content", "Round once.\n")),
			Say("Changed."),
		},
	})
	s := newScreen(newUser(t, model.Serve(t)))
	original := s.read("shop-api/cart/total.go")
	s.launch(s.project)
	s.see(middle, "What should we do")
	s.typeText("Fix it")
	s.press("shift+Return")
	s.typeText("please\n")

	s.see(middle, "wants to edit", "line.Price")
	s.see(right, "Waiting for your approval")
	s.save("approval")
	check.Equal(t, "the file before approval", s.read("shop-api/cart/total.go"), original)
	s.click(middle, "in this chat")
	s.see(middle, "wants to run a command", "rm -r cart")
	check.Equal(t, "the second file, under the grant", s.read("shop-api/docs/rounding.md"), "Round once.\n")
	s.press("ctrl+shift+r")
	s.typeText("keep the cart\n")
	s.see(middle, "Let me think again")
	check.Equal(t, "the prompt", model.Requests("Fix it")[0].Messages[0].Text, "Fix it\nplease")
	check.Equal(t, "the rejection", model.Results("Fix it")[1], "Rejected: the user said no: keep the cart")
	s.click(middle, "Stop")

	s.see(middle, "Stopped", "Continue")
	s.save("stopped")
	s.click(middle, "Review or undo")
	s.see(middle, "2 files changed", "general", "rounding.md")
	s.save("changes")
	s.click(middle, "Back to chat")
	s.click(middle, "Undo turn")
	s.see(middle, "Undone", "Redo")
	check.Equal(t, "the file after undo", s.read("shop-api/cart/total.go"), original)

	s.click(middle, "Redo")
	s.see(middle, "Redone", "Undo turn")

	// A chat keeps the mode that was last picked for it, not that of its last turn.
	s.click(middle, "Ask first")
	s.click(middle, "Read only")
	s.press("ctrl+n")
	s.see(middle, "What should we do")
	s.click(left, "Fix it please")
	s.see(middle, "Redone", "Read only")

	s.click(left, "Settings")
	s.click(body, "Permissions")
	s.see(body, "Edits in the project")
	s.save("grants")
	s.click(body, "Revoke")
	s.see(body, "None yet", "!Edits in the project")
	s.quit()
}

func TestWindowKeepsWhatWasTypedWhenThingsAreBroken(t *testing.T) {
	s := newScreen(newUser(t, New(Script{"Hello": {Say("Good morning" + strings.Repeat(" to you", 40)), Say("Yes?"), Say("Greetings were exchanged.")}}).Serve(t)))
	const broken = "model = \"scripted\"\napprove = ask\n"
	s.write("muster/config.toml", broken)
	s.launch(s.project)
	s.see(middle, "config.toml", "line 2")
	s.typeText("Hello there\n")
	s.see(middle, "Hello there", "What should we do")
	s.save("broken-settings")
	check.Equal(t, "the settings", s.read("muster/config.toml"), broken)

	s.write("muster/config.toml", "model = \"missing\"\n")
	s.click(middle, "Check again")
	s.see(middle, "missing", "!line 2")
	s.clickAt(image.Pt(600, 725))
	s.press("Return")
	s.see(middle, "Hello there", "has no model", "Get a model", "Try again")
	s.save("unknown-model")
	s.click(image.Rect(220, 750, 990, 820), "missing")
	s.click(image.Rect(220, 600, 990, 760), "scripted")
	s.click(middle, "Try again")
	s.see(middle, "Good morning")

	s.typeText("Listen\n")
	s.see(middle, "Yes")
	s.typeText("/compact\n")
	s.click(middle, "old messages")
	s.see(middle, "Greetings were exchanged")
	s.save("compacted")
	s.quit()
}
