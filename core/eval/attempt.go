package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"

	"muster/core/llm/ollama"
	"muster/core/llm/ollama/ollamatest"
)

// server is an Ollama of the evaluation's own, on the user's models, whose log it can read.
type server struct {
	address  *url.URL
	launcher *ollama.Launcher
}

func startServer(ctx context.Context, s setup, dir string) (server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return server{}, err
	}
	started := server{
		address: &url.URL{Scheme: "http", Host: listener.Addr().String()},
		// Peers cannot ask for a window, so it is the server's default.
		launcher: &ollama.Launcher{Slots: 1, LogFile: filepath.Join(dir, "ollama.log"), Env: []string{
			"OLLAMA_DEBUG=1", "OLLAMA_NO_CLOUD=1", "OLLAMA_KEEP_ALIVE=1h", fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", s.Window),
		}},
	}
	client := api.NewClient(started.address, http.DefaultClient)
	if err := errors.Join(listener.Close(), started.launcher.Start(ctx, started.address, client.Heartbeat)); err != nil {
		return server{}, err
	}
	// Loaded beforehand, so that the first task is timed like the others.
	if err := client.Chat(ctx, &api.ChatRequest{Model: s.Model}, func(api.ChatResponse) error { return nil }); err != nil {
		started.stop()
		return server{}, err
	}
	return started, nil
}

func (s server) stop() { s.launcher.Stop() }

func (s server) evaluated() int64 {
	content, _ := os.ReadFile(s.launcher.LogFile) // the launcher made it
	return ollamatest.EvaluatedTokens(content)
}

// meter stands between an agent and the server, so that every agent is measured the same way.
type meter struct {
	*httptest.Server
	requests, firstToken atomic.Int64
}

func newMeter(address *url.URL, started time.Time) *meter {
	m := &meter{}
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		// Ollama sends a reply's headers with its first token.
		if strings.Contains(response.Request.URL.Path, "/chat") && response.StatusCode == http.StatusOK {
			m.requests.Add(1)
			m.firstToken.CompareAndSwap(0, int64(time.Since(started)))
		}
		return nil
	}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick reply can close the request's body while the proxy still reads it.
		_ = http.NewResponseController(w).EnableFullDuplex() // it is HTTP/1, which supports it
		proxy.ServeHTTP(w, r)
	}))
	return m
}

// attempt gives the agent one task in a throwaway project.
func attempt(ctx context.Context, s setup, server server, dir string, t task) (result, error) {
	project, err := os.MkdirTemp("", "project")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(project) //nolint:errcheck // the system clears what is left
	if project, err = filepath.EvalSymlinks(project); err != nil {
		return result{}, err
	}
	settings := fmt.Sprintf("providers.ollama.context = %d\n%s\n", s.Window, s.Settings)
	home := filepath.Join(dir, "home")
	muster, err := filepath.Abs("bin/muster")
	if err := errors.Join(err, t.create(ctx, project), os.MkdirAll(home, 0o700), os.WriteFile(filepath.Join(dir, "config.toml"), []byte(settings), 0o600)); err != nil {
		return result{}, err
	}
	argv := []string{muster, "run", "--model", s.Model, "--agent", s.Agent, "--approve", "auto", t.Prompt}
	if s.Peer != "" {
		argv = []string{s.Peer, t.Prompt}
	}

	before, started := server.evaluated(), time.Now()
	meter := newMeter(server.address, started)
	defer meter.Close()
	limited, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	agent := isolated(limited, project, argv)
	agent.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "PWD=" + project, "LANG=C.UTF-8", "MUSTER_HOME=" + dir,
		"OLLAMA_HOST=" + meter.URL, "MODEL=" + s.Model, fmt.Sprint("WINDOW=", s.Window),
	}
	answer, err := agent.Output()
	// Giving up is a result. Being unable to start is not.
	if failure, ended := errors.AsType[*exec.ExitError](err); ended && failure.ExitCode() == 2 && s.Peer == "" {
		return result{}, errors.New(string(failure.Stderr))
	} else if agent.ProcessState == nil {
		return result{}, err
	}
	r := result{
		Task: t.ID, HeldOut: t.HeldOut, Time: time.Since(started), Answer: string(answer), Evaluated: server.evaluated() - before,
		FirstToken: time.Duration(meter.firstToken.Load()), Requests: int(meter.requests.Load()),
	}
	if err != nil { // what an agent printed before it gave up may hold the right word by chance
		answer = nil
	}
	r.Solved = t.judge(ctx, project, string(answer))
	if s.Peer != "" {
		return r, nil
	}
	trace := exec.CommandContext(ctx, muster, "trace", "--json")
	trace.Env = agent.Env
	spans, err := trace.Output()
	r.Recovered = bytes.Count(spans, []byte(`"recovered": true`))
	return r, err
}
