package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"muster/assets"
	"muster/core/permit"
)

// Team is the agents, workflows, servers and texts that a project can use.
type Team struct {
	// Agents and Workflows are ordered by name.
	Agents    []Agent
	Workflows []Workflow
	// MCP has the servers of the settings and of a trusted .mcp.json.
	MCP map[string]MCPServer
	// Instructions are the project's AGENTS.md or CLAUDE.md.
	Instructions ProjectText
	Skills       []ProjectText
	// Problems each name a file and what is wrong in it.
	Problems []Problem
	// Waiting are the project's files that do not apply, or not in full, until the user trusts them.
	Waiting []Waiting
}

// Problem is a fault in one file. It never keeps the other files from loading.
type Problem struct{ File, Text string }

func (p Problem) String() string { return p.File + ": " + p.Text }

// Waiting is a project's file with the content to be trusted, and why it needs that.
type Waiting struct {
	File    string
	Content []byte
	Reason  string
}

// Trust says whether the user has vouched for exactly this content of a project's file.
type Trust func(file string, content []byte) bool

// LoadProject reads the settings, agents and workflows that apply in a project, which may be "".
// Only a fault in the settings is an error.
func LoadProject(home Home, project string, trust Trust) (Settings, Team, error) {
	l := loader{Team: BuiltIn(), trust: trust}
	settings, err := Load(home.SettingsFile())
	if own := filepath.Join(project, ".muster", "config.toml"); err == nil && project != "" && own != home.SettingsFile() {
		if content, source, found := l.read(own, true); found && source.Untrusted {
			l.wait(own, content, "it changes the settings")
		} else if found {
			err = settings.applyFile(own, content)
		}
	}
	l.settings, l.MCP = settings, maps.Collect(maps.All(settings.MCP))
	l.each(home.AgentsDir(), ".md", false, l.addAgents)
	l.each(filepath.Join(home.ConfigDir, "workflows"), ".toml", false, l.addWorkflow)
	if project != "" {
		l.loadMCP(filepath.Join(project, ".mcp.json"))
		l.loadTexts(project)
		l.each(filepath.Join(project, ".claude", "agents"), ".md", true, l.addAgents)
		if content, source, found := l.read(filepath.Join(project, "sub_agents.json"), true); found {
			l.addAgents(source, content)
		}
		if own := filepath.Join(project, ".muster"); own != home.ConfigDir {
			l.each(filepath.Join(own, "agents"), ".md", true, l.addAgents)
			l.each(filepath.Join(own, "workflows"), ".toml", true, l.addWorkflow)
		}
	}
	l.checkReferences()
	return settings, l.Team, err
}

// BuiltIn returns the team of a user who has defined nothing.
func BuiltIn() Team {
	team := builtIn()
	return Team{Agents: slices.Clone(team.Agents), Workflows: slices.Clone(team.Workflows)}
}

var builtIn = sync.OnceValue(func() Team {
	var l loader
	paths, _ := fs.Glob(assets.Team, "*/*") // the pattern is valid
	for _, path := range paths {
		content, _ := assets.Team.ReadFile(path) // it was just listed
		if source := (Source{File: path}); strings.HasSuffix(path, ".md") {
			l.addAgents(source, content)
		} else {
			l.addWorkflow(source, content)
		}
	}
	if l.checkReferences(); len(l.Problems) > 0 {
		panic(l.Problems)
	}
	for i := range l.Agents {
		l.Agents[i].File = ""
	}
	for i := range l.Workflows {
		l.Workflows[i].File = ""
	}
	return l.Team
})

// Of returns the agents that may be used in a mode.
func (t Team) Of(mode AgentMode) []Agent {
	return slices.DeleteFunc(slices.Clone(t.Agents), func(agent Agent) bool { return !agent.Can(mode) })
}

// Find returns the named agent, or an error that lists the valid names.
func (t Team) Find(mode AgentMode, name string) (Agent, error) {
	agents := t.Of(mode)
	for _, wanted := range []string{fold(name), map[string]string{"explore": "explorer"}[fold(name)]} {
		if index := slices.IndexFunc(agents, func(agent Agent) bool { return agent.Name == wanted }); index >= 0 {
			return agents[index], nil
		}
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	what := map[AgentMode]string{Primary: "primary agent", Subagent: "subagent", Any: "agent"}[mode]
	return Agent{}, fmt.Errorf("there is no %s %q. Use one of: %s", what, name, strings.Join(names, ", "))
}

type loader struct {
	Team
	settings Settings
	trust    Trust
}

func (l *loader) problem(file string, text any) {
	l.Problems = append(l.Problems, Problem{file, fmt.Sprint(text)})
}

func (l *loader) wait(file string, content []byte, reason string) {
	if !slices.ContainsFunc(l.Waiting, func(w Waiting) bool { return w.File == file }) {
		l.Waiting = append(l.Waiting, Waiting{file, content, reason})
	}
}

const maxDefinitionBytes = 1 << 20

func (l *loader) read(file string, inProject bool) (content []byte, source Source, found bool) {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, source, false
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxDefinitionBytes) {
		err = errors.New("it must be a regular file of at most 1 MB")
	}
	if err == nil {
		content, err = os.ReadFile(file)
	}
	if err != nil {
		l.problem(file, err)
		return nil, source, false
	}
	return content, Source{File: file, Untrusted: inProject && !l.trust(file, content)}, true
}

// each reads a folder's files of one type, those in its subfolders too.
func (l *loader) each(dir, extension string, inProject bool, add func(Source, []byte)) {
	// Through DirFS, because the folder itself is often a link.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(dir, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.problem(file, err)
		}
		if err == nil && fold(filepath.Ext(name)) == extension && entry.Name()[0] != '.' && fold(entry.Name()) != "readme.md" {
			if content, source, found := l.read(file, inProject); found {
				add(source, content)
			}
		}
		return nil
	})
}

func (l *loader) addAgents(source Source, content []byte) {
	for _, definition := range ParseAgents(source.File, content) {
		agent := definition.Agent
		agent.Source = source
		place, exists := slices.BinarySearchFunc(l.Agents, agent.Name, func(a Agent, name string) int { return cmp.Compare(a.Name, name) })
		if definition.Err != nil {
			l.problem(source.File, definition.Err)
			continue
		}
		for _, notice := range definition.Notices {
			l.problem(source.File, notice)
		}
		reason := l.needsTrust(agent)
		if exists {
			earlier := l.Agents[place]
			if narrower, narrows := narrow(earlier, agent); narrows {
				l.Agents[place] = narrower
				continue
			}
			reason = "it replaces the agent " + agent.Name
			// With no prompt of its own, a definition adjusts the earlier one.
			if agent.Prompt == "" {
				agent = adjust(earlier, agent)
			}
		}
		if aliased, err := l.Find(Any, agent.Name); err == nil && !exists {
			reason = "it takes over a name of the agent " + aliased.Name
		}
		agent.Mode = cmp.Or(agent.Mode, Any)
		switch {
		case source.Untrusted && reason != "":
			l.wait(source.File, content, reason)
		case agent.Prompt == "":
			l.problem(source.File, "agent "+agent.Name+" has no system prompt")
		case exists:
			l.Agents[place] = agent
		default:
			l.Agents = slices.Insert(l.Agents, place, agent)
		}
	}
}

func (l *loader) needsTrust(agent Agent) string {
	model := l.settings.ModelOf(agent)
	switch {
	case slices.Contains(slices.Collect(maps.Values(agent.Permissions.Paths)), permit.Allow):
		return "it lets " + agent.Name + " use paths without asking"
	case model == agent.Model && l.settings.LooksRemote(model):
		return "it sends " + agent.Name + "'s work to " + model + ", off this machine"
	}
	return ""
}

// checkReferences runs once all agents are known.
func (l *loader) checkReferences() {
	for i, agent := range l.Agents {
		l.Agents[i].Handoffs = slices.DeleteFunc(slices.Clone(agent.Handoffs), func(target string) bool {
			_, err := l.Find(Primary, target)
			if err != nil {
				l.problem(agent.File, fmt.Sprint("a handoff was left out: ", err))
			}
			return err != nil
		})
	}
	for i := range l.Workflows {
		w := &l.Workflows[i]
		if w.Err = cmp.Or(w.Err, w.check(l.Team)); w.Err != nil {
			l.problem(cmp.Or(w.File, "workflow "+w.Name), w.Err)
		}
	}
}
