package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"muster/core/check"
	. "muster/core/llm/llmtest"
	"muster/core/llm/ollama/ollamatest"
)

// conversation is the id that a run's progress ends with.
func (o outcome) conversation() string {
	_, rest, _ := strings.Cut(o.stderr, "· conversation ")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

// relay passes requests on to a server, and of a reply only the first line. Then it calls broken and
// goes away. A generated model is too quick to be caught in mid-stream in any other way.
func relay(t *testing.T, to *url.URL, broken func()) (address *url.URL, gone <-chan struct{}) {
	proxy, closed := httputil.NewSingleHostReverseProxy(to), make(chan struct{})
	var server *httptest.Server
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/chat" {
			proxy.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		line, _, _ := strings.Cut(reply.Body.String(), "\n")
		fmt.Fprintln(w, line)
		w.(http.Flusher).Flush()
		broken()
		check.Equal(t, "closing", server.Listener.Close(), nil)
		close(closed)
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	check.OK(t, err)
	return address, closed
}

func TestOllamaDiesOrRestartsInMidStream(t *testing.T) {
	launcher := ollamatest.Launcher(t, 1)
	start := func(address *url.URL) ollamatest.Server {
		server := ollamatest.Server{URL: address, Client: api.NewClient(address, http.DefaultClient)}
		check.OK(t, launcher.Start(t.Context(), address, server.Client.Heartbeat))
		return server
	}
	server := start(ollamatest.FreeAddress(t))
	server.Create(t, "talker", ollamatest.Script{Window: 8192, AfterUser: []string{"Halfway", " and", " whole."}})

	address, _ := relay(t, server.URL, launcher.Stop)
	u := newUser(t, address.Host)
	died := u.expect(args("run --model talker Talk"), 1, "Ollama does not answer", "ollama serve")
	check.Equal(t, "what had come", ask[string](u, "SELECT max(streamed_text) FROM spans"), "Halfway")
	server = start(address)
	u.expect(args("run --continue", died.conversation()), 0, "Halfway and whole.")

	address, gone := relay(t, server.URL, launcher.Stop)
	u = newUser(t, address.Host)
	var answer bytes.Buffer
	patient := u.command(args("run --model talker Talk")...)
	patient.Stdout = &answer
	u.check(patient.Start())
	<-gone
	eventually(t, "a request to find no server", func() bool { return ask[int](u, "SELECT count(*) FROM spans WHERE status = 'failed'") >= 2 })
	start(address)
	u.check(patient.Wait())
	check.Equal(t, "the answer of a turn that waited for the restart", answer.String(), "Halfway and whole.\n")
	u.checkDatabase()
}

func TestTheServerStalls(t *testing.T) {
	const impatient = "[providers.ollama]\nidle_timeout_seconds = 1\n"
	model := New(Script{"Talk": {Hang("Halfway"), Say("Going on.")}})
	u := newUser(t, model.Serve(t))
	u.write("muster/config.toml", impatient)
	stalled := u.expect(args("run Talk"), 1, "went silent")
	u.write("muster/config.toml", "")
	u.expect(args("run --continue", stalled.conversation()), 0, "Going on.")
	check.Equal(t, "what had come", model.Requests("Talk")[1].Messages[1].Text, "Halfway")

	deaf := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is the client's leaving noticed
		<-r.Context().Done()
	}))
	defer deaf.Close()
	u = newUser(t, deaf.URL)
	u.write("muster/config.toml", impatient)
	u.expect(args("run Talk"), 1, "does not answer")
	u.expect(args("run --model any Talk"), 1, "does not answer")
}
