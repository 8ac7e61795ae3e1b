package ollama

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/ollama/ollama/api"

	"muster/core/check"
	"muster/core/llm"
)

func TestTheWindowFitsTheMemory(t *testing.T) {
	// 8 billion 4-bit weights take 5 GB, and each token 144 KiB.
	shown := &api.ShowResponse{Details: api.ModelDetails{QuantizationLevel: "Q4_K_M"}, ModelInfo: map[string]any{
		"general.architecture": "x", "general.parameter_count": 8e9, "x.block_count": 36.0, "x.embedding_length": 4096.0,
		"x.attention.head_count": 32.0, "x.attention.head_count_kv": 8.0,
	}}
	for _, c := range []struct{ gib, slots, want int }{{4, 1, 8192}, {12, 1, 16384}, {16, 1, 32768}, {16, 4, 8192}, {128, 1, 32768}} {
		check.Equal(t, fmt.Sprint(c), chooseWindow(shown, c.slots, uint64(c.gib)<<30), c.want)
	}
}

// limited serves a model that allows 262,144 tokens, and loads only with those that fit.
func limited(t *testing.T, loaded *int, fits int) *Provider {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request api.ChatRequest
		switch r.URL.Path {
		case "/api/show":
			fmt.Fprint(w, `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":262144}}`)
		case "/api/ps":
			fmt.Fprintf(w, `{"models":[{"name":"m:latest","context_length":%d}]}`, *loaded)
		default:
			check.OK(t, json.NewDecoder(r.Body).Decode(&request))
			if request.Options["num_ctx"].(float64) > float64(fits) {
				http.Error(w, `{"error":"model requires more system memory (9 GiB) than is available (8 GiB)"}`, http.StatusInternalServerError)
			} else {
				fmt.Fprint(w, `{"done":true}`)
			}
		}
	}))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	check.OK(t, err)
	return New(Config{URL: address})
}

// windows makes requests until one ends in something other than a smaller window.
func windows(t *testing.T, p *Provider) (tried []int, err error) {
	for {
		model, err := p.Describe(t.Context(), "m")
		check.OK(t, err)
		tried = append(tried, model.Window)
		if _, err = p.Chat(t.Context(), llm.Request{Options: llm.Options{Model: "m", Window: model.Window}}, nil); !errors.Is(err, llm.ErrWindowShrank) {
			return tried, err
		}
	}
}

func TestTheWindowIsTheOneThatIsLoaded(t *testing.T) {
	check.Equal(t, "loaded before", fmt.Sprint(windows(t, limited(t, new(16384), 1<<20))), "[16384] <nil>")
	p := limited(t, new(4096), 1<<20)
	check.Equal(t, "a small one is not adopted", fmt.Sprint(windows(t, p)), "[32768] <nil>")
	check.Equal(t, "unless the server insists", fmt.Sprint(windows(t, p)), "[4096] <nil>")
}

func TestTheWindowStepsDownUntilItLoads(t *testing.T) {
	check.Equal(t, "windows", fmt.Sprint(windows(t, limited(t, new(0), 8192))), "[32768 16384 8192] <nil>")
	check.Contains(t, fmt.Sprint(windows(t, limited(t, new(0), 0))), "4096 2048] m does not load", "smaller model")
}
