// Package ollamatest runs a real Ollama server with tiny generated models that follow a script.
package ollamatest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/ollama/ollama/api"

	"muster/core/llm/ollama"
)

// Server is an Ollama of the test's own.
type Server struct {
	URL     *url.URL
	Client  *api.Client
	logFile string
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) *url.URL {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

// Launcher returns one whose server keeps its files in a temporary folder and contacts no cloud.
func Launcher(t testing.TB, slots int) *ollama.Launcher {
	t.Helper()
	home := t.TempDir()
	launcher := &ollama.Launcher{
		Slots: slots, LogFile: filepath.Join(home, "log"),
		Env: []string{"HOME=" + home, "OLLAMA_MODELS=" + home, "OLLAMA_NO_CLOUD=1", "OLLAMA_DEBUG=1"},
	}
	t.Cleanup(launcher.Stop)
	return launcher
}

// Start runs a server until the test ends.
func Start(t testing.TB, slots int) Server {
	t.Helper()
	address := FreeAddress(t)
	server := Server{URL: address, Client: api.NewClient(address, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}})}
	launcher := Launcher(t, slots)
	server.logFile = launcher.LogFile
	if err := launcher.Start(t.Context(), address, server.Client.Heartbeat); err != nil {
		t.Fatal(err)
	}
	return server
}

// Evaluated returns what [EvaluatedTokens] finds in the server's log.
func (s Server) Evaluated(t testing.TB) int64 {
	t.Helper()
	log, err := os.ReadFile(s.logFile)
	if err != nil {
		t.Fatal(err)
	}
	return EvaluatedTokens(log)
}

// The first form is that of Ollama's own runners, the second that of llama-server.
var evaluated = regexp.MustCompile(`loading cache slot.* remaining=(\d+)|prompt eval time =.* / +(\d+) tokens`)

// EvaluatedTokens sums the prompt tokens that missed the cache, from a log written under
// OLLAMA_DEBUG=1. Older servers say so nowhere else.
func EvaluatedTokens(log []byte) (total int64) {
	for _, match := range evaluated.FindAllSubmatch(log, -1) {
		count, _ := strconv.ParseInt(string(match[1])+string(match[2]), 10, 64) // digits always parse
		total += count
	}
	return total
}

// Create adds a model.
func (s Server) Create(t testing.TB, name string, script Script) {
	t.Helper()
	weights := script.GGUF()
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(weights))
	request := &api.CreateRequest{Model: name, Files: map[string]string{"model.gguf": digest}, Template: template}
	if script.NoTools {
		request.Template = plainTemplate
	}
	err := s.Client.CreateBlob(t.Context(), digest, bytes.NewReader(weights))
	if err == nil {
		err = s.Client.Create(t.Context(), request, func(api.ProgressResponse) error { return nil })
	}
	if err != nil {
		t.Fatalf("create %s: %v", name, err)
	}
}

// Call returns a tool call as the generated models' template writes one.
func Call(name, arguments string) string {
	return fmt.Sprintf(`<tool_call>{"name":%q,"arguments":%s}</tool_call>`, name, arguments)
}
