package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"muster/core/permit"
)

// MCPServer is a program to start, or an address to connect to. Its texts may hold ${VARIABLE}
// and ${VARIABLE:-default}.
type MCPServer struct {
	Type    string   `toml:"type" json:"type"`
	Command string   `toml:"command" json:"command"`
	Args    []string `toml:"args" json:"args"`
	// Env holds texts, numbers or booleans.
	Env     map[string]any    `toml:"env" json:"env"`
	Dir     string            `toml:"cwd" json:"cwd"`
	URL     string            `toml:"url" json:"url"`
	Headers map[string]string `toml:"headers" json:"headers"`
	// StartupSeconds is how long a turn waits for it.
	StartupSeconds int `toml:"startup_seconds" json:"startup_seconds"`
	// Disabled ones are not started.
	Disabled bool `toml:"disabled" json:"disabled"`
}

func (s MCPServer) check() error {
	address, err := url.Parse(s.URL)
	switch {
	case (s.Command == "") == (s.URL == ""):
		return errors.New("must have either a command or a url")
	case s.URL != "" && !strings.Contains(s.URL, "${") && (err != nil || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("must have an http or https url")
	}
	return nil
}

// ProjectText is a file of the project that goes into prompts.
type ProjectText struct {
	Path permit.Path
	// Text is all of the instructions, or a skill's name and description.
	Text string
}

// loadMCP adds a project's servers to those of the settings.
func (l *loader) loadMCP(file string) {
	content, source, found := l.read(file, true)
	if !found {
		return
	}
	var listed struct{ MCPServers, Servers map[string]json.RawMessage }
	if err := decodeJSON(PlainText(content), &listed); err != nil || listed.MCPServers == nil && listed.Servers == nil {
		l.problem(file, cmp.Or(err, errors.New(`it must have the form {"mcpServers": {"NAME": {...}}}`)))
		return
	}
	servers := maps.Collect(maps.All(listed.Servers))
	maps.Copy(servers, listed.MCPServers)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		var server MCPServer
		switch err := cmp.Or(decodeJSON(string(servers[name]), &server), server.check()); {
		case err != nil:
			l.problem(file, fmt.Sprintf("server %s: %v", name, err))
		case source.Untrusted:
			l.wait(file, content, "it starts or connects to MCP servers")
		default:
			l.MCP[name] = server
		}
	}
}

// loadTexts finds the project's instructions and skills.
func (l *loader) loadTexts(project string) {
	entries, _ := os.ReadDir(project) // the turn will report a folder that cannot be read
	for _, name := range []string{"agents.md", "claude.md"} {
		index := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return fold(entry.Name()) == name })
		if index >= 0 && l.Instructions.Text == "" {
			l.Instructions = l.readText(project, filepath.Join(project, entries[index].Name()))
		}
	}
	seen := map[string]bool{}
	for _, dir := range []string{".agents", ".claude"} {
		folders, _ := os.ReadDir(filepath.Join(project, dir, "skills")) // most projects have none
		for _, folder := range folders {
			file := filepath.Join(project, dir, "skills", folder.Name(), "SKILL.md")
			if _, err := os.Lstat(file); err != nil || seen[folder.Name()] {
				continue
			}
			skill := l.readText(project, file)
			var fields struct{ Name, Description string }
			if parts := frontMatter.FindStringSubmatch(skill.Text); parts != nil {
				if err := yaml.Unmarshal([]byte(quoteLooseValues(parts[1])), &fields); err != nil {
					l.problem(file, "its description cannot be read: "+yaml.FormatError(err, false, false))
				}
			}
			if seen[folder.Name()] = skill.Text != ""; seen[folder.Name()] {
				skill.Text = cmp.Or(fields.Name, folder.Name()) + ": " + strings.Join(strings.Fields(fields.Description), " ")
				l.Skills = append(l.Skills, skill)
			}
		}
	}
}

func (l *loader) readText(project, file string) ProjectText {
	path, err := permit.Resolve(project, file)
	if err != nil || !permit.Within(project, path.Real) { // a cloned project could point it at anything
		l.problem(file, "it is a link out of the project, and is not read")
		return ProjectText{}
	}
	content, _, _ := l.read(file, false)
	return ProjectText{Path: path, Text: strings.TrimSpace(PlainText(content))}
}
