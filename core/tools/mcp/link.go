package mcp

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"muster/core/config"
	"muster/core/permit"
	"muster/core/proc"
)

// link is the way to one server.
type link struct {
	transport mcp.Transport
	// program is nil for a server that is reached over HTTP.
	program *exec.Cmd
	project string
	headers map[string]string
	// secrets are the values of its variables and headers, which errors must not repeat.
	secrets []string
	missing string

	mu     sync.Mutex
	stderr []byte
}

var variable = regexp.MustCompile(`\$\{(\w+)(:-([^}]*))?\}`)

func (l *link) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		if parts[1] == "workspaceFolder" {
			return l.project
		}
		value, set := os.LookupEnv(parts[1])
		if !set && parts[2] == "" {
			l.missing = parts[1]
		}
		return cmp.Or(l.secret(value), parts[3])
	})
}

func (l *link) secret(value string) string {
	const shortest = 8 // less is a switch or a port
	if len(value) >= shortest {
		l.secrets = append(l.secrets, value, "[hidden]", url.QueryEscape(value), "[hidden]")
	}
	return value
}

// end kills whatever the program has left behind.
func (l *link) end() {
	if l.program != nil && l.program.Process != nil {
		proc.KillGroup(l.program)
	}
}

func (l *link) redact(text string) string { return strings.NewReplacer(l.secrets...).Replace(text) }

func newLink(setup Setup, settings config.MCPServer) (*link, error) {
	l := &link{project: setup.Project, headers: map[string]string{}}
	for name, value := range settings.Headers {
		l.headers[name] = l.secret(l.expand(value))
	}
	// Its headers would follow a redirect to any host.
	client := &http.Client{Transport: l, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != via[0].URL.Host || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	switch {
	case settings.URL == "":
		l.program = l.command(setup, settings)
		l.transport = &mcp.CommandTransport{Command: l.program, TerminateDuration: 500 * time.Millisecond}
	case strings.EqualFold(settings.Type, "sse"):
		l.transport = &mcp.SSEClientTransport{Endpoint: l.expand(settings.URL), HTTPClient: client}
	default:
		l.transport = &mcp.StreamableClientTransport{Endpoint: l.expand(settings.URL), HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true}
	}
	if l.missing != "" {
		return nil, fmt.Errorf("its settings need the environment variable %s, which is not set", l.missing)
	}
	return l, nil
}

func (l *link) command(setup Setup, settings config.MCPServer) *exec.Cmd {
	var args []string
	for _, arg := range settings.Args {
		args = append(args, l.expand(arg))
	}
	command := exec.Command(proc.Find(l.expand(settings.Command)), args...)
	command.Env = append(proc.Environ(setup.KeyVariables...), "PATH="+proc.LoginPath())
	for name, value := range settings.Env {
		command.Env = append(command.Env, name+"="+l.secret(l.expand(fmt.Sprint(value))))
	}
	command.Dir, command.Stderr, command.WaitDelay = setup.Project, l, time.Second
	if dir, err := permit.Resolve(setup.Project, l.expand(settings.Dir)); err == nil {
		command.Dir = dir.Real
	}
	proc.Isolate(command)
	return command
}

// RoundTrip adds the configured headers.
func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range l.headers {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Write keeps the end of what the program says on stderr.
func (l *link) Write(data []byte) (int, error) {
	const kept = 2000
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stderr = append(l.stderr, data...)
	l.stderr = l.stderr[max(len(l.stderr)-kept, 0):]
	return len(data), nil
}

func (l *link) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.ToValidUTF8(strings.TrimSpace(l.redact(string(l.stderr))), "")
}
