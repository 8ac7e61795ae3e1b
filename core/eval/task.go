package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"muster/core/permit"
	"muster/core/proc"
)

//go:embed tasks/*.toml
var taskFiles embed.FS

// task is a small project, a prompt, and a program's test of the outcome.
type task struct {
	ID string
	// HeldOut tasks are never looked at when prompts or tools are tuned.
	HeldOut bool `toml:"held_out"`
	Prompt  string
	Files   map[string]string
	// Setup is a script that generates what is too long for Files.
	Setup string
	// Answer lists patterns that the answer must match, and Check is a script that must succeed.
	Answer []string
	Check  string
	// Solution is a script that does the task and prints its answer. It only tests the judge.
	Solution string
}

func loadTasks() (tasks []task, err error) {
	err = fs.WalkDir(taskFiles, "tasks", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var file struct{ Task []task }
		content, err := taskFiles.ReadFile(path)
		err = errors.Join(err, toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(&file))
		tasks = append(tasks, file.Task...)
		return err
	})
	return tasks, err
}

func (t task) create(ctx context.Context, project string) error {
	if err := t.write(project, func(string) bool { return true }); err != nil {
		return err
	}
	if output, err := shell(ctx, project, t.Setup, permit.Unconfined); err != nil {
		return fmt.Errorf("set up %s: %w\n%s", t.ID, err, output)
	}
	return nil
}

func (t task) write(project string, wanted func(name string) bool) error {
	root, err := os.OpenRoot(project) // the agent may have left links in it
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range t.Files {
		if wanted(name) {
			err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(content), 0o644))
		}
	}
	return err
}

// judge reports whether the task is solved.
func (t task) judge(ctx context.Context, project, answer string) bool {
	if slices.ContainsFunc(t.Answer, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(answer) }) ||
		t.write(project, func(name string) bool { return strings.Contains(name, "test") }) != nil {
		return false
	}
	confinement := permit.Unconfined
	if permit.HasSandbox() { // the check runs what a model wrote
		confinement = permit.Sandboxed
	}
	_, err := shell(ctx, project, t.Check, confinement)
	return err == nil
}

func shell(ctx context.Context, project, script string, confinement permit.Confinement) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	policy := permit.Policy{Project: project, TempDir: func() string { return "" }}
	command := isolated(ctx, project, policy.Sandbox(confinement).Wrap(permit.Shell(script)))
	command.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	return command.CombinedOutput()
}

func isolated(ctx context.Context, dir string, argv []string) *exec.Cmd {
	command := proc.Command(ctx, argv[0], argv[1:]...)
	command.Dir, command.WaitDelay = dir, time.Second
	return command
}
