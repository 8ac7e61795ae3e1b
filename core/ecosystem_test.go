package core_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/ollama/ollamatest"
	"muster/core/permit"
)

func TestInstructionsAndSkillsJoinThePrompt(t *testing.T) {
	r := newRig(t, permit.All, script{"go": {say("ok"), use(task("explorer", "dig")), say("ok"), say("ok")}, "dig": {say("ok")}})
	r.run("go")
	r.write("Agents.md", "\uFEFFUse tabs.\r\n")
	r.write("CLAUDE.md", "Use spaces.")
	r.write(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Use when: shipping\n---\nLong steps.")
	r.define("config.toml", "")
	r.run("go")
	sent := r.model.Requests("go")
	added, extends := strings.CutPrefix(sent[1].System, sent[0].System)
	check.Equal(t, "all that they cost", fmt.Sprint(extends, added), "true\n\nThe project's Agents.md:\nUse tabs.\n\n"+
		"Skills. When one fits the task, read its file first:\n- release: Use when: shipping (.claude/skills/release/SKILL.md)")
	check.Contains(t, r.model.Requests("dig")[0].System, "Use tabs.")

	r.write(".env", "hunter2")
	r.check(os.Remove(filepath.Join(r.project, "Agents.md")))
	r.check(os.Symlink(".env", filepath.Join(r.project, "AGENTS.md")))
	r.define("config.toml", "")
	r.run("go")
	check.Equal(t, "a link to a secret", strings.Contains(r.model.Requests("go")[3].System, "hunter2"), false)
}

// everything is the MCP project's own test server, which make test installs.
const everything = "mcp-server-everything"

func (r *rig) useMCP(servers map[string]config.MCPServer) {
	r.team.MCP = servers
	// A turn waits only so long, and a busy machine starts Node slowly.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if r.ConnectMCP(r.Context(), r.project, r.settings, r.team)[0].Err == nil {
			return
		}
	}
	r.Fatal(r.ConnectMCP(r.Context(), r.project, r.settings, r.team)[0].Err)
}

func TestMCPOverStdio(t *testing.T) {
	t.Setenv("OLLAMA_API_KEY", "hunter2")
	t.Setenv("GREETING", "hello")
	r := newRig(t, permit.AskFirst, script{
		"go": {use(
			call("mcp__all__get-sum", "a", "2", "b", 3), call("mcp__all__get-sum", "a", "two"), call("mcp__all__get-env"), call("mcp__all__get-tiny-image"),
			task("adder", "add"), task("explorer", "look"),
		), say("ok"), use(call("mcp__all__toggle-simulated-logging")), say("ok")},
		"add": {say("done")}, "look": {say("done")},
	})
	r.model.Info.Sees = true
	r.defineAgent("adder", "allowed_tools: [mcp__all]\ndenied_tools: [mcp__all__get-env]")
	r.useMCP(map[string]config.MCPServer{"all": {Command: everything, Env: map[string]any{"WORD": "${GREETING} ${ABSENT:-there}"}}})
	ended := r.start("go")
	for number := 1; number <= 3; number++ {
		check.Equal(t, "what asks", r.asked(number).Need.Kind, permit.MCP)
		r.check(r.Answer(r.asked(number).ID, core.AllowOnce, ""))
	}
	r.finish(ended)

	results := r.model.Results("go")
	check.Contains(t, results[0], "is 5")
	check.Contains(t, results[1], "the arguments do not fit")
	check.Contains(t, results[2], `"WORD": "hello there"`)
	check.Equal(t, "the server sees Muster's key", strings.Contains(results[2], "hunter2"), false)
	check.Equal(t, "the image", r.model.Requests("go")[1].Messages[5].Images[0].Type, "image/png")
	adder := toolNames(r.model.Requests("add")[0])
	check.Equal(t, "an agent's share", fmt.Sprint(strings.Contains(adder, "get-sum"), strings.Contains(adder, "get-env"), strings.Contains(adder, "read_file")), "true false false")
	check.Equal(t, "explorer has none", strings.Contains(toolNames(r.model.Requests("look")[0]), "mcp"), false)

	r.settings.Approve, r.model.Info.Sees = permit.ReadOnly, false
	r.run("more")
	check.Equal(t, "a tool that changes things, in read-only", r.shape(), "main[gen mcp__all__toggle-simulated-logging:rejected gen]")
	check.Equal(t, "images for a model that cannot see", len(r.model.Requests("go")[2].Messages[5].Images), 0)
}

func TestMCPOverHTTPBesideServersThatAreDead(t *testing.T) {
	address := ollamatest.FreeAddress(t)
	server := exec.Command(everything, "streamableHttp")
	server.Env = append(os.Environ(), "PORT="+address.Port(), "NODE_OPTIONS=--experimental-global-webcrypto") // Debian 12 has Node 18
	check.OK(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	r := newRig(t, permit.All, script{"go": {use(call("mcp__a__echo", "message", "hi")), say("ok")}})
	deaf, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	defer deaf.Close()
	r.useMCP(map[string]config.MCPServer{
		"a":       {URL: address.String() + "/mcp"},
		"crashes": {Command: "sh", Args: []string{"-c", "echo no module found $KEY >&2"}, Env: map[string]any{"KEY": "sk-very-secret"}},
		"deaf":    {URL: "http://" + deaf.Addr().String()},
		"hangs":   {Command: "sleep", Args: []string{"600"}},
		"missing": {Command: "no-such-program"},
		"unset":   {Command: "sh", Args: []string{"${NO_SUCH_VARIABLE}"}},
	})
	check.Equal(t, "status", r.run("go").Status, core.Done)
	check.Equal(t, "result", r.named("mcp__a__echo").Message(llm.ToolResult).Text, "Echo: hi")
	check.Contains(t, r.trace().Notices, "crashes: no module found [hidden]", "deaf: it is still starting", "hangs: it is still starting", "no-such-program", "NO_SUCH_VARIABLE")
}
