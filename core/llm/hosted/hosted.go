// Package hosted is what the OpenAI and Anthropic adapters share: HTTP, keys, errors, and learning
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

	"muster/core/llm"
)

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
	sign   func(header http.Header, key string)

	mu        sync.Mutex
	key       string
	refused   map[[2]string]bool
	described map[string]inquiry
}

// New returns a server without contacting it. Sign adds the protocol's headers to a request.
func New(config Config, sign func(header http.Header, key string)) *Server {
	return &Server{Config: config, sign: sign, refused: map[[2]string]bool{}, described: map[string]inquiry{}, Client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, ForceAttemptHTTP2: true},
		// Go would send a key in a custom header on to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// apiKey returns the key, or "".
func (s *Server) apiKey() string {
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
	if key := s.apiKey(); key != "" {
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

// In a dialect, which is a list of words, this marks a parameter that the server has refused.
const without = "no-"

// Has reports whether a word is in the request's dialect.
func Has(request llm.Request, word string) bool {
	return slices.Contains(strings.Fields(request.Dialect), word)
}

// Sends reports whether the request's dialect allows an optional parameter.
func Sends(request llm.Request, parameter string) bool { return !Has(request, without+parameter) }

// withRefusals adds to the request's dialect what its model has refused so far.
func (s *Server) withRefusals(request llm.Request, optional []string) llm.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, parameter := range optional {
		if s.refused[[2]string{request.Model, parameter}] {
			request.Dialect = strings.TrimSpace(request.Dialect + " " + without + parameter)
		}
	}
	return request
}

// Negotiate sends a request, and again without each optional parameter that the server names in
// refusing it. Servers differ in which they take, and a refusal costs nothing.
func (s *Server) Negotiate(ctx context.Context, request llm.Request, optional []string,
	encode func(llm.Request) ([]byte, error), send func(body []byte) (llm.Reply, error),
) (llm.Reply, error) {
	for {
		sent := s.withRefusals(request, optional)
		body, err := encode(sent)
		if err != nil {
			return llm.Reply{Dialect: sent.Dialect}, err
		}
		reply, err := send(body)
		if reply.Dialect = sent.Dialect; err == nil {
			return reply, nil
		}
		failure, _ := errors.AsType[Failure](err)
		named := slices.IndexFunc(optional, func(parameter string) bool {
			return Sends(sent, parameter) && strings.Contains(failure.Body, parameter)
		})
		if named < 0 || failure.Status != http.StatusBadRequest && failure.Status != http.StatusUnprocessableEntity || overflowed.MatchString(failure.Body) {
			return reply, s.Explain(ctx, err, request.Model)
		}
		s.mu.Lock()
		s.refused[[2]string{request.Model, optional[named]}] = true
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
