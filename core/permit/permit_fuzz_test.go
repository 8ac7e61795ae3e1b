package permit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"muster/core/check"
)

// bash is the judge: in a script that the rule "ok" allows, it must run nothing else and write nothing.
// It has no PATH and only these characters, so the worst that a script can do is make a file in its folder.
func FuzzCommandRules(f *testing.F) {
	for _, seed := range []string{"ok a && ok 'b;c' | ok \"d\" 2>&1", "ok; no", "ok $(no) `no`", "ok > f\nno", "ok # \\\nno", "ok \\\n a\nok {a,b} *", "ok \r# ; no", "ok ''#;no", "ok a\\\n#;no"} {
		f.Add(seed)
	}
	policy := Policy{CommandRules: []string{"ok"}, Grants: func() []Grant { return nil }}
	f.Fuzz(func(t *testing.T, script string) {
		commands, plain := simpleCommands(script)
		if !plain || !allOf(commands, policy.ruleCovers) || strings.Trim(script, "abcdfkno0123456789 \t\r\n\f\v;&|<>()[]{}$`'\"\\#*?!=,-+:@%") != "" {
			return
		}
		dir := t.TempDir()
		argv := Shell("PATH=/nowhere; ok() { :; }; command_not_found_handle() { echo \"ran $1\" >&3; }; exec 3>&1\n" + script)
		shell := exec.Command(argv[0], append(argv[1:], "shell")...)
		shell.Dir, shell.Env = dir, []string{}
		output, _ := shell.Output() // a script that bash cannot parse runs nothing
		entries, err := os.ReadDir(dir)
		check.OK(t, err)
		check.Equal(t, "other commands", string(output), "")
		check.Equal(t, "files written", len(entries), 0)
	})
}

// The system is the judge: a real path holds no link, and is the file that the name opens.
func FuzzResolve(f *testing.F) {
	top := check.Dir(f)
	project := filepath.Join(top, "p")
	check.Write(f, top, "p/d/f", "")
	check.Write(f, top, "p2/f", "")
	for name, target := range map[string]string{"o": "../p2", "i": "d", "m": "../p2/m", "l": "l", "d/u": "..", "a": top, "t": "o/../n", "d/x": "../o/n/../f"} {
		check.OK(f, os.Symlink(target, filepath.Join(project, name)))
	}
	for _, seed := range []string{"i/f", "o/n", "m", "l", "d/u/../p2/f", "a/p/i/n/n", "../p2", "t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		path, err := Resolve(project, name)
		if err != nil || !Within(top, path.Named) {
			return
		}
		check.Equal(t, "it is absolute and clean", filepath.IsAbs(path.Real) && filepath.Clean(path.Real) == path.Real, true)
		for above := path.Real; Within(top, above); above = filepath.Dir(above) {
			_, err := os.Readlink(above)
			check.Equal(t, above+" is a link", err == nil, false)
		}
		relative, err := filepath.Rel(project, path.Real)
		check.OK(t, err)
		check.Equal(t, "it is in the project", Within(project, path.Real), filepath.IsLocal(relative))

		if _, err := os.Lstat(path.Real); err != nil && Within(top, path.Real) && os.WriteFile(path.Named, nil, 0o600) == nil {
			made, err := filepath.EvalSymlinks(path.Named)
			check.OK(t, err)
			check.OK(t, os.Remove(made))
			check.Equal(t, "where a new file goes", path.Real, made)
		} else if opened, err := os.Stat(path.Named); err == nil {
			real, _ := os.Lstat(path.Real) // nil is no same file
			check.Equal(t, "it is the file that the name opens", os.SameFile(opened, real), true)
		}
	})
}
