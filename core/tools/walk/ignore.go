package walk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// rule is one line of a .gitignore file.
type rule struct {
	dir     string
	pattern string
	// anchored patterns match the path from dir; the others match a name at any depth.
	anchored, dirOnly, negated bool
}

// inheritedRules collects the rules that the repository around root has for it.
func inheritedRules(root string) []rule {
	var rules []rule
	for dir := root; ; dir = filepath.Dir(dir) {
		if dir != root {
			rules = append(readRules(dir, ".gitignore"), rules...)
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			rules = append(readRules(dir, ".git/info/exclude"), rules...)
			break
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
	// Whoever searches an ignored folder wants what is in it, even under a rule such as "*".
	if ignores(rules, root, true) {
		return nil
	}
	return rules
}

// Braces are plain characters to git.
var escapeBraces = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

const maxRulesBytes = 1 << 20

func readRules(dir, name string) []rule {
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxRulesBytes {
		return nil
	}
	content, _ := os.ReadFile(path) // git goes on without an unreadable one too
	var rules []rule
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		if !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		if line == "" || line[0] == '#' {
			continue
		}
		r := rule{dir: strings.TrimSuffix(dir, string(filepath.Separator))}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirOnly = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		if strings.HasSuffix(line, "/**") { // all inside the folder, and not the folder itself
			line += "/*"
		}
		r.pattern = escapeBraces.Replace(strings.TrimPrefix(line, "/"))
		if doublestar.ValidatePattern(r.pattern) {
			rules = append(rules, r)
		}
	}
	return rules
}

func ignores(rules []rule, path string, isDir bool) bool {
	name := filepath.Base(path)
	for _, r := range slices.Backward(rules) {
		if r.dirOnly && !isDir || len(path) <= len(r.dir) {
			continue
		}
		subject := name
		if r.anchored {
			subject = filepath.ToSlash(path[len(r.dir)+1:])
		}
		if doublestar.MatchUnvalidated(r.pattern, subject) {
			return !r.negated
		}
	}
	return false
}
