package hosted_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/anthropic"
	"muster/core/llm/hosted"
	"muster/core/llm/ollama/ollamatest"
	"muster/core/llm/openai"
)

var adapters = map[string]func(hosted.Config) llm.Provider{
	"openai":    func(c hosted.Config) llm.Provider { return openai.New(c) },
	"anthropic": func(c hosted.Config) llm.Provider { return anthropic.New(c) },
}

func connect(t *testing.T, adapter, address, key string) llm.Provider {
	parsed, err := url.Parse(address + "/v1")
	check.OK(t, err)
	provider := adapters[adapter](hosted.Config{URL: parsed, Key: func() string { return key }, Listed: func(string) llm.Model { return llm.Model{} }, Fallback: 8192})
	t.Cleanup(provider.Close)
	return provider
}

// exchange is a server that gives its answers in order, and keeps the bodies that it was sent.
type exchange struct {
	llm.Provider
	bodies  []string
	headers http.Header
}

type answer struct {
	status int
	body   string
}

func events(lines ...string) answer {
	var body strings.Builder
	for _, line := range lines {
		var event struct{ Type string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Type != "" {
			body.WriteString("event: " + event.Type + "\n")
		}
		body.WriteString("data: " + line + "\n\n")
	}
	return answer{http.StatusOK, body.String()}
}

func serve(t *testing.T, adapter, key, models string, answers ...answer) *exchange {
	x := &exchange{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			fmt.Fprint(w, models)
			return
		}
		body, _ := io.ReadAll(r.Body) // a short read fails the checks
		next := answers[len(x.bodies)]
		x.bodies, x.headers = append(x.bodies, string(body)), r.Header
		if w.Header().Set("Retry-After", "7"); next.status == http.StatusOK {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		w.WriteHeader(next.status)
		fmt.Fprint(w, next.body)
	}))
	t.Cleanup(server.Close)
	x.Provider = connect(t, adapter, server.URL, key)
	return x
}

func hello() llm.Request {
	return llm.Request{
		Options:  llm.Options{Model: "m", Window: 8192, MaxOutput: 4000, Temperature: 1.2},
		Prompt:   llm.Prompt{System: "Be brief.", Tools: []llm.Tool{{Name: "read_file", Description: "Reads.", Schema: json.RawMessage(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`)}}},
		Messages: []llm.Message{{Role: llm.User, Text: "Hello"}},
	}
}

// followUp adds a reply and a result for each call.
func followUp(request llm.Request, reply llm.Reply) llm.Request {
	request.Messages = append(request.Messages, reply.Message)
	for _, call := range reply.Calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.ToolResult, Text: "content~", CallID: call.ID, ToolName: call.Name})
	}
	return request
}

func chat(t *testing.T, provider llm.Provider, request llm.Request) (llm.Reply, error) {
	return provider.Chat(t.Context(), request, func(llm.Delta) {})
}

func describe(reply llm.Reply) string {
	text := reply.Thinking + "|" + reply.Text
	for _, call := range reply.Calls {
		text += fmt.Sprintf("|%s %s", call.Name, call.Args)
	}
	return text
}

var picture = []llm.Image{{Type: "image/png", Data: []byte("png")}}

func TestBothAgainstARealServer(t *testing.T) {
	server := ollamatest.Start(t, 1)
	server.Create(t, "m", ollamatest.Script{
		Window: 4096, AfterTool: []string{"It is", " fine."},
		AfterUser: []string{"<think>", "Look.", "</think>", ollamatest.Call("read_file", `{"path":"a"}`), ollamatest.Call("read_file", `{"path":"b"}`)},
	})
	for adapter := range adapters {
		provider, request := connect(t, adapter, server.URL.String(), ""), hello()
		request.Think, request.Temperature = "true", 0
		_, err := provider.Describe(t.Context(), "m")
		check.OK(t, err)
		reply, err := chat(t, provider, request)
		check.OK(t, err)
		check.Equal(t, adapter, describe(reply), `Look.||read_file {"path":"a"}|read_file {"path":"b"}`)
		last, err := chat(t, provider, followUp(request, reply))
		check.OK(t, err)
		check.Equal(t, adapter, last.Text, "It is fine.")
		check.Equal(t, adapter+" counts tokens", last.Tokens.Sum() > reply.Tokens.Sum() && reply.Tokens.Output > 0, true)

		request.Model = "absent"
		_, err = chat(t, provider, request)
		check.Contains(t, fmt.Sprint(err), `has no model "absent"`)
	}
}

var openAIDone = events(`{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`, "[DONE]")

func TestOpenAIFragmentsThinkingImagesAndUsage(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "for another server")
	x := serve(t, "openai", "", `{"data":[{"id":"m","max_model_len":16384}]}`, events(
		`{"choices":[{"delta":{"reasoning_content":"Hm.","reasoning_details":[{"type":"reasoning.text","text":"H"},{"type":"reasoning.text","text":"m.","signature":"s"}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read_file","arguments":"{\"pa"}},{"index":1,"id":"b","function":{"name":"read_file"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"th\":\"x\"}"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"c","extra_content":{"google":1},"function":{"name":"read_file","arguments":"{\"path\":\"y\"}"}}]},"finish_reason":"tool_calls"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":2,"total_tokens":105,"prompt_tokens_details":{"cached_tokens":30}}}`, "[DONE]",
	), openAIDone, events(`{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"read_file","arguments":"{\"pa"}}]},"finish_reason":"length"}]}`))
	model, err := x.Describe(t.Context(), "m")
	check.OK(t, err)
	check.Equal(t, "window", model.Window, 16384)
	reply, err := chat(t, x, hello())
	check.OK(t, err)
	check.Equal(t, "reply", describe(reply), `Hm.||read_file {"path":"x"}|read_file {}|read_file {"path":"y"}`)
	check.Equal(t, "tokens", reply.Tokens, llm.Tokens{Input: 70, Cached: 30, Output: 5})
	check.Equal(t, "a key that is not this server's", x.headers.Get("Authorization"), "")

	next := followUp(hello(), reply)
	next.Messages[2].Images = picture
	_, err = chat(t, x, next)
	check.OK(t, err)
	check.Contains(t, x.bodies[1], `"reasoning_content":"Hm."`, `"include_usage":true`,
		`"reasoning_details":[{"signature":"s","text":"Hm.","type":"reasoning.text"}]`, `"extra_content":{"google":1}`, `"properties":{"path":{"type":"string"},"limit"`,
		`"tool_call_id":"c","role":"tool"},{"content":[{"image_url":{"url":"data:image/png;base64,cG5n"}`)
	reply, err = chat(t, x, hello())
	check.Equal(t, "a call that was cut off", fmt.Sprint(err, reply.Calls, reply.CutOff, reply.Malformed), "<nil> [] true true")
}

func TestARefusedParameterIsLeftOutFromThenOn(t *testing.T) {
	x := serve(t, "openai", "", "{}",
		answer{400, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`},
		answer{400, `{"error":{"message":"Unsupported value: 'temperature'"}}`}, openAIDone, openAIDone)
	for range 2 {
		_, err := chat(t, x, hello())
		check.OK(t, err)
	}
	check.Contains(t, x.bodies[3], `"max_completion_tokens":4000`)
	check.Equal(t, "refused ones", strings.Contains(x.bodies[3], "temperature") || strings.Contains(x.bodies[3], "max_tokens"), false)
}

func TestAnthropicThinkingCachingAndUsage(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "for another server")
	reply := events(
		`{"type":"message_start","message":{"usage":{"input_tokens":70,"cache_read_input_tokens":30,"cache_creation_input_tokens":9,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"hidden"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"toolu_a","name":"read_file","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"pa"}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"th\":\"x\"}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`)
	x := serve(t, "anthropic", "", `{"max_input_tokens":1000000,"capabilities":{"image_input":{"supported":true},"thinking":{"types":{"adaptive":{"supported":true}}}}}`, reply, reply, reply, reply)
	model, err := x.Describe(t.Context(), "m")
	check.OK(t, err)
	check.Equal(t, "model", fmt.Sprint(model.Window, model.Sees), "200000 true")
	first, err := chat(t, x, hello())
	check.OK(t, err)
	check.Equal(t, "reply", describe(first), `Hm.||read_file {"path":"x"}`)
	check.Equal(t, "tokens", first.Tokens, llm.Tokens{Input: 70, Cached: 30, CacheWrite: 9, Output: 5})
	check.Equal(t, "a key that is not this server's", x.headers.Get("X-Api-Key"), "")
	check.Contains(t, x.bodies[0], `"temperature":1`)
	check.Equal(t, "cache marks", strings.Count(x.bodies[0], `"cache_control":{"type":"ephemeral"}`), 2)

	next := followUp(followUp(hello(), first), first)
	next.Think, next.Messages[2].Images = "high", picture
	other, plain := next, next
	other.Model, plain.Tools = "other", nil
	for _, request := range []llm.Request{next, other, plain} {
		_, err = chat(t, x, request)
		check.OK(t, err)
	}
	check.Contains(t, x.bodies[1], `{"signature":"sig","thinking":"Hm.","type":"thinking"},{"data":"hidden","type":"redacted_thinking"},{"id":"toolu_a"`,
		`"tool_use_id":"toolu_1"`, `"type":"adaptive"`, `"effort":"high"`, `"data":"cG5n"`)
	check.Equal(t, "a temperature beside thinking", strings.Contains(x.bodies[1], "temperature"), false)
	check.Equal(t, "one model's thinking goes to another", strings.Contains(x.bodies[2], "sig"), false)
	check.Equal(t, "tool blocks with no tools", strings.Contains(x.bodies[3], "tool_use"), false)
}

func TestErrors(t *testing.T) {
	for adapter := range adapters {
		for says, c := range map[string]struct {
			answer
			retry bool
		}{
			"valid API key": {answer{401, `{"error":{"message":"Incorrect key: sk-sec***"}}`}, false},
			"no: [key]":     {answer{400, `{"error":{"message":"no: sk-secret"}}`}, false},
			"does not fit":  {answer{400, `{"error":{"message":"This model's maximum context length is 8192 tokens; max_tokens"}}`}, false},
			"pay up":        {answer{429, `{"error":{"code":"insufficient_quota","message":"pay up"}}`}, false},
			"slow down":     {answer{429, `{"error":{"message":"slow down"}}`}, true},
			"refused to answer": {map[string]answer{
				"openai":    events(`{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`),
				"anthropic": events(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`),
			}[adapter], false},
			"temperature, still": {answer{400, `{"error":{"message":"temperature, still"}}`}, false},
			"502":                {answer{502, ""}, true},
			"Overloaded":         {events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), true},
			"broke off before":   {events(`{"choices":[{"delta":{"content":"half"}}]}`), true},
		} {
			_, err := chat(t, serve(t, adapter, "sk-secret", "[]", c.answer, c.answer), hello())
			check.Contains(t, adapter+": "+fmt.Sprint(err), says)
			transient, retry := errors.AsType[llm.TransientError](err)
			check.Equal(t, adapter+" retries after "+says, retry, c.retry)
			check.Equal(t, "the key is in the error", strings.Contains(err.Error(), "sk-sec"), false)
			if says == "slow down" {
				check.Equal(t, "Retry-After", transient.After, 7*time.Second)
			}
		}
	}
}
