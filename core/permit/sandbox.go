package permit

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/charlievieth/fastwalk"
)

// HasSandbox reports whether commands can be confined here. It tries once, because the program
// may be installed and still be forbidden to work.
var HasSandbox = sync.OnceValue(func() bool {
	project, err := os.MkdirTemp("", "muster-probe")
	if err != nil {
		return false
	}
	defer os.RemoveAll(project) //nolint:errcheck // an empty folder in the system's temp
	if project, err = filepath.EvalSymlinks(project); err != nil {
		return false
	}
	argv := wrap(layout{project: project, readOnly: []string{project}}, []string{"/bin/sh", "-c", `test -d "$0" && ! mkdir "$0/probe"`, project})
	if argv == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, argv[0], argv[1:]...).Run() == nil
})

// layout is what a confined command may touch. All other files are readable and not writable.
type layout struct {
	project  string
	temp     string
	writable []string
	readOnly []string
	hidden   []string
}

// Sandbox is the confinement of one command. The zero value confines nothing.
type Sandbox struct {
	layout layout
	// absent are the protected paths that did not exist, so that nothing could be mounted on them.
	absent []string
}

// Sandbox looks through the project for what a confined command must not read or change.
func (p Policy) Sandbox(confinement Confinement) Sandbox {
	if confinement == Unconfined {
		return Sandbox{}
	}
	hidden, gitDirs := p.survey()
	box := Sandbox{layout: layout{project: p.Project, hidden: hidden}}
	if confinement == SandboxedReadOnly {
		box.layout.readOnly = []string{p.Project}
		return box
	}
	box.layout.writable = slices.Concat(buildCaches(), []string{p.Project}, p.foldersAroundRuled(hidden))
	box.layout.temp, box.layout.readOnly = p.TempDir(), gitDirs
	for _, path := range p.protectedPaths() {
		if info, err := os.Lstat(path); err != nil {
			box.absent = append(box.absent, path)
		} else if info.Mode().Type() != fs.ModeSymlink {
			box.layout.readOnly = append(box.layout.readOnly, path)
		}
	}
	return box
}

// foldersAroundRuled are mounted by themselves, outermost first, which keeps them from being
// renamed. Under a new name, what a path rule hides in them would be open to the next command.
func (p Policy) foldersAroundRuled(hidden []string) (folders []string) {
	for _, path := range hidden {
		_, ruled := p.mostSpecific(path)
		for dir := filepath.Dir(path); ruled && dir != p.Project && Within(p.Project, dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// Wrap returns the command line that runs argv in the sandbox.
func (s Sandbox) Wrap(argv []string) []string {
	if s.layout.project == "" {
		return argv
	}
	return wrap(s.layout, argv)
}

// Disarm renames the protected files that appeared while the command ran, and returns their
// new paths. They are not deleted, because the user may have made them meanwhile.
func (s Sandbox) Disarm() (renamed []string, err error) {
	for _, path := range s.absent {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		aside := fmt.Sprintf("%s.blocked-%d", path, time.Now().UnixMilli())
		if err := os.Rename(path, aside); err != nil {
			return renamed, err
		}
		renamed = append(renamed, aside)
	}
	return renamed, nil
}

var (
	blockedOutput = regexp.MustCompile(`(?i)read-only file system|network is unreachable|could not resolve|name resolution|` +
		`no such host|name or service not known|EAI_AGAIN|ENETUNREACH|ENOTFOUND`)
	refusedOutput = regexp.MustCompile(`(?i)permission denied|operation not permitted|device or resource busy|` +
		`connection refused|ECONNREFUSED|couldn't connect`)
)

// LooksBlocked guesses from a command's output that the sandbox was in its way. Words that have
// many other causes count only if it failed.
func LooksBlocked(output string, failed bool) bool {
	return blockedOutput.MatchString(output) || failed && refusedOutput.MatchString(output)
}

// survey returns the existing paths to hide, and the project's git folders.
func (p Policy) survey() (hidden, gitDirs []string) {
	var mu sync.Mutex
	_ = fastwalk.Walk(nil, p.Project, func(path string, entry fs.DirEntry, unreadable error) error {
		if unreadable != nil {
			return nil // it is just as unreadable to the command
		}
		isGit := entry.Name() == ".git"
		if !isGit && (path == p.Project || !p.hidesFromCommands(path, entry)) {
			return nil
		}
		real, err := filepath.EvalSymlinks(path)
		mu.Lock()
		defer mu.Unlock()
		if err == nil && isGit {
			gitDirs = append(gitDirs, real)
		} else if err == nil {
			hidden = append(hidden, real)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	hidden = slices.Concat(hidden, p.OwnDirs, credentials(), p.ruledOutside())
	hidden = slices.DeleteFunc(hidden, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	return hidden, gitDirs
}

func (p Policy) hidesFromCommands(path string, entry fs.DirEntry) bool {
	// A virtual environment is often called .env, and installed packages need their certificate bundles.
	harmless := entry.IsDir() || strings.Contains(path, "/site-packages/") || strings.Contains(path, "/node_modules/")
	if _, ruled := p.mostSpecific(path); !ruled && harmless {
		return false
	}
	return p.Hides(p.Project, path)
}

// ruledOutside lists what deny and ask rules match beyond the project.
func (p Policy) ruledOutside() []string {
	var paths []string
	for _, rule := range slices.Concat(p.PathRules...) {
		switch {
		case rule.Verdict == Allow || Within(p.Project, rule.base):
		case rule.glob == "" || rule.glob == "**":
			paths = append(paths, rule.base)
		default:
			matches, _ := doublestar.Glob(os.DirFS(rule.base), rule.glob, doublestar.WithNoFollow()) // validated on load
			for _, match := range matches {
				if real, err := filepath.EvalSymlinks(filepath.Join(rule.base, match)); err == nil {
					paths = append(paths, real)
				}
			}
		}
	}
	return paths
}

// gitTracksHidden reports whether git holds a copy of a hidden file, which diff and log would print.
func (p Policy) gitTracksHidden() bool {
	box := p.Sandbox(SandboxedReadOnly)
	inProject := slices.DeleteFunc(slices.Clone(box.layout.hidden), func(path string) bool { return !Within(p.Project, path) })
	if len(inProject) == 0 {
		return false
	}
	argv := box.Wrap(append([]string{"git", "--literal-pathspecs", "ls-files", "--"}, inProject...))
	tracked, _ := exec.Command(argv[0], argv[1:]...).Output() // with no repository there is nothing to print
	return len(tracked) > 0
}

// buildCaches are the folders outside a project that its usual tools must write to.
func buildCaches() []string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	goCache := os.Getenv("GOCACHE")
	if !filepath.IsAbs(goCache) {
		goCache = filepath.Join(cache, "go-build")
	}
	_ = os.MkdirAll(goCache, 0o700) // Go refuses to run without it, and cannot make it from inside
	var caches []string
	for _, dir := range []string{
		goCache, filepath.Join(cache, "ccache"), filepath.Join(cache, "golangci-lint"), filepath.Join(cache, "pip"),
		"~/.npm/_cacache", "~/.npm/_logs", "~/.gradle/caches",
	} {
		if real, err := filepath.EvalSymlinks(ExpandHome(dir)); err == nil {
			caches = append(caches, real)
		}
	}
	return caches
}
