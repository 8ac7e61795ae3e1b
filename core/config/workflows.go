package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"muster/core/schema"
)

// Workflow is a fixed pipeline of subagents.
type Workflow struct {
	Description string `toml:"description"`
	// Base is the revision that changed_files and diff are against. It may mention the input.
	Base  string `toml:"base"`
	Steps []Step `toml:"step"`

	Name   string `toml:"-"`
	Source `toml:"-"`
	// Err says why it cannot be started.
	Err error `toml:"-"`
}

// Step is one subagent, or one for each item of a list.
type Step struct {
	ID      string `toml:"id"`
	Agent   string `toml:"agent"`
	Prompt  string `toml:"prompt"`
	ForEach string `toml:"for_each"`
	// When holds the value that each reference must have. Read it with Conditions.
	When         map[string]any `toml:"when"`
	OutputSchema map[string]any `toml:"output_schema"`
}

// The values that a workflow can mention besides its steps.
const (
	InputValue        = "input"
	ChangedFilesValue = "changed_files"
	DiffValue         = "diff"
	ItemValue         = "item"
	ItemDiffValue     = "item_diff"
)

// Placeholder matches a reference in a prompt, such as {{triage.kind}}.
var Placeholder = regexp.MustCompile(`\{\{\s*([\pL\pN_-]+(?:\.[\pL\pN_-]+)*)\s*\}\}`)

// Conditions flattens When: TOML reads an unquoted triage.kind as a table within a table.
func (s Step) Conditions() map[string]any {
	flat := map[string]any{}
	var add func(prefix string, table map[string]any)
	add = func(prefix string, table map[string]any) {
		for key, value := range table {
			if inner, nested := value.(map[string]any); nested {
				add(prefix+key+".", inner)
			} else {
				flat[prefix+key] = value
			}
		}
	}
	add("", s.When)
	return flat
}

// References lists all that a step mentions.
func (s Step) References() []string {
	references := slices.Sorted(maps.Keys(s.Conditions()))
	if s.ForEach != "" {
		references = append(references, s.ForEach)
	}
	for _, match := range Placeholder.FindAllStringSubmatch(s.Prompt, -1) {
		references = append(references, match[1])
	}
	return references
}

// Root returns the step or value that a reference starts from.
func Root(reference string) string {
	root, _, _ := strings.Cut(reference, ".")
	return fold(root)
}

// Role returns the step's agent, with the step's own output schema if it has one.
func (s Step) Role(team Team) (Agent, error) {
	role, err := team.Find(Subagent, s.Agent)
	if err == nil && s.OutputSchema != nil {
		role.OutputSchema, err = json.Marshal(s.OutputSchema)
	}
	return role, err
}

// FindWorkflow returns a workflow that is fit to start.
func (t Team) FindWorkflow(name string) (Workflow, error) {
	var names []string
	for _, w := range t.Workflows {
		if w.Name == fold(name) && w.Err != nil {
			return w, fmt.Errorf("%s: %w", cmp.Or(w.File, w.Name), w.Err)
		} else if w.Name == fold(name) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workflow{}, fmt.Errorf("there is no workflow %q. Use one of: %s", name, strings.Join(names, ", "))
}

func (l *loader) addWorkflow(source Source, content []byte) {
	w := Workflow{Name: fold(strings.TrimSuffix(filepath.Base(source.File), filepath.Ext(source.File))), Source: source}
	if line, problem := decodeTOML(PlainText(content), &w); problem != "" {
		w.Err = fmt.Errorf("line %d: %s", line, problem)
	}
	for i, step := range w.Steps {
		w.Steps[i].ID, w.Steps[i].ForEach = fold(step.ID), strings.Trim(step.ForEach, "{} ")
	}
	switch place, exists := slices.BinarySearchFunc(l.Workflows, w.Name, func(w Workflow, name string) int { return cmp.Compare(w.Name, name) }); {
	case !exists:
		l.Workflows = slices.Insert(l.Workflows, place, w)
	case source.Untrusted:
		l.wait(source.File, content, "it replaces the workflow "+w.Name)
	default:
		l.Workflows[place] = w
	}
}

var (
	stepID       = regexp.MustCompile(`^[\pL\pN_-]+$`)
	givenValues  = []string{InputValue, ChangedFilesValue, DiffValue, ItemValue, ItemDiffValue}
	errNoFields  = errors.New("which has no output_schema and so no fields")
	errNotAList  = errors.New("which is text and not a list")
	errNoSuchRef = errors.New("which is neither a step nor one of " + strings.Join(givenValues, ", "))
)

func (w Workflow) check(team Team) error {
	if len(w.Steps) == 0 {
		return errors.New("it has no [[step]]")
	}
	steps, structured := map[string]Step{}, map[string]bool{}
	for _, step := range w.Steps {
		role, err := step.Role(team)
		if err == nil {
			_, err = schema.Compile(role.OutputSchema)
		}
		switch _, taken := steps[step.ID]; {
		case taken || !stepID.MatchString(step.ID) || slices.Contains(givenValues, step.ID):
			return fmt.Errorf("the step id %q must be one word that nothing else is called", step.ID)
		case strings.TrimSpace(step.Prompt) == "":
			return fmt.Errorf("step %s has no prompt", step.ID)
		case err != nil:
			return fmt.Errorf("step %s: %w", step.ID, err)
		}
		steps[step.ID], structured[step.ID] = step, role.OutputSchema != nil
	}
	for _, step := range w.Steps {
		for _, reference := range step.References() {
			if err := step.checkReference(reference, steps, structured); err != nil {
				return fmt.Errorf("step %s mentions %s, %w", step.ID, reference, err)
			}
		}
	}
	cleared := map[string]bool{}
	for _, step := range w.Steps {
		if cycle := findCycle(steps, []string{step.ID}, cleared); cycle != nil {
			return fmt.Errorf("its steps wait for each other: %s", strings.Join(cycle, " → "))
		}
	}
	return nil
}

func (s Step) checkReference(reference string, steps map[string]Step, structured map[string]bool) error {
	root, hasField := Root(reference), strings.Contains(reference, ".")
	source, isStep := steps[root]
	_, inWhen := s.Conditions()[reference]
	switch {
	case !isStep && !slices.Contains(givenValues, root):
		return errNoSuchRef
	case root == ItemValue || root == ItemDiffValue:
		if s.ForEach == "" || inWhen || reference == s.ForEach {
			return errors.New("which exists only in the prompt of a step with for_each")
		}
	case hasField && !structured[root]:
		return errNoFields
	case reference == s.ForEach && root != ChangedFilesValue && !structured[root] && source.ForEach == "":
		return errNotAList
	}
	return nil
}

func findCycle(steps map[string]Step, path []string, cleared map[string]bool) []string {
	last := path[len(path)-1]
	if first := slices.Index(path, last); first < len(path)-1 {
		return path[first:]
	}
	for _, reference := range steps[last].References() {
		if next := Root(reference); !cleared[next] {
			if cycle := findCycle(steps, append(path, next), cleared); cycle != nil {
				return cycle
			}
		}
	}
	cleared[last] = true
	return nil
}
