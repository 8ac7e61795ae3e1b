package main

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"sync"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
)

// The parts of the traces screen, and of a dialog.
var (
	traceList = image.Rect(220, 24, 990, 310)
	waterfall = image.Rect(220, 310, 990, 820)
	dialog    = image.Rect(430, 280, 930, 540)
)

func TestWindowBrowsesAPastTraceAndItsCost(t *testing.T) {
	model := New(Script{
		"Why is the total":  {Use(Task("explorer", "Find the rounding")), Say("It rounds twice.")},
		"Find the rounding": {Use(Call("read_file", "path", "cart/total.go")), Say("Two places round."), Use(Call("bash", "command", "touch replayed"))},
		"Greetings":         {Say("Good morning")},
	})
	s := newScreen(newUser(t, model.Serve(t)))
	s.withoutSystemPickers()
	s.write("muster/config.toml", "[prices.scripted]\ninput = 100\noutput = 1000\n")
	s.expect(args("run", "Why is the total off?"), 0)
	s.expect(args("run Greetings"), 0)

	s.launch()
	s.click(left, "Costs")
	s.see(body, "$0.10", "5 requests", "of the input", "Tokens per day", "scripted")
	s.save("costs")
	s.click(body, "Export CSV")
	s.see(dialog, "A new file")
	s.press("Return")
	eventually(t, "the CSV", func() bool { return strings.Contains(s.read("costs-by-model.csv"), "scripted,5,350,150,0,50,0.1,") })
	s.click(image.Rect(220, 540, 700, 820), "scripted")
	s.see(traceList, "Greetings", "Why is the total")

	// A hit in a tool's output opens that call.
	s.press("ctrl+f")
	s.typeText("line.Price")
	s.see(traceList, "Why is the total", "!Greetings")
	s.see(right, "read_file", "Allowed by", "package cart")
	s.save("traces")
	s.click(waterfall, "read_file")
	s.press("Down")
	s.see(right, "step 2", "Two places round", "What filled the context")
	s.click(right, "JSON")
	s.see(right, "messages", "!Two places round")
	s.click(right, "Copy")
	check.Contains(t, s.clipboard(), `{"role":"user","content":"Find the rounding"}`, `"num_ctx":32768`)

	s.click(right, "Replay with")
	s.see(body, "Original", "Two places round", "You find things")
	s.clickAt(image.Pt(900, 230))
	s.press("ctrl+a")
	s.typeText("Be terse.")
	s.clickAt(image.Pt(1295, 118)) // Send again
	s.see(body, "touch replayed")
	s.save("replay")
	check.Equal(t, "the replay's system prompt", model.Requests("Find the rounding")[2].System, "Be terse.")
	check.Equal(t, "the file that it asked for", s.read("shop-api/replayed"), "<none>")
	check.Equal(t, "requests in the ledger", decode[[]cost](s.user, 0, "costs")[0].Total.Requests, 6)

	s.press("Escape")
	s.click(waterfall, "Find the rounding")
	s.press("Return")
	s.see(waterfall, "explorer", "!Why is the total")
	s.click(right, "In chat")
	s.see(middle, "Two places round", "in its own context")
	s.quit()
}

func TestWindowRetriesForksRenamesAndDeletes(t *testing.T) {
	model := New(Script{"Greetings": {Say("Good morning"), Say("Sunny"), Say("Cloudy at noon"), Say("Sandwiches")}})
	s := newScreen(newUser(t, model.Serve(t)))
	s.withoutSystemPickers()
	s.launch(s.project)
	s.see(middle, "What should we do")
	s.typeText("Greetings\n")
	s.see(middle, "Good morning", "Retry")
	s.typeText("Weather\n")
	s.see(middle, "Sunny", "Retry")
	s.click(middle, "Retry")
	s.see(middle, "Cloudy at noon", "!Sunny")
	s.press("ctrl+f")
	s.typeText("oo")
	s.see(middle, "2 of 2")
	s.press("Escape")

	s.see(image.Rect(860, 225, 990, 255), "Weather")
	s.clickAt(image.Pt(948, 269)) // its Edit, which is too small to be read
	s.see(left, "Fork")
	s.see(middle, "Good morning", "Weather", "!Cloudy")
	s.typeText(" or lunch\n")
	s.see(middle, "Sandwiches")
	sent := model.Requests("Greetings")
	check.Equal(t, "the retry's and the fork's last message", sent[2].Messages[2].Text+", "+sent[3].Messages[2].Text, "Weather, Weather or lunch")
	check.Equal(t, "their messages", len(sent[2].Messages)+len(sent[3].Messages), 6)

	menu := func(chat, action string) {
		s.clickAt(image.Pt(194, s.see(image.Rect(0, 280, 220, 500), chat).Y))
		s.click(left, action)
	}
	menu("Fork", "Rename")
	s.see(dialog, "Rename the chat")
	s.typeText("Lunch plans\n")
	s.see(left, "Lunch plans", "!Fork")
	menu("Greetings", "Delete")
	s.see(dialog, "goes for good")
	s.save("delete")
	s.press("Tab", "Return")
	s.see(left, "Lunch plans", "!Greetings")
	menu("Lunch plans", "Export as")
	s.see(dialog, "A new file")
	s.press("Return")
	eventually(t, "the export", func() bool { return strings.Contains(s.read("chat-lunch-plans.md"), "Good morning") })
	s.press("ctrl+k")
	s.typeText("cloudy")
	s.see(left, "No chat matches")
	s.quit()
	check.Equal(t, "the deleted answer is in the file", strings.Contains(s.read("muster/muster.db"), "Cloudy"), false)
}

func TestWindowSharesItsDatabaseWithEightRuns(t *testing.T) {
	const runs = 8
	release := make(chan struct{})
	script := Script{"From the window": {Use(Call("list_files")), After(release, Say("The window is done"))}}
	for i := range runs {
		script[fmt.Sprint("Headless ", i)] = append(slices.Repeat([]Step{Use(Call("read_file", "path", "cart/tax.go")), Use(Call("list_files"))}, 2), After(release, Say("Done")))
	}
	model := New(script)
	s := newScreen(newUser(t, model.Serve(t)))
	notices := s.withNotifications()
	s.launch(s.project)
	s.see(middle, "What should we do")
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { check.Equal(t, "a run's answer", s.muster("run", fmt.Sprint("Headless ", i)).stdout, "Done\n") })
	}
	s.typeText("From the window\n")
	eventually(t, "every request", func() bool { order, _ := model.Order(); return len(order) == 5*runs+2 })
	s.press("ctrl+2")
	s.see(traceList, "9 turns")
	s.see(right, "Thinking")
	close(release)
	all.Wait()
	s.see(right, "Done", "!Thinking")
	check.Equal(t, "the notification", <-notices, "From the window: Done")
	s.press("ctrl+3")
	s.see(body, "42 requests")
	s.press("ctrl+1")
	s.see(middle, "The window is done")
	s.quit()
}
