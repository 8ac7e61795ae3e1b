package workflow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"muster/core/permit"
	"muster/core/tools/files"
)

// Branch is what a git project has changed against its base, uncommitted work included.
type Branch struct {
	diffs map[string]string
}

// ReadBranch compares the project with the commit that it shares with base. An empty base is
// the main branch. Files that the policy hides are left out.
func ReadBranch(ctx context.Context, policy permit.Policy, base string) (Branch, error) {
	var sandbox permit.Sandbox
	if policy.HasSandbox() {
		sandbox = policy.Sandbox(permit.SandboxedReadOnly)
	}
	git := func(args ...string) (string, error) {
		output, err := files.Git(ctx, policy.Project, sandbox.Wrap, args...).Output()
		if failure, ok := errors.AsType[*exec.ExitError](err); ok {
			err = fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(string(failure.Stderr)))
		}
		return string(output), err
	}
	candidates := []string{base}
	if base == "" {
		candidates = []string{"origin/HEAD", "main", "master", "HEAD"}
	}
	var fork string
	var err error
	for _, base = range candidates {
		if fork, err = git("merge-base", "--end-of-options", base, "HEAD"); err == nil {
			break
		}
	}
	if err != nil {
		return Branch{}, fmt.Errorf("the branch cannot be compared with %s (%w). It needs a git project, and a base that is a branch or a commit", base, err)
	}
	diff := []string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--relative", strings.TrimSpace(fork)}
	tracked, trackedErr := git(append(diff, "--name-only", "-z")...)
	untracked, err := git("ls-files", "-z", "--others", "--exclude-standard")
	if err := errors.Join(trackedErr, err); err != nil {
		return Branch{}, err
	}

	branch := Branch{diffs: map[string]string{}}
	isNew := strings.Split(untracked, "\x00")
	for name := range strings.SplitSeq(tracked+untracked, "\x00") {
		path := filepath.Join(policy.Project, name)
		switch {
		case name == "" || policy.Hides(policy.Project, path):
		case slices.Contains(isNew, name):
			if state, err := files.Load(path); err == nil { // a link or a huge file is no code to read
				branch.diffs[name] = "new file " + name + "\n" + files.Change{After: state}.Diff()
			}
		default:
			if branch.diffs[name], err = git(append(diff, "--", ":(literal)"+name)...); err != nil {
				return Branch{}, err
			}
		}
	}
	if len(branch.diffs) == 0 {
		return Branch{}, fmt.Errorf("nothing has changed against %s", base)
	}
	return branch, nil
}

// SeenBy leaves out the files that a policy hides.
func (b Branch) SeenBy(policy permit.Policy) Branch {
	diffs := maps.Clone(b.diffs)
	maps.DeleteFunc(diffs, func(name, _ string) bool { return policy.Hides(policy.Project, filepath.Join(policy.Project, name)) })
	return Branch{diffs}
}

// Files lists the changed files, in order.
func (b Branch) Files() []any {
	names := []any{}
	for _, name := range slices.Sorted(maps.Keys(b.diffs)) {
		names = append(names, name)
	}
	return names
}

// Diff is that of all the files.
func (b Branch) Diff() string {
	var all strings.Builder
	for _, name := range b.Files() {
		all.WriteString(b.diffs[name.(string)])
	}
	return all.String()
}

// DiffOf is that of one file, or "".
func (b Branch) DiffOf(name string) string { return b.diffs[name] }
