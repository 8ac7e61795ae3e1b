package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
)

var capped = flag.Bool("capped", false, "try the limits under a cap of 1 GB and 20 s, on a build without the race detector")

func TestPastTheLimits(t *testing.T) {
	program, editedLines := []string{binary}, 50_000
	if *capped {
		editedLines = 1_000_000 // the most there may be, which takes the race detector too long
		plain := filepath.Join(t.TempDir(), "muster")
		check.OK(t, exec.Command("go", "build", "-tags", "sqlite_fts5,migrated_fynedo,no_animations", "-o", plain, ".").Run())
		program = []string{"prlimit", "--data=1073741824", "timeout", "--signal=KILL", "20", plain}
	}
	// play runs a turn in a project that holds each kind of file that is too much, under several names.
	play := func(t *testing.T, names []string, steps ...Step) (*Model, outcome) {
		model := New(Script{"Go": steps})
		u := newUser(t, model.Serve(t))
		for _, name := range names {
			u.write(name, "")
			path := filepath.Join(u.home, name)
			switch u.check(os.Remove(path)); {
			case strings.Contains(name, "pipe"):
				u.check(syscall.Mkfifo(path, 0o600))
			case strings.Contains(name, "zero"):
				u.check(os.Symlink("/dev/zero", path))
			case strings.Contains(name, "lines"):
				u.write(name, "first"+strings.Repeat("\n", 30<<20))
			case strings.Contains(name, "code"):
				var code strings.Builder
				for line := range editedLines {
					fmt.Fprintln(&code, "this is the text of line", line)
				}
				u.write(name, code.String())
			case strings.Contains(name, "letters"):
				u.write(name, strings.Repeat("a", 30<<20))
			default:
				u.write(name, "")
				u.check(os.Truncate(path, 10<<30))
			}
		}
		command := u.command(args("run --approve all Go")...)
		command.Args = command.Args[1:]
		command = under(command, program...)
		got := u.wait(command)
		t.Logf("%d MB at most, %s of CPU", command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
		return model, got
	}
	edit := func(path, old string, all bool) llm.Call {
		return Call("edit_file", "path", path, "old_text", old, "new_text", "b", "replace_all", all)
	}
	read := func(path string) llm.Call { return Call("read_file", "path", path) }

	for _, c := range []struct {
		file  string
		calls []llm.Call
		says  string
	}{
		{"sparse", []llm.Call{read("sparse"), edit("sparse", "a", false), Call("write_file", "path", "sparse", "content", "")}, "the limit is 32 MB"},
		{"pipe", []llm.Call{read("pipe"), edit("pipe", "a", false)}, "not a regular file"},
		{"zero", []llm.Call{read("zero"), read("/dev/zero"), edit("zero", "a", false)}, "not a regular file"},
		{"lines", []llm.Call{edit("lines", "first", false), edit("lines", "absent", false)}, "the limit is 1000000"},
		{"lines-read", []llm.Call{read("lines-read")}, "For more, use offset"},
		{"letters", []llm.Call{edit("letters", "a", false), edit("letters", "a", true)}, "more than 100000 places"},
		{"letters-read", []llm.Call{read("letters-read")}, "more characters on this line"},
		{"many-files", []llm.Call{Call("bash", "command", "git init -q && echo made"), Call("bash", "command", "truncate -s 30M $(seq 100) && echo made")}, "made"},
		{"code", []llm.Call{edit("code", "\tthis is the text of line  5000\n", false), edit("code", "999\n", true)}, "Changed code"},
		{"output", []llm.Call{
			Call("bash", "command", "yes", "timeout_seconds", 1), Call("bash", "command", "tr '\\0' x </dev/zero", "timeout_seconds", 1),
		}, "bytes left out"},
	} {
		t.Run(c.file, func(t *testing.T) {
			model, got := play(t, []string{"shop-api/" + c.file}, Use(c.calls...), Say("ok"))
			if got.code != 0 {
				t.Fatalf("exit code %d: %.300s", got.code, got.stderr)
			}
			for _, result := range model.Results("Go") {
				check.Contains(t, result, c.says)
			}
		})
	}

	t.Run("definitions", func(t *testing.T) {
		names := []string{"muster/agents/sparse.md", "muster/agents/pipe.md", "muster/agents/zero.md", "shop-api/AGENTS.md", "shop-api/sub_agents.json"}
		_, got := play(t, names, Say("ok"))
		check.Equal(t, "refusals in "+got.stderr, strings.Count(got.stderr, "a regular file of at most 1 MB"), len(names))
		check.Equal(t, "answer", got.stdout, "ok\n")
	})
	t.Run("settings", func(t *testing.T) {
		_, got := play(t, []string{"muster/config.toml"})
		check.Contains(t, fmt.Sprint(got.code, got.stderr), "2muster: ", "config.toml", "the limit of 1 M")
	})
	for name, delta := range map[string]llm.Delta{"text": {Text: padding[:1000]}, "thinking": {Thinking: padding[:1000]}, "markup": {Text: "<tool_call>" + padding[:1000]}} {
		t.Run("endless "+name, func(t *testing.T) {
			_, got := play(t, nil, func(ctx context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
				for ctx.Err() == nil {
					onDelta(delta)
				}
				return llm.Reply{}, ctx.Err()
			})
			check.Contains(t, fmt.Sprintf("%d %.500s", got.code, got.stderr), "1 ", "the reply did not end")
		})
	}
}
