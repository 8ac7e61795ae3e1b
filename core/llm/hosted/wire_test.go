package hosted_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"muster/core"
	"muster/core/check"
	"muster/core/config"
	"muster/core/llm"
	"muster/core/llm/ollama"
	"muster/core/llm/textcalls"
)

// stored is a request as it comes back from being kept as JSON.
func stored(t *testing.T, request llm.Request, dialect string) (back llm.Request) {
	request.Dialect = dialect
	encoded, err := json.Marshal(request)
	check.OK(t, err)
	check.OK(t, json.Unmarshal(encoded, &back))
	return back
}

func TestWireBodyIsWhatTheServerGot(t *testing.T) {
	for protocol, c := range map[string]struct {
		done             answer
		refuses, dialect string
	}{
		config.Ollama:    {done: answer{200, `{"done":true}`}},
		config.OpenAI:    {openAIDone, "temperature", "no-temperature"},
		config.Anthropic: {events(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`), "cache_control", "adaptive-thinking no-cache_control"},
	} {
		var received string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, `{"capabilities":{"thinking":{"types":{"adaptive":{"supported":true}}}}}`)
				return
			}
			body, _ := io.ReadAll(r.Body) // a short read fails the checks
			switch received = string(body); {
			case c.refuses != "" && strings.Contains(received, c.refuses):
				http.Error(w, "unknown: "+c.refuses, http.StatusBadRequest)
			case strings.Contains(received, "Fail."):
				w.WriteHeader(http.StatusBadGateway)
			default:
				fmt.Fprint(w, c.done.body)
			}
		}))
		defer server.Close()
		var provider llm.Provider = ollama.New(ollama.Config{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}})
		if protocol != config.Ollama {
			provider = connect(t, protocol, server.URL, "")
		}
		for name, change := range map[string]func(*llm.Request){
			"as it is":        func(*llm.Request) {},
			"tools as text":   func(r *llm.Request) { r.ToolsAsText = true },
			"blind":           func(r *llm.Request) { r.Blind = true },
			"format":          func(r *llm.Request) { r.Tools, r.Format = nil, `{"type": "object"}` },
			"a stale dialect": func(r *llm.Request) { r.Dialect = "no-thinking no-stream_options" },
			"fails":           func(r *llm.Request) { r.System = "Fail." },
		} {
			request := followUp(hello(), llm.Reply{Message: llm.Message{Role: llm.Assistant, Calls: []llm.Call{
				{ID: "a", Name: "read_file", Args: json.RawMessage(`{"path": "<a> & \\u003c", "limit": 1}`)},
			}}})
			request.Think, request.Messages[2].Images = "high", picture
			change(&request)
			reply, err := textcalls.Chat(t.Context(), provider, request, func(llm.Delta) {})
			what := fmt.Sprint(protocol, ", ", name, ", ", err)
			check.Equal(t, what+": error", err != nil, name == "fails")
			check.Equal(t, what+": dialect", reply.Dialect, c.dialect)
			check.Equal(t, what+": the image", strings.Contains(received, "cG5n"), !request.Blind)
			body, err := core.WireBody(protocol, stored(t, request, reply.Dialect))
			check.OK(t, err)
			check.Equal(t, what, string(body), received)
		}
	}
	_, err := core.WireBody("smoke", hello())
	check.Contains(t, fmt.Sprint(err), "smoke")
}

func TestAFailedDescriptionIsAskedForAgainLater(t *testing.T) {
	for adapter := range adapters {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Connection", "close") // an idle one would keep the fake clock from moving
			if asked.Add(1) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				fmt.Fprint(w, `{"data":[{"id":"m","max_model_len":16384}],"max_input_tokens":16384}`)
			}
		}))
		defer server.Close()
		synctest.Test(t, func(t *testing.T) {
			provider := connect(t, adapter, server.URL, "")
			var windows []int
			for _, pause := range []time.Duration{0, time.Second, time.Minute, time.Hour} {
				time.Sleep(pause)
				model, err := provider.Describe(t.Context(), "m")
				check.OK(t, err)
				windows = append(windows, model.Window)
			}
			check.Equal(t, adapter, fmt.Sprint(windows, asked.Load()), "[8192 8192 16384 16384] 2")
		})
	}
}

func TestStreamsThatBendTheProtocol(t *testing.T) {
	x := serve(t, "openai", "sk-1", "{}", answer{200, ": waiting\r\n\r\ndata:\r\n\r\n" +
		"data:{\"error\":null,\"usage\":0,\r\ndata: \"choices\":[{\"delta\":{\"content\":\"" + strings.Repeat("x", 1<<20) + "\"}}]}\r\n\r\n" +
		`data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"read_file","arguments":{"path":"a"}}}]},"finish_reason":"stop"}]}`})
	reply, err := chat(t, x, hello())
	check.OK(t, err)
	check.Equal(t, "reply", fmt.Sprint(len(reply.Text), strings.ReplaceAll(describe(reply), "x", "")), `1048576||read_file {"path":"a"}`)
	check.Equal(t, "key", x.headers.Get("Authorization"), "Bearer sk-1")

	x = serve(t, "anthropic", "sk-1", "{}", events(`{"type":"ping"}`, `{"type":"content_block_delta","index":3,"delta":{"text":"x"}}`))
	_, err = chat(t, x, hello())
	check.Contains(t, fmt.Sprint(err), "block 3")
	check.Equal(t, "headers", x.headers.Get("X-Api-Key")+" "+x.headers.Get("Anthropic-Version"), "sk-1 2023-06-01")
}
