package main

import (
	"fmt"
	"image"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
)

var pickers = image.Rect(220, 750, 990, 820)

func TestWindowEditsAgentsAndHandsOff(t *testing.T) {
	model := New(Script{"Refund": {Use(Call("handoff", "agent", "billing", "reason", "about money")), Say("The refund is on its way")}})
	s := newScreen(newUser(t, model.Serve(t)))
	s.write("shop-api/.claude/agents/billing.md", "---\ndescription: handles invoices\npermissions: {paths: {~/invoices: allow}}\n---\nYou bill.")
	s.launch(s.project)
	s.click(left, "Agents")
	s.see(body, "Waiting for your trust", "You bill")
	s.save("agents-trust")
	s.click(body, "Trust this content")
	s.see(body, "handles invoices", "!Waiting for your trust")

	s.click(body, "New agent")
	s.see(body, "Write the system prompt here")
	s.save("agents-editor")
	s.press("ctrl+a")
	s.typeText("---\nname: desk\nhandofs: billing\n---\nYou greet.")
	save := s.see(body, "Cancel").Sub(image.Pt(70, 0))
	s.clickAt(save)
	s.see(body, "unknown field", "You greet")
	s.quit()
	s.launch()
	s.click(left, "Agents")
	s.see(body, "You greet")
	s.clickAt(image.Pt(600, 600))
	s.press("ctrl+a")
	s.typeText("---\nname: desk\nhandoffs: billing\n---\nYou greet.")
	s.clickAt(s.see(body, "Cancel").Sub(image.Pt(70, 0)))
	s.see(body, "hands off to billing")
	s.save("agents")
	check.Contains(t, s.read("muster/agents/desk.md"), "You greet.")

	s.click(middle, "Back to chat")
	s.click(pickers, "main")
	s.click(middle, "desk")
	s.typeText("Refund me\n")
	s.see(middle, "The refund is on its way", "about money")
	s.see(pickers, "billing")
	s.save("handoff")
	check.Contains(t, model.Requests("Refund")[1].System, "You bill.")
	s.quit()
}

func TestWindowFollowsSteersAndResumesAWorkflow(t *testing.T) {
	release := make(chan struct{})
	model := New(Script{
		"Plan this change": {After(release, Say("First plan")), Say("<plan>"), Say("Nothing else comes to mind")},
		"<plan>":           {Hang("Starting on it"), Say("<report>")},
		"<report>":         {Say("The discount looks right")},
	})
	s := newScreen(newUser(t, model.Serve(t)))
	s.launch(s.project)
	s.see(middle, "What should we do")
	s.typeText("add a discount")
	s.click(pickers, "main")
	s.click(middle, "workflow implement")
	s.press("Return")

	s.click(right, "Message")
	s.see(middle, "reads it at its next step")
	s.typeText("Mind the tax\n")
	s.see(middle, "Mind the tax", "Not read yet")
	s.save("steering")
	close(release)
	s.click(middle, "Back to chat")
	s.see(middle, "Step implement")
	s.click(pickers, "Stop")
	s.click(middle, "Continue")
	s.see(middle, "kept from the run before", "The discount looks right")
	s.save("workflow")
	plans := model.Requests("Plan this change")
	check.Equal(t, "the planner's requests", len(plans), 2)
	check.Contains(t, plans[1].Messages[0].Text+plans[1].Messages[2].Text, "add a discount", "Mind the tax")

	s.click(middle, "analyst")
	s.see(middle, "in its own context")
	s.typeText("Anything else?\n")
	s.see(middle, "Nothing else comes to mind")
	s.save("continued")
	s.quit()
}

func TestWindowMarksRemoteModelsRaisesALimitAndUsesMCP(t *testing.T) {
	model := New(Script{"Add": {Use(Call("mcp__all__get-sum", "a", 2, "b", 3)), Say("The sum is five")}})
	server := model.Serve(t)
	s := newScreen(newUser(t, server))
	s.write("muster/config.toml", fmt.Sprintf(`model = "far/scripted"
limits.requests = 1
providers.far = { url = %q, local = false }
mcp.all.command = "mcp-server-everything"
`, server))
	s.launch(s.project)
	s.see(pickers, "leaves this machine")
	s.click(left, "Models ready")
	s.see(body, "sends code off this machine", "Connected")
	s.save("providers")
	s.click(body, "Set key")
	s.see(body, "Key for")
	s.save("key")
	s.typeText("secret\n")
	s.see(body, "keyring failed", "api_key_env")
	s.click(body, "Dismiss")
	s.see(body, "!keyring failed")
	s.click(body, "MCP")
	s.see(body, "get-sum")
	s.click(middle, "Back to chat")

	s.typeText("Add them\n")
	s.see(middle, "wants to use", "no known price")
	s.save("mcp-approval")
	s.click(middle, "in this chat")
	s.see(middle, "has reached a limit")
	s.save("limit")
	s.clickAt(s.see(middle, "End the turn").Sub(image.Pt(80, 0)))
	s.see(middle, "The sum is five", "cost unknown")
	check.Contains(t, model.Results("Add")[0], "is 5")
	s.quit()
}
