package permit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Path is an absolute path, as a call named it and with its links followed.
type Path struct {
	Named string
	Real  string
}

// ExpandHome replaces a leading ~ with the user's home folder.
func ExpandHome(path string) string {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return filepath.Join(home, path[1:])
}

// Resolve finds where a name leads from the project folder. The file need not exist.
func Resolve(project, name string) (Path, error) {
	named := ExpandHome(name)
	if !filepath.IsAbs(named) {
		named = filepath.Join(project, named)
	}
	named = filepath.Clean(named)
	real, err := followLinks(named, new(maxLinks))
	return Path{Named: named, Real: real}, err
}

const maxLinks = 40

// followLinks is EvalSymlinks for a path whose end may be missing, or be a link to a missing file.
func followLinks(path string, linksLeft *int) (string, error) {
	real, err := filepath.EvalSymlinks(path)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if !missing || path == filepath.Dir(path) {
		return real, err
	}
	parent, err := followLinks(filepath.Dir(path), linksLeft)
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, filepath.Base(path))
	target, _ := os.Readlink(path) // empty unless it is a link
	switch {
	case target == "":
		return path, nil
	case *linksLeft == 0:
		return "", fmt.Errorf("%s: too many links", path)
	case filepath.IsAbs(target):
		parent, target = filepath.VolumeName(target)+string(filepath.Separator), target[len(filepath.VolumeName(target)):]
	}
	*linksLeft--
	// Name by name, because .. after a link goes up from where that leads.
	for name := range strings.SplitSeq(filepath.ToSlash(target), "/") {
		if parent, err = followLinks(filepath.Join(parent, name), linksLeft); err != nil {
			return "", err
		}
	}
	return parent, nil
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	rest, found := strings.CutPrefix(fold(path), fold(dir))
	return found && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// fold makes names compare as the platform's usual file system does.
func fold(path string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}

// PathRule gives a verdict to the paths that match a pattern, and to all below them.
type PathRule struct {
	Written string
	Verdict Verdict
	// base is the real folder that the pattern starts in; glob, if any, is the rest.
	base, glob string
}

// NewPathRules reads the patterns of the settings. A relative one starts at the project,
// and a bare glob such as *.log applies at any depth there.
func NewPathRules(project string, verdicts map[string]Verdict) []PathRule {
	rules := make([]PathRule, 0, len(verdicts))
	for written, verdict := range verdicts {
		base, glob := written, ""
		if pattern := strings.TrimSuffix(filepath.ToSlash(written), "/"); strings.ContainsAny(pattern, "*?[{") && !exists(project, written) {
			if !strings.Contains(pattern, "/") {
				pattern = "**/" + pattern
			}
			base, glob = doublestar.SplitPattern(pattern)
		}
		path, _ := Resolve(project, filepath.FromSlash(base)) // what cannot be followed is matched as named
		rules = append(rules, PathRule{Written: written, Verdict: verdict, base: cmp.Or(path.Real, path.Named), glob: fold(glob)})
	}
	// ruleFor takes the first of the rules that match equally deep.
	slices.SortFunc(rules, func(a, b PathRule) int {
		return cmp.Or(cmp.Compare(b.literals(), a.literals()), cmp.Compare(strictness[b.Verdict], strictness[a.Verdict]))
	})
	return rules
}

// exists tells a folder that is really called [id] from a glob.
func exists(project, name string) bool {
	path, _ := Resolve(project, name)
	_, err := os.Lstat(path.Named)
	return err == nil
}

var strictness = map[Verdict]int{Allow: 0, Ask: 1, Deny: 2}

func (r PathRule) literals() int {
	return len(r.base) + len(r.glob) - strings.Count(r.glob, "*") - strings.Count(r.glob, "/")
}

// depth is the length of the part of path that the rule picks out: the longer, the more specific.
func (r PathRule) depth(path string) (int, bool) {
	if !Within(r.base, path) {
		return 0, false
	}
	if r.glob == "" || r.glob == "**" {
		return len(r.base), true
	}
	rest := filepath.ToSlash(fold(path[len(r.base):]))
	for end := 1; end <= len(rest); end++ {
		if (end == len(rest) || rest[end] == '/') && doublestar.MatchUnvalidated(r.glob, strings.TrimPrefix(rest[:end], "/")) {
			return len(r.base) + end, true
		}
	}
	return 0, false
}

// names reports whether the rule spells out this very path.
func (r PathRule) names(path string) bool { return r.glob == "" && fold(r.base) == fold(path) }

// ruleFor returns the most specific rule for where a path leads. A link cannot be used to
// get around a rule on its own name either.
func (p Policy) ruleFor(path Path) (PathRule, bool) {
	rule, found := p.mostSpecific(path.Real)
	if path.Named != path.Real {
		if named, ok := p.mostSpecific(path.Named); ok && strictness[named.Verdict] > strictness[rule.Verdict] {
			return named, true
		}
	}
	return rule, found
}

// mostSpecific takes each set's most specific rule, and of those the strictest.
func (p Policy) mostSpecific(path string) (strictest PathRule, found bool) {
	for _, rules := range p.PathRules {
		var best PathRule
		deepest := -1
		for _, rule := range rules {
			if depth, matches := rule.depth(path); matches && depth > deepest {
				best, deepest = rule, depth
			}
		}
		if deepest >= 0 && (!found || strictness[best.Verdict] > strictness[strictest.Verdict]) {
			strictest, found = best, true
		}
	}
	return strictest, found
}

// sensitivity says why a call must ask even inside the project, or nothing.
func (p Policy) sensitivity(need Need) string {
	for _, path := range []string{need.Path.Real, need.Path.Named} {
		switch {
		case need.Kind == Read && (isSecretName(path) || p.inPrivateDir(path)):
			return "it may hold secrets"
		case need.Kind == Write && (p.isProtected(path) || p.inPrivateDir(path)):
			return "it configures git, Muster or your credentials"
		}
	}
	return ""
}

var (
	secretNames      = []string{".env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}
	secretExtensions = []string{".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore"}
	sampleExtensions = []string{".example", ".sample", ".template", ".dist"}
)

func isSecretName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	return slices.Contains(secretNames, name) || slices.Contains(secretExtensions, extension) ||
		strings.HasPrefix(name, ".env.") && !slices.Contains(sampleExtensions, extension)
}

// protectedNames, at the top of a project, decide what git and Muster run.
var protectedNames = []string{".git", ".muster", ".claude", ".agents", ".mcp.json", "sub_agents.json"}

func (p Policy) isProtected(path string) bool {
	if slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git") {
		return true
	}
	return slices.ContainsFunc(p.protectedPaths(), func(protected string) bool {
		return Within(strings.ToLower(protected), strings.ToLower(path))
	})
}

// protectedPaths includes where each protected name leads, should it be a link.
func (p Policy) protectedPaths() []string {
	var paths []string
	for _, name := range protectedNames {
		path, err := Resolve(p.Project, name)
		paths = append(paths, path.Named)
		if err == nil && path.Real != path.Named {
			paths = append(paths, path.Real)
		}
	}
	return paths
}

var credentialPaths = []string{
	".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".password-store", ".netrc", ".npmrc", ".pypirc",
	".pgpass", ".git-credentials", ".cargo/credentials.toml", ".ollama/id_ed25519", ".cache/huggingface/token",
	".config/gcloud", ".config/gh", ".config/git/credentials", ".local/share/keyrings", "Library/Keychains",
	".mozilla", ".config/google-chrome", ".config/chromium",
}

// credentialsByHome spares a search from resolving the list for every file.
var credentialsByHome sync.Map

func credentials() []string {
	home := ExpandHome("~")
	if known, ok := credentialsByHome.Load(home); ok {
		return known.([]string)
	}
	var paths []string
	for _, name := range credentialPaths {
		if path, err := Resolve(home, name); err == nil {
			paths = append(paths, path.Real)
		}
	}
	credentialsByHome.Store(home, paths)
	return paths
}

// inPrivateDir covers the user's credentials and Muster's own files. A folder that holds
// the project is not private: the user opened it on purpose.
func (p Policy) inPrivateDir(path string) bool {
	holds := func(dir string) bool {
		return Within(dir, path) && (!Within(dir, p.Project) || !Within(p.Project, path) || dir == p.Project)
	}
	return slices.ContainsFunc(p.OwnDirs, holds) || slices.ContainsFunc(credentials(), holds)
}
