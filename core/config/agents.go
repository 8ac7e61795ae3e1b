package config

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"muster/assets"
)

// DefaultAgent answers the user unless another is picked.
const DefaultAgent = "main"

// AgentMode says who may give an agent work.
type AgentMode string

// A primary agent talks to the user; a subagent works for another agent.
const (
	Primary  AgentMode = "primary"
	Subagent AgentMode = "subagent"
)

// Agent is a role: a prompt, and the tools that go with it.
type Agent struct {
	Name        string    `yaml:"name"`
	Description string    `yaml:"description"`
	Mode        AgentMode `yaml:"mode"`
	Tools       []string  `yaml:"allowed_tools"`
	// MaxSteps bounds the requests that offer tools; 0 leaves that to the turn's limits.
	MaxSteps int    `yaml:"max_iterations"`
	Prompt   string `yaml:"-"`
}

var agentAliases = map[string]string{"explore": "explorer"}

// Agents returns the agents of one mode, ordered by name.
func Agents(mode AgentMode) []Agent {
	var agents []Agent
	for _, agent := range builtInAgents() {
		if agent.Mode == mode {
			agents = append(agents, agent)
		}
	}
	return agents
}

// FindAgent returns the named agent, or an error that lists the valid names.
func FindAgent(mode AgentMode, name string) (Agent, error) {
	wanted := strings.ToLower(strings.TrimSpace(name))
	var names []string
	for _, agent := range Agents(mode) {
		if agent.Name == wanted || agent.Name == agentAliases[wanted] {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return Agent{}, fmt.Errorf("there is no %s agent %q. Use one of: %s", mode, name, strings.Join(names, ", "))
}

var builtInAgents = sync.OnceValue(func() []Agent {
	var agents []Agent
	err := fs.WalkDir(assets.Agents, "agents", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		definition, err := assets.Agents.ReadFile(path)
		if err != nil {
			return err
		}
		agent, err := parseAgent(string(definition))
		agents = append(agents, agent)
		return err
	})
	if err != nil {
		panic(fmt.Sprintf("a built-in agent is broken: %v", err))
	}
	return agents
})

func parseAgent(definition string) (Agent, error) {
	frontMatter, body, _ := strings.Cut(strings.TrimPrefix(definition, "---"), "\n---")
	agent := Agent{Prompt: strings.TrimSpace(body)}
	err := yaml.UnmarshalWithOptions([]byte(frontMatter), &agent, yaml.Strict())
	return agent, err
}
