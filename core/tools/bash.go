package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"muster/core/permit"
	"muster/core/proc"
	"muster/core/tools/files"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// lingerTime is how long a finished command's background processes may go on writing.
	lingerTime = 500 * time.Millisecond
)

var bash = Tool{
	Name:        "bash",
	Description: "Run a shell command in the project folder.",
	Params: []Param{
		{Name: "command", Type: String, Aliases: []string{"cmd", "script"}},
		{Name: "timeout_seconds", Type: Integer, Optional: true, Aliases: []string{"timeout"}},
	},
	Prepare: func(w *Workspace, args Args) (Action, error) {
		script := strings.TrimSpace(args.String("command"))
		if script == "" {
			return Action{}, errors.New("command is empty")
		}
		timeout := min(cmp.Or(time.Duration(max(args.Int("timeout_seconds"), 0))*time.Second, defaultTimeout), maxTimeout)
		return Action{
			Need:  permit.Need{Kind: permit.Command, Command: script},
			Title: script,
			Run: func(ctx context.Context, gate Gate) (string, error) {
				return w.runCommand(ctx, gate, script, timeout)
			},
		}, nil
	},
}

func (w *Workspace) runCommand(ctx context.Context, gate Gate, script string, timeout time.Duration) (string, error) {
	output, err := w.runWatched(ctx, gate, script, timeout)
	_, failed := errors.AsType[*exec.ExitError](err)
	blocked := errors.Is(err, errDisarmed) || permit.LooksBlocked(output, failed)
	if gate.Confinement != permit.Sandboxed || !blocked {
		return output, err
	}
	gate.Progress(output)
	if refusal := gate.Permit(permit.Need{Kind: permit.Command, Command: script, Unconfined: true}); refusal != nil {
		return output + "\n[It ran in a sandbox, which has no network and can write only to the project and /tmp. Running it outside was refused: " + refusal.Error() + "]", err
	}
	gate.Confinement = permit.Unconfined
	return w.runWatched(ctx, gate, script, timeout)
}

var errDisarmed = errors.New("a sandboxed command may not create files that configure git or Muster")

// runWatched runs the script as confined as the gate says, and records what changed meanwhile.
func (w *Workspace) runWatched(ctx context.Context, gate Gate, script string, timeout time.Duration) (string, error) {
	policy := w.Policy()
	sandbox := policy.Sandbox(gate.Confinement)
	var watch *files.Watch
	if gate.Confinement != permit.SandboxedReadOnly {
		watch = files.StartWatch(ctx, w.Project, func(path string) bool { return policy.Hides(w.Project, path) }, sandbox.Wrap)
	}
	output, err := w.execute(ctx, sandbox.Wrap(permit.Shell(script)), timeout, gate.Progress)
	if renamed, disarmErr := sandbox.Disarm(); len(renamed) > 0 || disarmErr != nil {
		err = errors.Join(fmt.Errorf("%w; they are now %s", errDisarmed, strings.Join(renamed, ", ")), disarmErr)
	}
	if watch != nil { // a stopped command has changed files too
		err = errors.Join(err, gate.Record(watch.Changes(context.WithoutCancel(ctx))...))
	}
	return output, err
}

func (w *Workspace) execute(ctx context.Context, argv []string, timeout time.Duration, progress func(string)) (string, error) {
	env := append(proc.Environ(w.KeyVariables...), "PATH="+proc.LoginPath(), "PWD="+w.Project, "PAGER=cat", "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "NO_COLOR=1")
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the command was ended after %s. Give a larger timeout_seconds if it needs one", timeout))
	defer cancel()
	// A pipe of our own, so that Wait returns when the shell does and not when its children do.
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	command := proc.Command(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.Project, env, writer, writer
	end, err := proc.Start(command)
	_ = writer.Close() // the command has its own copy
	if err != nil {
		return "", err
	}

	output := newOutput(w.Budget, progress)
	defer output.close()
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, reader) // it ends in an error when the pipe is closed under it
		close(drained)
	}()
	err = command.Wait()
	note := ""
	select {
	case <-drained:
	case <-time.After(lingerTime):
		note = "\n[Its background processes were ended with it.]"
	}
	end()
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		return cmp.Or(output.String(), "[No output.]") + note, nil
	}
	return output.String() + note, err
}
