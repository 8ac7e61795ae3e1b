package ollama_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/ollama"
	"muster/core/llm/ollama/ollamatest"
)

var hello = llm.Request{
	Options:  llm.Options{Model: "m", Window: 512, MaxOutput: 64},
	Prompt:   llm.Prompt{System: "Be brief."},
	Messages: []llm.Message{{Role: llm.User, Text: "Hello"}},
}

func connect(t *testing.T, handler http.HandlerFunc) *ollama.Provider {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	check.OK(t, err)
	provider := ollama.New(ollama.Config{URL: address, Key: func() string { return "key" }})
	t.Cleanup(provider.Close)
	return provider
}

func chat(t *testing.T, request llm.Request, handler http.HandlerFunc) (llm.Reply, error) {
	return connect(t, handler).Chat(t.Context(), request, func(llm.Delta) {})
}

func TestWhatGoesOverTheWire(t *testing.T) {
	request := hello
	request.Think = "false"
	request.Messages = append(request.Messages,
		llm.Message{Role: llm.Assistant, Thinking: "Hm", Calls: []llm.Call{{ID: "1", Name: "f", Args: json.RawMessage(`{"z":1,"a":2}`)}}})
	reply, err := chat(t, request, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/chat" {
			return
		}
		body, _ := io.ReadAll(r.Body) // a short read fails the checks
		check.Contains(t, string(body), `"truncate":false`, `"shift":false`, `"num_ctx":512`, `"num_predict":64`, `"temperature":0`, `"think":false`,
			`"keep_alive":"30m0s"`, `"content":"","thinking":"Hm"`, `"arguments":{"z":1,"a":2}`)
		check.Equal(t, "key", r.Header.Get("Authorization"), "Bearer key")
		fmt.Fprintln(w, `{"message":{"tool_calls":[{"function":{"name":"a","arguments":{}}}]}}`)
		fmt.Fprintln(w, `{"message":{"tool_calls":[{"function":{"name":"b","arguments":{}}}]},"done":true,"prompt_eval_count":100,"prompt_eval_cached_count":30,"eval_count":5}`)
	})
	check.OK(t, err)
	check.Equal(t, "calls, the last chunk's included", len(reply.Calls), 2)
	check.Equal(t, "tokens", reply.Tokens, llm.Tokens{Input: 70, Cached: 30, Output: 5})
}

func TestOnlyDoneEndsAReply(t *testing.T) {
	for name, c := range map[string]struct {
		status    int
		body      string
		transient bool
	}{
		"no done":        {200, `{"message":{"content":"half"}}`, true},
		"empty 502":      {502, "", true},
		"error in a 200": {200, `{"error":"the runner died"}`, true},
		"busy":           {503, `{"error":"server busy"}`, true},
		"unparsed call":  {200, `{"error":"XML syntax error on line 3"}`, false},
		"bad request":    {400, `{"error":"no"}`, false},
		"signed out":     {401, `{"error":"no"}`, false},
	} {
		_, err := chat(t, hello, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		check.Equal(t, name+" is an error", err != nil, true)
		check.Equal(t, name+" is worth a retry", errors.As(err, new(llm.TransientError)), c.transient)
	}
}

func TestAnEmptyAnswerReportsItsStatus(t *testing.T) {
	provider := connect(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	_, err := provider.Chat(t.Context(), hello, func(llm.Delta) {})
	check.Equal(t, "a chat", fmt.Sprint(err), "Ollama failed: 502 Bad Gateway")
	_, err = provider.Models(t.Context())
	check.Equal(t, "a listing", fmt.Sprint(err), "Ollama failed: 502 Bad Gateway")
}

func TestAChatIsSignedWhereOllamaWantsThat(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	check.OK(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	check.OK(t, err)
	home := t.TempDir()
	check.Write(t, home, ".ollama/id_ed25519", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})))
	t.Setenv("HOME", home)
	t.Setenv("OLLAMA_AUTH", "1")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, signature, _ := strings.Cut(r.Header.Get("Authorization"), ":")
		if decoded, err := base64.StdEncoding.DecodeString(signature); err != nil || !ed25519.Verify(public, []byte(r.Method+","+r.RequestURI), decoded) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintln(w, `{"done":true}`)
	}))
	defer server.Close()
	_, err = ollama.New(ollama.Config{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}}).Chat(t.Context(), hello, func(llm.Delta) {})
	check.OK(t, err)
}

func TestAgainstARealServer(t *testing.T) {
	server := ollamatest.Start(t, 1)
	server.Create(t, "m", ollamatest.Script{Window: 512, AfterUser: []string{"<think>", "Let me see.", "</think>", "Good", " morning."}})
	provider := ollama.New(ollama.Config{URL: server.URL})
	defer provider.Close()

	model, err := provider.Describe(t.Context(), "m")
	check.OK(t, err)
	check.Equal(t, "model", model, llm.Model{Name: "m", Window: 512, Tools: true, Thinks: true})
	reply, err := provider.Chat(t.Context(), hello, func(llm.Delta) {})
	check.OK(t, err)
	check.Equal(t, "reply", reply.Thinking+"|"+reply.Text, "Let me see.|Good morning.")

	long := hello
	long.Messages = append([]llm.Message{{Role: llm.User, Text: strings.Repeat("task ", 200)}, {Role: llm.Assistant, Text: "ok"}}, hello.Messages...)
	_, err = provider.Chat(t.Context(), long, func(llm.Delta) {})
	check.Equal(t, "overflow", err, llm.ErrOverflow)
	_, err = provider.Describe(t.Context(), "other")
	check.Contains(t, fmt.Sprint(err), "ollama pull other")
}

func TestAServerIsStartedOnDemandAndStoppedOnClose(t *testing.T) {
	address := ollamatest.FreeAddress(t)
	_, err := ollama.New(ollama.Config{URL: address}).Models(t.Context())
	check.Contains(t, fmt.Sprint(err), address.Host, "ollama serve")

	provider := ollama.New(ollama.Config{URL: address, Launcher: ollamatest.Launcher(t, 1)})
	_, err = provider.Models(t.Context())
	check.OK(t, err)

	guest := ollama.New(ollama.Config{URL: address, Launcher: ollamatest.Launcher(t, 1)})
	_, err = guest.Models(t.Context())
	check.OK(t, err)
	guest.Close()
	connection, err := net.Dial("tcp", address.Host)
	check.OK(t, err) // a server that was found running is left running
	check.OK(t, connection.Close())

	provider.Close()
	_, err = net.Dial("tcp", address.Host)
	check.Contains(t, fmt.Sprint(err), "refused")
}
