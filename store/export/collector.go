package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"muster/core/config"
	"muster/store"
)

const (
	batchBytes     = 1 << 20
	requestTimeout = 30 * time.Second
)

// Send gives collectors the ended traces that they are owed. What one cannot take now stays owed.
// destination says where a trace goes, or with no address that it is to wait.
func Send(ctx context.Context, db *store.Store, destination func(store.Owed) config.Export) error {
	owed, release, problem := db.Owed()
	defer release()
	passedOver := map[string]bool{"": true}
	for _, trace := range owed {
		if to := destination(trace); !passedOver[to.URL] {
			err := sendTrace(ctx, db, to, trace)
			problem, passedOver[to.URL] = cmp.Or(problem, err), err != nil && !errors.Is(err, errRejected)
		}
	}
	return problem
}

func sendTrace(ctx context.Context, db *store.Store, to config.Export, trace store.Owed) error {
	record, err := db.Trace(trace.TraceID)
	if err != nil {
		return err
	}
	root := record.Node(trace.TraceID)
	referred, err := loadSources(db, root)
	var rejected error
	nodes := slices.Collect(root.All())
	for next := trace.Sent; next < len(nodes) && err == nil; {
		var batch []json.RawMessage
		for size := 0; next < len(nodes) && size < batchBytes; next++ {
			batch = append(batch, referred.encode(nodes[next]))
			size += len(batch[len(batch)-1])
		}
		if err = post(ctx, to, envelope(batch)); errors.Is(err, errRejected) { // OTLP forbids sending it again
			rejected, err = err, nil
		}
		if err == nil {
			err = db.MarkSent(trace.TraceID, next, next == len(nodes))
		}
	}
	return cmp.Or(err, rejected)
}

var errRejected = errors.New("rejected a trace")

// A redirect would take the headers elsewhere, or turn the POST into a GET that succeeds.
var client = &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post(ctx context.Context, to config.Export, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, expand(to.URL), strings.NewReader(body))
	if err != nil { // its text would quote a password
		return errors.New("export.otlp_url is not an address, once its variables are filled in")
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Langfuse-Ingestion-Version", "4")
	for name, value := range to.Headers {
		request.Header.Set(name, expand(value))
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the collector at %s does not answer (%w)", request.URL.Host, failure.Err)
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // the status says enough without it
	switch status := response.StatusCode; {
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("the collector at %s %w: %s %s", request.URL.Host, errRejected, response.Status, reason)
	case status >= http.StatusMultipleChoices:
		return fmt.Errorf("the collector at %s answered %s. Check export.otlp_url and its keys", request.URL.Host, response.Status)
	}
	return nil
}

func expand(text string) string {
	return config.ExportVariable.ReplaceAllStringFunc(text, func(variable string) string { return os.Getenv(strings.Trim(variable, "${}")) })
}
