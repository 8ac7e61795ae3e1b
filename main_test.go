package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"muster/core/check"
)

// binary is Muster, built once with the race detector.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "muster-test")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "muster")
	build := exec.Command("go", "build", "-race", "-tags", "sqlite_fts5,migrated_fynedo,no_animations", "-o", binary, ".")
	code := 1
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("build: %v\n%s", err, output)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir) // the system clears what is left
	os.Exit(code)
}

// user is somebody with a home, a project and a model server of their own.
type user struct {
	*testing.T
	home, project, server string
}

func newUser(t *testing.T, server string) user {
	home := check.Dir(t)
	u := user{T: t, home: home, project: filepath.Join(home, "shop-api"), server: server}
	u.write("shop-api/cart/total.go", "package cart\n\n// Total rounds twice.\nfunc Total(lines []Line, rate float64) (sum float64) {\n"+
		"\tfor _, line := range lines {\n\t\tsum += Round(line.Price * rate)\n\t}\n\treturn Round(sum)\n}\n")
	u.write("shop-api/cart/tax.go", "package cart\n\nconst TaxRate = 0.19\n")
	return u
}

func (u user) check(err error)            { u.Helper(); check.OK(u, err) }
func (u user) write(name, content string) { u.Helper(); check.Write(u, u.home, name, content) }
func (u user) read(name string) string    { return check.Read(u.home, name) }

func (u user) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir = u.project
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "MUSTER_HOME=" + filepath.Join(u.home, "muster"),
		"OLLAMA_HOST=" + u.server, "LANG=C.UTF-8", "GORACE=atexit_sleep_ms=0",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(u.home, "no-bus"), // keeps the tester's keyring out of it
	}
	return command
}

type outcome struct {
	stdout, stderr string
	code           int
}

func (u user) muster(args ...string) outcome {
	u.Helper()
	return u.wait(u.command(args...))
}

func (u user) wait(command *exec.Cmd) outcome {
	u.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		u.check(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// expect runs Muster and checks its exit code, and that its output holds each of the texts.
func (u user) expect(args []string, code int, texts ...string) outcome {
	u.Helper()
	got := u.muster(args...)
	if got.code != code {
		u.Fatalf("muster %v: exit code %d, want %d\n%s%s", args, got.code, code, got.stdout, got.stderr)
	}
	check.Contains(u, got.stdout+got.stderr, texts...)
	return got
}

// The contract's JSON, declared apart from the product's types so that a renamed field fails here.
type (
	usage struct {
		Requests   int     `json:"requests"`
		Input      int     `json:"input_tokens"`
		Cached     int     `json:"cached_tokens"`
		CacheWrite int     `json:"cache_write_tokens"`
		Output     int     `json:"output_tokens"`
		CostUSD    float64 `json:"cost_usd"`
		Unpriced   int     `json:"unpriced_requests"`
	}
	run struct {
		ConversationID string `json:"conversation_id"`
		TraceID        string `json:"trace_id"`
		Status         string `json:"status"`
		Answer         string `json:"answer"`
		Total          usage  `json:"total"`
	}
	span struct {
		ID         string    `json:"id"`
		Kind       string    `json:"kind"`
		Name       string    `json:"name"`
		Status     string    `json:"status"`
		StartedAt  time.Time `json:"started_at"`
		DurationMS int       `json:"duration_ms"`
		Total      usage     `json:"total"`
		Children   []span    `json:"children"`
	}
	cost struct {
		Key   string `json:"key"`
		Total usage  `json:"total"`
	}
)

func decode[T any](u user, code int, args ...string) (value T) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.expect(append(args, "--json"), code).stdout), &value))
	return value
}

// shape writes a tree on one line: name[children], with any status but done after a colon.
func (s span) shape() string {
	text := s.Name
	if s.Kind == "generation" {
		text = "gen"
	}
	if s.Status != "done" {
		text += ":" + s.Status
	}
	var children []string
	for _, child := range s.Children {
		children = append(children, child.shape())
	}
	if len(children) > 0 {
		text += "[" + strings.Join(children, " ") + "]"
	}
	return text
}

// eventually polls for something that another process brings about.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
