package llmtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"muster/core/llm"
)

// Serve offers the model over Ollama's protocol, on loopback, for tests of the built binary.
func (m *Model) Serve(t testing.TB) (url string) {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/tags", func(w http.ResponseWriter, _ *http.Request) {
		send(w, api.ListResponse{Models: []api.ListModelResponse{{Name: m.Info.Name}}})
	})
	routes.HandleFunc("/api/show", m.serveShow)
	routes.HandleFunc("/api/chat", m.serveChat)
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func send(w http.ResponseWriter, value any) {
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
	w.(http.Flusher).Flush()
}

func (m *Model) serveShow(w http.ResponseWriter, r *http.Request) {
	var asked api.ShowRequest
	err := json.NewDecoder(r.Body).Decode(&asked)
	if err == nil {
		_, err = m.Describe(r.Context(), asked.Model)
	}
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
		send(w, map[string]string{"error": err.Error()})
		return
	}
	capabilities := []model.Capability{model.CapabilityCompletion, model.CapabilityThinking}
	if m.Info.Tools {
		capabilities = append(capabilities, model.CapabilityTools)
	}
	send(w, api.ShowResponse{Capabilities: capabilities, ModelInfo: map[string]any{"general.architecture": "llama", "llama.context_length": m.Info.Window}})
}

func (m *Model) serveChat(w http.ResponseWriter, r *http.Request) {
	var wire api.ChatRequest
	if err := json.NewDecoder(r.Body).Decode(&wire); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if len(wire.Messages) == 0 {
		m.Preloads.Add(1)
		send(w, api.ChatResponse{Done: true, DoneReason: "load"})
		return
	}
	request := llm.Request{Options: llm.Options{Model: wire.Model}, Prompt: llm.Prompt{System: wire.Messages[0].Content}}
	for _, message := range wire.Messages[1:] {
		request.Messages = append(request.Messages, llm.Message{Role: llm.Role(message.Role), Text: message.Content})
	}
	reply, err := m.Chat(r.Context(), request, func(delta llm.Delta) {
		send(w, api.ChatResponse{Message: api.Message{Content: delta.Text, Thinking: delta.Thinking}})
	})
	last := api.ChatResponse{Done: true, DoneReason: "stop", Metrics: api.Metrics{
		PromptEvalCount: int(reply.Tokens.Input + reply.Tokens.Cached), PromptEvalCachedCount: new(int(reply.Tokens.Cached)), EvalCount: int(reply.Tokens.Output),
	}}
	for _, call := range reply.Calls {
		function := api.ToolCallFunction{Name: call.Name}
		if err == nil {
			err = function.Arguments.UnmarshalJSON(call.Args)
		}
		last.Message.ToolCalls = append(last.Message.ToolCalls, api.ToolCall{ID: call.ID, Function: function})
	}
	if err != nil {
		send(w, map[string]string{"error": err.Error()})
		return
	}
	send(w, last)
}
