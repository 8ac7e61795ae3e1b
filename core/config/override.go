package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"muster/core/permit"
)

// narrow applies a definition that only takes tools, steps, time or paths away from an agent.
func narrow(agent, by Agent) (Agent, bool) {
	if !onlyNarrows(agent, by) {
		return Agent{}, false
	}
	paths := maps.Collect(maps.All(agent.Permissions.Paths))
	maps.Copy(paths, by.Permissions.Paths)
	by.Denied, by.Permissions.Paths, by.Untrusted = slices.Concat(agent.Denied, by.Denied), paths, agent.Untrusted
	by.Permissions.Limits = cmp.Or(by.Permissions.Limits, agent.Permissions.Limits)
	return adjust(agent, by), true
}

func onlyNarrows(agent, by Agent) bool {
	limits := Agent{Name: by.Name, Source: by.Source, Allowed: by.Allowed, Denied: by.Denied, MaxSteps: by.MaxSteps, Permissions: by.Permissions}
	if by.CanSpawn != nil && !*by.CanSpawn {
		limits.CanSpawn = by.CanSpawn
	}
	steps, timeout := agent.MaxSteps, agent.Permissions.Limits.TimeoutSeconds
	if agent.Can(Subagent) {
		steps = agent.StepLimit(Subagent)
	}
	// Under an earlier deny, a more specific ask would open something up.
	opens := func(verdict permit.Verdict) bool {
		return verdict == permit.Allow || verdict == permit.Ask && len(agent.Permissions.Paths) > 0
	}
	return reflect.DeepEqual(limits, by) &&
		!slices.ContainsFunc(by.Allowed, func(tool string) bool { return !agent.HasTool(tool, Primary) }) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(by.Permissions.Paths)), opens) &&
		(steps == 0 || by.MaxSteps <= steps) && (timeout == 0 || by.Permissions.Limits.TimeoutSeconds <= timeout)
}

// adjust returns the agent with each field that the other definition sets.
func adjust(agent, by Agent) Agent {
	target, changes := reflect.ValueOf(&agent).Elem(), reflect.ValueOf(by)
	for i := range changes.NumField() {
		if field := changes.Field(i); !field.IsZero() {
			target.Field(i).Set(field)
		}
	}
	return agent
}
