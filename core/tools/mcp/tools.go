package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"muster/core/config"
	"muster/core/permit"
	"muster/core/schema"
	"muster/core/tools"
)

const (
	callTimeout          = 10 * time.Minute
	maxDescriptionTokens = 250
	// maxName is the longest tool name that every provider takes.
	maxName = 64
)

var notInNames = regexp.MustCompile(`[^\w-]`)

// toolName adds a hash where the plain name is too long, or is taken.
func toolName(server, tool string, taken []tools.Tool) string {
	name := notInNames.ReplaceAllString(config.MCPPrefix+server+"__"+tool, "_")
	if len(name) > maxName || slices.ContainsFunc(taken, func(other tools.Tool) bool { return other.Name == name }) {
		return fmt.Sprintf("%.*s_%.4x", maxName-9, name, sha256.Sum256([]byte(server+tool)))
	}
	return name
}

func listTools(ctx context.Context, server string, session *mcp.ClientSession, l *link) (listed []tools.Tool, _ error) {
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		listed = append(listed, adapt(toolName(server, tool.Name, listed), tool, session, l))
	}
	return listed, nil
}

func adapt(name string, tool *mcp.Tool, session *mcp.ClientSession, l *link) tools.Tool {
	original, _ := json.Marshal(tool.InputSchema) // it came as JSON
	checker, _ := schema.Compile(original)        // without one, the server does the checking
	simple := schema.Simplify(original)
	readOnly := tool.Annotations != nil && tool.Annotations.ReadOnlyHint
	prepare := func(w *tools.Workspace, raw json.RawMessage) (tools.Action, error) {
		args, err := simple.Coerce(raw)
		if err == nil && checker != nil {
			_, err = checker.Extract(string(args))
		}
		if err != nil {
			return tools.Action{}, fmt.Errorf("the arguments do not fit %s: %w", name, err)
		}
		run := func(ctx context.Context, gate tools.Gate) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: args})
			if err != nil {
				return "", errors.New("the MCP server failed: " + l.redact(err.Error()))
			}
			text := tools.Clip(describe(result, w, gate), w.Budget)
			if result.IsError {
				return "", errors.New(text)
			}
			return text, nil
		}
		return tools.Action{Need: permit.Need{Kind: permit.MCP, Tool: name, ReadOnly: readOnly}, Title: string(args), Run: run}, nil
	}
	return tools.Tool{
		Name: name, Description: tools.Head(tool.Description, maxDescriptionTokens), Concurrent: readOnly,
		Foreign: &tools.Foreign{Schema: simple.JSON(), Prepare: prepare},
	}
}

func describe(result *mcp.CallToolResult, w *tools.Workspace, gate tools.Gate) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ImageContent:
			shown, err := w.ShowImage(gate, content.Data)
			if err != nil {
				shown = fmt.Sprintf("[An image was left out: %v.]", err)
			}
			parts = append(parts, shown)
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil {
				parts = append(parts, cmp.Or(resource.Text, "[Binary content was left out: "+resource.URI+"]"))
			}
		case *mcp.ResourceLink:
			parts = append(parts, "[Resource "+content.Name+": "+content.URI+"]")
		default:
			parts = append(parts, "[Content that is neither text nor an image was left out.]")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		structured, _ := json.Marshal(result.StructuredContent) // it came as JSON
		return string(structured)
	}
	return cmp.Or(strings.Join(parts, "\n"), "[No output.]")
}
