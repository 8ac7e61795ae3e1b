package export

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"muster/assets"
	"muster/core"
	"muster/core/llm"
	"muster/core/tools"
)

// The OTLP messages, in its JSON encoding. The attributes follow OpenTelemetry's GenAI conventions and Langfuse's.
type (
	otlpSpan struct {
		TraceID    string     `json:"traceId"`
		SpanID     string     `json:"spanId"`
		ParentID   string     `json:"parentSpanId,omitempty"`
		Name       string     `json:"name"`
		Kind       int        `json:"kind"`
		Start      int64      `json:"startTimeUnixNano,string"`
		End        int64      `json:"endTimeUnixNano,string"`
		Attributes attributes `json:"attributes"`
		Status     struct {
			Code    int    `json:"code,omitempty"`
			Message string `json:"message,omitempty"`
		} `json:"status"`
	}
	attribute struct {
		Key   string         `json:"key"`
		Value map[string]any `json:"value"`
	}
	attributes []attribute
)

const (
	kindInternal, kindClient = 1, 3
	statusError              = 2
	// maxContentTokens keeps one span well within what collectors accept.
	maxContentTokens = 200_000
)

// text adds keys with their values, but for the empty ones.
func (a *attributes) text(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			*a = append(*a, attribute{pairs[i], map[string]any{"stringValue": tools.Clip(pairs[i+1], maxContentTokens)}})
		}
	}
}

func (a *attributes) count(key string, value int64) {
	*a = append(*a, attribute{key, map[string]any{"intValue": strconv.FormatInt(value, 10)}})
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value) // these types always encode
	return string(encoded)
}

// hexID is the end of a UUID, which is its random part.
func hexID(id string, digits int) string {
	id = strings.ReplaceAll(id, "-", "")
	return id[max(len(id)-digits, 0):]
}

func (s sources) encode(node *core.Node) json.RawMessage {
	span := otlpSpan{
		TraceID: hexID(node.TraceID, 32), SpanID: hexID(node.ID, 16), ParentID: hexID(node.ParentID, 16),
		Name: node.Name, Kind: kindInternal, Start: node.Started.UnixNano(), End: node.Ended.UnixNano(),
	}
	a, input, output := &span.Attributes, node.Given(), node.Made()
	operation, observation := "", "span"
	switch node.Kind {
	case core.TraceSpan, core.AgentSpan:
		operation, observation = "invoke_agent", "agent"
		a.text("gen_ai.agent.id", node.ID)
	case core.ToolSpan:
		operation, observation = "execute_tool", "tool"
		a.text("gen_ai.tool.name", node.Name, "gen_ai.tool.call.id", node.Call().ID)
	case core.GenerationSpan:
		operation, observation, span.Kind = "chat", "generation", kindClient
		input, output = s.describeGeneration(a, node)
	default:
	}
	span.Name = strings.TrimSpace(operation + " " + node.Name)
	a.text("gen_ai.operation.name", operation, "langfuse.observation.type", observation, "gen_ai.agent.name", node.Agent,
		"gen_ai.conversation.id", node.ConversationID, "langfuse.session.id", node.ConversationID,
		"langfuse.observation.input", input, "langfuse.observation.output", output)
	if node.Status != core.Done {
		span.Status.Code, span.Status.Message = statusError, node.Problem
		a.text("error.type", string(node.Status), "langfuse.observation.status_message", node.Problem,
			"langfuse.observation.level", cmp.Or(map[core.Status]string{core.Failed: "ERROR"}[node.Status], "WARNING"))
	}
	return json.RawMessage(asJSON(span))
}

func (s sources) describeGeneration(a *attributes, node *core.Node) (input, output string) {
	u := node.Usage
	a.text("gen_ai.provider.name", node.Provider, "gen_ai.request.model", node.Model, "langfuse.observation.model.name", node.Model,
		"langfuse.observation.model.parameters", asJSON(node.Request.Options),
		"langfuse.observation.usage_details", asJSON(map[string]int64{
			"input": u.Input, "input_cached_tokens": u.Cached, "input_cache_creation": u.CacheWrite, "output": u.Output,
		}))
	a.count("gen_ai.usage.input_tokens", u.Sum()-u.Output)
	a.count("gen_ai.usage.cache_read.input_tokens", u.Cached)
	a.count("gen_ai.usage.output_tokens", u.Output)
	if u.Unpriced == 0 {
		a.text("langfuse.observation.cost_details", asJSON(map[string]core.Money{"total": u.Cost}))
	}
	if node.FirstToken > 0 {
		a.text("langfuse.observation.completion_start_time", node.Started.Add(node.FirstToken).UTC().Format(time.RFC3339Nano))
	}
	sent := []message{{Role: "system", Content: s.prompts[node.Request.PromptID].System}}
	for _, m := range node.Request.Pick(s.threads[node.Request.Thread]) {
		m.Images = nil
		sent = append(sent, messageOf(m))
	}
	return asJSON(sent), asJSON(messageOf(node.Message(llm.Assistant)))
}

func envelope(spans []json.RawMessage) string {
	var resource attributes
	resource.text("service.name", "muster", "service.version", assets.Version)
	type object = map[string]any
	return asJSON(object{"resourceSpans": []object{{
		"resource":   object{"attributes": resource},
		"scopeSpans": []object{{"scope": object{"name": "muster"}, "spans": spans}},
	}}})
}
