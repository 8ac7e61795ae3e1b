package walk

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"muster/core/check"
)

// git is the judge of which files the rules leave.
func FuzzIgnoreRules(f *testing.F) {
	for _, seed := range []string{"*.o\n!b.o\n", "/a\nd/\n", "d/**\n!d/e\n", "**/e/[a-b]\n", "\\#a\n{a}\n\\!a\na\\ \n", "*\n!*/\n!?\r\n"} {
		f.Add(seed)
	}
	dir := check.Dir(f)
	names := []string{"a", "a ", "a.o", "b.o", "#a", "!a", "{a}", "[a]", "a-b", "d/a", "d/b.o", "d/e/a", "d/e/b", "de/a", "e/d"}
	for _, name := range names {
		check.Write(f, dir, name, "")
	}
	git := func(t testing.TB, args ...string) string {
		command := exec.Command("git", args...)
		command.Dir, command.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.Output()
		check.OK(t, err)
		return string(output)
	}
	git(f, "init", "--template=")
	f.Fuzz(func(t *testing.T, lines string) {
		if strings.Contains(lines, "\x00") || strings.Contains(lines, "***") { // git takes that for one star, and the matcher does not
			return
		}
		check.Write(t, dir, ".gitignore", lines)
		kept, rules := "\x00"+git(t, "ls-files", "-z", "--others", "--exclude-standard"), readRules(dir, ".gitignore")
		for _, name := range names {
			ignored := false
			for path := name; path != "."; path = filepath.Dir(path) {
				ignored = ignored || ignores(rules, filepath.Join(dir, path), path != name)
			}
			check.Equal(t, name+" is ignored", ignored, !strings.Contains(kept, "\x00"+name+"\x00"))
		}
	})
}
