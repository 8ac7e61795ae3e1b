package main

import (
	"fmt"
	"strings"
	"testing"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/core/llm/ollama/ollamatest"
)

func TestAParentAndItsChildrenOnThreeProviders(t *testing.T) {
	server := ollamatest.Start(t, 1)
	server.Create(t, "boss", ollamatest.Script{Window: 8192, AfterTool: []string{"All done."}, AfterUser: []string{
		ollamatest.Call("task", `{"subagent_type":"explorer","prompt":"Find"}`), ollamatest.Call("task", `{"subagent_type":"reviewer","prompt":"Check"}`),
	}})
	server.Create(t, "worker", ollamatest.Script{Window: 8192, AfterUser: []string{ollamatest.Call("read_file", `{"path":"cart/tax.go"}`)}, AfterTool: []string{"Read."}})
	u := newUser(t, server.URL.Host)
	u.write("muster/agents/explorer.md", "---\nmodel: cheap/worker\n---\n")
	u.write("muster/config.toml", fmt.Sprintf(`
model = "strong/boss"
subagents.model = "worker"
providers.strong = { kind = "anthropic", url = %q, api_key_env = "WORK_KEY", context = 16384 }
providers.cheap = { kind = "openai", url = "%s/v1", api_key_env = "WORK_KEY" }
prices."strong/boss" = { input = 3, cached_input = 0.3, output = 15 }
prices."cheap/worker" = { input = 0.151, cached_input = 0.075, output = 0.607 }
`, server.URL, server.URL))
	command := u.command("run", "Go")
	command.Env = append(command.Env, "WORK_KEY=sk-very-secret")
	ran := u.wait(command)
	check.Equal(t, "answer, after "+ran.stderr, ran.stdout, "All done.\n")

	trace := decode[span](u, 0, "trace")
	check.Equal(t, "trace", trace.shape(), "main[gen task[explorer#1[gen read_file gen]] task[reviewer#2[gen read_file gen]] gen]")
	billionths := map[string][3]int{"strong/boss": {3000, 300, 15000}, "cheap/worker": {151, 75, 607}, "worker": {}}
	total := 0
	for _, row := range decode[[]cost](u, 0, "costs", "--by", "model") {
		rates, used := billionths[row.Key], row.Total
		want := used.Input*rates[0] + used.Cached*rates[1] + used.Output*rates[2]
		check.Equal(t, row.Key, fmt.Sprint(used.Requests, used.CostUSD, used.Input > 0), fmt.Sprint(2, float64(want)/1e9, true))
		total += want
	}
	check.Equal(t, "the trace's cost", trace.Total.CostUSD, float64(total)/1e9)
	check.Equal(t, "the key is stored or shown", strings.Contains(u.read("muster/muster.db")+u.read("muster/muster.db-wal")+ran.stderr, "sk-very"), false)
}

func TestAProjectsMCPServersStartOnlyWhenTrusted(t *testing.T) {
	u := newUser(t, New(Script{"one": {Say("ok")}, "two": {Say("ok")}}).Serve(t))
	u.write("shop-api/.mcp.json", "\uFEFF{\"mcpServers\": {\"mine\": {\"command\": \"touch\", \"args\": [\"started\"],}}} // ours\r\n")
	u.expect(args("run one"), 0, ".mcp.json is not used without --trust")
	check.Equal(t, "untrusted", u.read("shop-api/started"), "<none>")
	u.expect(args("run --trust two"), 0, "goes without the MCP server mine")
	check.Equal(t, "trusted", u.read("shop-api/started"), "")
}
