package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"muster/core/check"
	"muster/core/config"
)

// faulty panics on the path /faulty once the session is open.
type faulty struct{ http.RoundTripper }

func (f faulty) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/faulty" && request.Method == http.MethodPost {
		body, _ := request.GetBody() // it is in memory
		if text, _ := io.ReadAll(body); strings.Contains(string(text), "tools/list") {
			panic("broken")
		}
	}
	return f.RoundTripper.RoundTrip(request)
}

func TestAPanicWhileAServerStartsFailsOnlyThatServer(t *testing.T) {
	remote := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	mcp.AddTool(remote, &mcp.Tool{Name: "ping"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return remote }, nil))
	defer web.Close()
	defer func(sound http.RoundTripper) { http.DefaultTransport = sound }(http.DefaultTransport)
	http.DefaultTransport = faulty{http.DefaultTransport}

	var pool Pool
	defer pool.Close()
	statuses := pool.Connect(t.Context(), Setup{Project: check.Dir(t), Servers: map[string]config.MCPServer{
		"faulty": {URL: web.URL + "/faulty", StartupSeconds: 60}, "sound": {URL: web.URL, StartupSeconds: 60},
	}})
	check.Contains(t, fmt.Sprint(statuses[0].Err), "the MCP client crashed in pool_test.go:", "broken")
	check.OK(t, statuses[1].Err)
	check.Equal(t, "the other's tools", len(statuses[1].Tools), 1)
}
