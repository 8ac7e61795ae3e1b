package main

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/core/llm/ollama/ollamatest"
)

func TestWindowsFirstRunPullsAModelOnARealOllama(t *testing.T) {
	server, registry := ollamatest.Start(t, 1), ollamatest.StartRegistry(t)
	registry.Put("tiny", ollamatest.Script{Window: 16384, AfterUser: []string{"Welcome", " aboard."}})
	registry.Stall.Store(true)
	name, _ := registry.Name("tiny")
	s := newScreen(newUser(t, server.URL.Host))
	s.write("shop-api/.git/HEAD", "ref: refs/heads/main\n")
	s.launch()
	s.see(body, "Muster needs a model", "Suggested for")
	s.save("first-run")
	s.clickAt(image.Pt(960, s.see(body, "By name").Y+6))
	s.typeText(name + "\n")
	s.see(body, "Downloading")
	s.click(body, "Cancel")
	stopped := s.see(body, "What has arrived is kept")
	registry.Stall.Store(false)
	s.clickAt(image.Pt(1050, stopped.Y-12)) // Resume

	s.see(body, "Pick a project folder")
	s.click(body, "shop-api")
	s.click(middle, "Explain how this project")
	s.press("Return")
	s.see(middle, "Welcome aboard")
	s.quit()
}

func TestWindowsComposerCompletesAttachesAndAsksBeforeQuitting(t *testing.T) {
	model := New(Script{"Look at": {Hang("Reading the log")}})
	s := newScreen(newUser(t, model.Serve(t)))
	s.launch(s.project)
	s.see(middle, "What should we do")
	s.typeText("/ag")
	s.see(middle, "Change the agent")
	s.typeText("\tle\t\n")
	s.see(pickers, "lead")
	s.typeText("Look at @tot")
	s.see(middle, "cart/total.go")
	s.save("completion")
	s.press("Return")
	log := strings.Repeat("a log line\n", 5000)
	s.paste("UTF8_STRING", log)
	s.see(middle, "Pasted text", "5000 lines")
	var picture bytes.Buffer
	s.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 9, 9))))
	s.paste("image/png", picture.String())
	s.see(middle, "needs vision")
	s.press("Return")
	s.see(middle, "cannot see images")
	s.save("attachments")
	s.quit()

	s.launch()
	s.clickAt(image.Pt(622, s.see(middle, "needs vision", "Pasted text", "Look at").Y)) // removes the image
	s.see(middle, "Pasted text", "!needs vision")
	s.press("ctrl+l", "Return")
	s.see(middle, "Reading the log", "Show all")
	check.Equal(t, "the prompt is whole", model.Requests("Look at")[0].Messages[0].Text == "Look at @cart/total.go\n\n"+log, true)
	s.press("ctrl+q")
	s.see(dialog, "A turn is still running")
	s.press("Tab", "Return")
	s.check(s.app.Wait())
	check.Equal(t, "the turn", decode[span](s.user, 0, "trace").Status, "cancelled")
}

func TestWindowSavesSettingsAndRemembersItsPanels(t *testing.T) {
	s := newScreen(newUser(t, New(nil).Serve(t)))
	s.write("muster/config.toml", "# Mine\r\ntemperature = 0.3 # cool\r\n")
	s.launch(s.project)
	s.see(right, "Subagents")
	s.press("ctrl+j", "ctrl+comma")
	s.clickAt(image.Pt(1000, s.see(body, "Temperature").Y+6))
	s.press("ctrl+a")
	s.typeText("7\n")
	s.see(body, "Not saved", "must be from 0 to 1.5")
	s.save("settings")
	s.press("ctrl+a")
	s.typeText("0.9")
	s.click(body, "Prices") // leaving a field saves it
	s.click(body, "Add a price")
	s.see(dialog, "Output")
	s.typeText("a \"b\"\t1\t2.5\n")
	s.see(body, "Written to the cache")
	check.Contains(t, s.read("muster/config.toml"), "# Mine\r\ntemperature = 0.9 # cool\r\n", "input = 1.0\r\noutput = 2.5\r\n")

	s.click(body, "Appearance")
	s.clickAt(image.Pt(1110, s.see(body, "Language").Y+6))
	s.see(body, "English")
	s.press("Down", "Down", "Down", "Return")
	s.see(whole, "MCP", "!Appearance", "!Settings")
	s.save("chinese")
	check.Contains(t, s.read("muster/config.toml"), "zh-TW")
	s.quit()

	s.write("muster/config.toml", "")
	s.launch()
	s.see(body, "What should we do", "!None yet")
	s.quit()
}
