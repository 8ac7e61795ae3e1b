package hosted

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"muster/assets"
	"muster/core/llm"
)

func (s *Server) send(ctx context.Context, method string, address *url.URL, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "muster/"+assets.Version)
	s.sign(request.Header, s.apiKey())
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, Failure{Status: response.StatusCode, Header: response.Header, Body: string(llm.ErrorBody(response))}
	}
	return response.Body, nil
}

// Get decodes a JSON answer.
func (s *Server) Get(ctx context.Context, address *url.URL, into any) error {
	body, err := s.send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	return lenient(json.NewDecoder(body).Decode(into))
}

// lenient lets a field of an unexpected type stay empty, as servers that copy a protocol bend it.
func lenient(err error) error {
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}

// Stream posts a request and decodes each server-sent event of the answer.
func Stream[Event any](ctx context.Context, s *Server, address *url.URL, request []byte, take func(Event) error) error {
	const longestLine = 32 << 20
	body, err := s.send(ctx, http.MethodPost, address, request)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, longestLine)
	for {
		name, data := nextEvent(lines)
		if data == nil || bytes.HasPrefix(data, []byte("[DONE]")) {
			return lines.Err()
		}
		var failed struct{ Error any }
		if name == "error" || bytes.Contains(data, []byte(`"error"`)) && json.Unmarshal(data, &failed) == nil && failed.Error != nil {
			return Failure{Status: http.StatusOK, Body: string(data)}
		}
		var event Event
		if err := lenient(json.Unmarshal(data, &event)); err != nil {
			return cmp.Or(lines.Err(), err) // a broken connection leaves half an event
		}
		if err := take(event); err != nil {
			return err
		}
	}
}

// nextEvent skips comments and events without data. At the end of the stream, data is nil.
func nextEvent(lines *bufio.Scanner) (name string, data []byte) {
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case len(lines.Bytes()) == 0 && data != nil:
			return name, data
		case string(field) == "event":
			name = string(value)
		case string(field) == "data" && len(value) > 0:
			data = append(append(data, value...), '\n')
		}
	}
	return name, data
}
