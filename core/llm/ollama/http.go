package ollama

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/auth"
	"github.com/ollama/ollama/envconfig"

	"muster/core/llm"
)

// chunk is one line of a reply.
type chunk struct {
	api.ChatResponse
	Error string
}

// streamChat stands in for the client's Chat, which allocates 8 MB for each request and takes an
// error status without a body for success.
func (p *Provider) streamChat(ctx context.Context, body []byte, take func(api.ChatResponse)) error {
	// longestStream ends a line that never does. A token takes about 150 bytes.
	const path, longestStream = "/api/chat", 64 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.config.URL.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/x-ndjson")
	if envconfig.UseAuth() || request.URL.Hostname() == "ollama.com" { // as the client signs its other calls
		now := strconv.FormatInt(time.Now().Unix(), 10)
		token, err := auth.Sign(ctx, fmt.Appendf(nil, "%s,%s?ts=%s", request.Method, path, now))
		if err != nil {
			return err
		}
		request.URL.RawQuery = "ts=" + now
		request.Header.Set("Authorization", token)
	}
	response, err := p.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refusal, text := api.StatusError{StatusCode: response.StatusCode, Status: response.Status}, llm.ErrorBody(response)
		if json.Unmarshal(text, &refusal) != nil {
			refusal.ErrorMessage = fmt.Sprintf("%.500s", bytes.TrimSpace(text))
		}
		return refusal
	}
	for lines := json.NewDecoder(io.LimitReader(response.Body, longestStream)); ; {
		var line chunk
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line.Error != "":
			return errors.New(line.Error)
		}
		take(line.ChatResponse)
	}
}

// transport does what the Ollama client has no way to: send a key, and hear Retry-After.
type transport struct {
	*http.Transport
	config     Config
	retryAfter atomic.Int64
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.config.Key != nil && request.URL.Host == t.config.URL.Host { // not after a redirect elsewhere
		if key := t.config.Key(); key != "" {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", "Bearer "+key)
		}
	}
	response, err := t.Transport.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		t.retryAfter.Store(int64(llm.RetryAfter(response.Header)))
	}
	return response, err
}
