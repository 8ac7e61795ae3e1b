// Package hosted is what the OpenAI and Anthropic adapters share: keys, errors, and learning
// which optional parameters a server refuses.
package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"muster/core/llm"
)

// maxWindow keeps requests affordable, and below where some models' higher prices begin.
const maxWindow = 200_000

// Config says where a server is and how to use it.
type Config struct {
	URL *url.URL
	// Key is asked again for as long as it gives none, or one that is refused.
	Key func() string
	// Window and Sees, if set, win over what the server says.
	Window int
	Sees   bool
	// Listed is what is known of a model without asking, and Fallback the window of one that nobody knows.
	Listed   func(model string) llm.Model
	Fallback int
}

// Server is embedded by an adapter.
type Server struct {
	Config
	Client *http.Client

	mu      sync.Mutex
	key     string
	refused map[[2]string]bool
}

// New returns a server without contacting it.
func New(config Config) *Server {
	return &Server{Config: config, refused: map[[2]string]bool{}, Client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, ForceAttemptHTTP2: true},
		// Go would send a key in a custom header on to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// APIKey returns the key, or "".
func (s *Server) APIKey() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == "" {
		s.key = s.Key()
	}
	return s.key
}

// Preload implements llm.Provider. These protocols have no way to.
func (s *Server) Preload(context.Context, string) error { return nil }

// Close implements llm.Provider.
func (s *Server) Close() { s.Client.CloseIdleConnections() }

// Complete fills in what the server left unsaid of a model.
func (s *Server) Complete(reported llm.Model) llm.Model {
	listed := s.Listed(reported.Name)
	window := min(cmp.Or(reported.Window, listed.Window, s.Fallback), cmp.Or(listed.Window, maxWindow), maxWindow)
	return llm.Model{
		Name: reported.Name, Window: cmp.Or(s.Window, window), MaxOutput: cmp.Or(reported.MaxOutput, listed.MaxOutput),
		Sees: s.Sees || reported.Sees || listed.Sees, Tools: true, Thinks: true,
	}
}

// Failure is an answer with an error status.
type Failure struct {
	Status int
	Header http.Header
	Body   string
}

func (f Failure) Error() string {
	var body struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.Unmarshal([]byte(f.Body), &body) // any other body is shown as it is
	message := fmt.Sprintf("%.500s", strings.TrimSpace(cmp.Or(body.Error.Message, body.Message, f.Body)))
	if f.Status == http.StatusOK { // it came within a stream
		return message
	}
	return fmt.Sprint(f.Status, " ", message)
}

// ErrRefused is a reply that was withheld.
var ErrRefused = errors.New("the model or its provider's filter refused to answer. Put the request another way")

// Inquire asks what a server knows of its models. Many serve models that they cannot describe, so
// only a server that is not there at all is an error.
func (s *Server) Inquire(ctx context.Context, ask func(context.Context) error) error {
	const patience = 10 * time.Second
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := ask(bounded)
	if llm.DialFailure(err) != nil || ctx.Err() != nil {
		return s.Explain(ctx, err, "")
	}
	return nil
}

var (
	overflowed = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|prompt is too long|too many tokens`)
	noCredit   = regexp.MustCompile(`insufficient_quota|credit balance`)
)

// Explain turns an error into the cause and the next step, without the key.
func (s *Server) Explain(ctx context.Context, err error, model string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, _ := errors.AsType[Failure](err)
	address, text := s.URL.Host, err.Error()
	if key := s.APIKey(); key != "" {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	if cause := llm.DialFailure(err); cause != nil {
		return fmt.Errorf("%s does not answer (%w). Start the server, or correct the provider's url", address, cause)
	}
	switch status := failure.Status; {
	case errors.Is(err, ErrRefused):
		return err
	case status == http.StatusUnauthorized: // its text may quote the key in part
		s.mu.Lock()
		defer s.mu.Unlock()
		s.key = ""
		return fmt.Errorf("%s wants a valid API key. Set one under Providers or with `muster key`, or name its variable in api_key_env", address)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s has no model %q (%s). Check the name, and the provider's url", address, model, text)
	case status != http.StatusTooManyRequests && overflowed.MatchString(text):
		return llm.ErrOverflow
	case status == 0 || status == http.StatusOK && !strings.Contains(failure.Body, "invalid_request_error") || status == http.StatusRequestTimeout || status >= 500,
		status == http.StatusTooManyRequests && !noCredit.MatchString(failure.Body):
		return llm.TransientError{Err: fmt.Errorf("%s failed: %s", address, text), After: llm.RetryAfter(failure.Header)}
	}
	return fmt.Errorf("%s refused the request: %s", address, text)
}

// Sends reports whether an optional parameter has not been refused for a model.
func (s *Server) Sends(model, parameter string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.refused[[2]string{model, parameter}]
}

// Negotiate sends a request, and again without each optional parameter that the server names in
// refusing it. Servers differ in which they take, and a refusal costs nothing.
func (s *Server) Negotiate(ctx context.Context, model string, optional []string, send func() (llm.Reply, error)) (llm.Reply, error) {
	for {
		// Taken before sending, since another agent may be refused the same thing meanwhile.
		sent := slices.DeleteFunc(slices.Clone(optional), func(parameter string) bool { return !s.Sends(model, parameter) })
		reply, err := send()
		if err == nil {
			return reply, nil
		}
		failure, _ := errors.AsType[Failure](err)
		named := slices.IndexFunc(sent, func(parameter string) bool { return strings.Contains(failure.Body, parameter) })
		if named < 0 || failure.Status != http.StatusBadRequest && failure.Status != http.StatusUnprocessableEntity || overflowed.MatchString(failure.Body) {
			return reply, s.Explain(ctx, err, model)
		}
		s.mu.Lock()
		s.refused[[2]string{model, sent[named]}] = true
		s.mu.Unlock()
	}
}

// Finish keeps a reply's calls only if each has an object as its arguments.
func Finish(reply llm.Reply) llm.Reply {
	for i, call := range reply.Calls {
		var object map[string]json.RawMessage
		if strings.TrimSpace(string(call.Args)) == "" && !reply.CutOff {
			reply.Calls[i].Args = json.RawMessage("{}")
		} else if json.Unmarshal(call.Args, &object) != nil || object == nil || reply.CutOff && i == len(reply.Calls)-1 {
			reply.Calls, reply.Malformed = nil, true
			break
		}
	}
	return reply
}
