package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
	"muster/core/llm/ollama/ollamatest"
	"muster/store"
)

// received is a span as the OpenTelemetry Collector's receiver understood it.
type received struct {
	Trace, ID, Parent, Name, Status string
	Start, End                      time.Time
	Attributes                      map[string]any
}

// startReceiver returns a function that ends the receiver, and gives all that it accepted.
func startReceiver(t *testing.T, address string) (stop func() []received) {
	program := filepath.Join(t.TempDir(), "receiver")
	if output, err := exec.Command("go", "build", "-C", "store/export/testdata/receiver", "-buildvcs=false", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	receiver := exec.CommandContext(t.Context(), program, address)
	input, err := receiver.StdinPipe()
	check.OK(t, err)
	pipe, err := receiver.StdoutPipe()
	check.OK(t, err)
	check.OK(t, receiver.Start())
	output := bufio.NewReader(pipe)
	_, err = output.ReadString('\n')
	check.OK(t, err)
	var spans []received
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines, span := json.NewDecoder(output), (received{}); lines.Decode(&span) == nil; span = (received{}) {
			spans = append(spans, span)
		}
	})
	return func() []received {
		check.OK(t, input.Close())
		reading.Wait()
		check.OK(t, receiver.Wait())
		return spans
	}
}

func TestACollectorGetsEachSpanOnceAlsoAfterItWasDown(t *testing.T) {
	u := newUser(t, New(Script{
		"Before": {Say("Not for the collector")},
		"Why":    {Use(Task("explorer", "Look")), Say("It rounds twice")},
		"Look":   {Use(Call("read_file", "path", "absent.go")), Say("Nothing there")},
		"Next":   {Say("Yes")}, "Last": {Say("Yes")},
	}).Serve(t))
	u.expect(args("run Before"), 0)
	address := ollamatest.FreeAddress(t).Host
	u.write("muster/config.toml", fmt.Sprintf("export.otlp_url = \"http://pk:hunter2@%s/v1/traces\"\nprices.scripted = { input = 100, output = 1000 }", address))
	down := u.expect(args("run Why"), 0, "Not exported", "does not answer")
	check.Equal(t, "the password is shown", strings.Contains(down.stderr, "hunter2"), false)

	stop := startReceiver(t, address)
	u.expect(args("run Next"), 0)
	u.expect(args("run Last"), 0)
	spans := stop()
	var names []string
	for i, span := range spans {
		names = append(names, span.Name)
		hasParent := slices.ContainsFunc(spans[:i], func(parent received) bool { return parent.ID == span.Parent && parent.Trace == span.Trace })
		check.Equal(t, "the parent of "+span.Name, hasParent, span.Name != "invoke_agent main")
		check.Equal(t, "its times", span.End.After(span.Start) && time.Since(span.Start) < time.Hour, true)
		check.Equal(t, "its conversation", len(fmt.Sprint(span.Attributes["langfuse.session.id"])), 36)
	}
	const turn = "invoke_agent main, chat scripted"
	check.Equal(t, "spans", strings.Join(names, ", "),
		turn+", execute_tool task, invoke_agent explorer#1, chat scripted, execute_tool read_file, chat scripted, chat scripted, "+turn+", "+turn)
	check.Contains(t, fmt.Sprint(spans[0].Attributes), "observation.input:Why", "observation.output:It rounds twice")
	check.Contains(t, fmt.Sprint(spans[1].Attributes), "usage.input_tokens:100", "cache_read.input_tokens:30", `"input":70`, `{"total":0.02}`, `"content":"Why"`)
	check.Contains(t, fmt.Sprint(spans[5].Status, spans[5].Attributes), "Error", "error.type:failed", `{"path":"absent.go"}`)
}

func TestEachStoredRequestIsWhatTheServerReceived(t *testing.T) {
	model := New(Script{
		"Go":   {Reply(llm.Message{Thinking: "Hm <b>", Calls: []llm.Call{Task("explorer", "Look 渲染")}}), Say(strings.Repeat("long ", 200)), Say("Yes"), Say("Summary"), Say("Fine")},
		"Look": {Use(Call("read_file", "path", "cart/total.go", "limit", 20)), Say("Twice")},
	})
	behind, err := url.Parse(model.Serve(t))
	check.OK(t, err)
	var mu sync.Mutex
	var bodies []string
	tap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.URL.Path == "/api/chat" {
			mu.Lock()
			bodies = append(bodies, strings.TrimSpace(string(body)))
			mu.Unlock()
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	defer tap.Close()
	u := newUser(t, tap.URL)
	id := decode[run](u, 0, "run", "Go").ConversationID
	for _, prompt := range []string{"Sure?", "/compact", "And now?"} {
		u.expect(args("run --continue", id, prompt), 0)
	}

	db, err := store.Open(filepath.Join(u.home, "muster", "muster.db"))
	u.check(err)
	defer func() { u.check(db.Close()) }()
	record, err := db.Record(id)
	u.check(err)
	var rebuilt []string
	for _, trace := range record.Traces {
		for node := range trace.All() {
			if node.Kind == core.GenerationSpan {
				request, err := db.Request(node.Span)
				u.check(err)
				body, err := core.WireBody(node.Request.Protocol, request)
				u.check(err)
				rebuilt = append(rebuilt, strings.TrimSpace(string(body)))
			}
		}
	}
	mu.Lock()
	defer mu.Unlock()
	check.Equal(t, "requests", len(rebuilt), 7)
	check.Equal(t, "bodies", strings.Join(rebuilt, "\n"), strings.Join(bodies, "\n"))
	check.Contains(t, rebuilt[6], "Summary of the earlier steps")
}

func TestExportsKeepTextAsText(t *testing.T) {
	u := newUser(t, New(Script{"=SUM": {Use(Call("bash", "command", "echo '```</details>'")), Say("All **done**"),
		Say("![a](http://x) <img src=x> `<b>`\n\n````\n```\n````\n\n~~~go\n<cut")}}).Serve(t))
	result := decode[run](u, 0, "run", "--approve", "all", "=SUM(A1);@x <b>")
	check.Contains(t, u.expect(args("export", result.ConversationID), 0).stdout,
		"> =SUM(A1);@x \\<b>\n", "&lt;/details&gt;&#39; (done)</summary>\n\n````\n```</details>\n````", "\nAll **done**\n")

	u.expect(args("run --continue", result.ConversationID, "More"), 0)
	check.Contains(t, u.expect(args("export", result.ConversationID), 0).stdout, "\n\\![a](http://x) \\<img src=x> `<b>`\n\n````\n```\n````\n\n~~~go\n<cut\n~~~\n")

	var trace struct {
		Input, Output string
		Children      []struct {
			Input   string
			Request struct{ Prompt, Thread string }
		}
		Prompts map[string]struct{ System string }
		Threads map[string][]struct{ Content string }
	}
	u.check(json.Unmarshal([]byte(u.expect(args("export", result.TraceID), 0).stdout), &trace))
	request := trace.Children[0].Request
	check.Equal(t, "the trace", trace.Input+trace.Output+trace.Threads[request.Thread][0].Content, "=SUM(A1);@x <b>All **done**=SUM(A1);@x <b>")
	check.Contains(t, trace.Children[1].Input+trace.Prompts[request.Prompt].System, "echo", u.project)

	rows, err := csv.NewReader(strings.NewReader(u.expect(args("costs --by conversation --csv"), 0).stdout)).ReadAll()
	u.check(err)
	check.Equal(t, "the title's cell", rows[1][len(rows[1])-1], "'=SUM(A1);'@x <b>")
	u.expect(args("export nothing"), 2, "not found")
}
