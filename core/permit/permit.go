// Package permit decides whether a tool call runs, asks or is refused, and confines commands.
// It holds no state and asks nobody: the engine's gate acts on its decisions.
package permit

import (
	"fmt"
	"slices"
	"strings"
)

// Mode is the ceiling on what every agent of a turn may do unasked.
type Mode string

// The approval modes, from the strictest.
const (
	ReadOnly Mode = "read-only"
	AskFirst Mode = "ask"
	Auto     Mode = "auto"
	All      Mode = "all"
)

// Modes lists them from the strictest.
var Modes = []Mode{ReadOnly, AskFirst, Auto, All}

// ParseMode reads a mode's name in any letter case.
func ParseMode(name string) (Mode, error) {
	mode := Mode(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Modes, mode) {
		return "", fmt.Errorf("there is no approval mode %q. Use read-only, ask, auto or all", name)
	}
	return mode, nil
}

// Kind is the sort of access that a call needs.
type Kind int

// The kinds of access. The zero Kind needs none.
const (
	Read Kind = iota + 1
	Write
	Command
	Web
	MCP
	// Spend is going past a limit, which only the user can allow.
	Spend
)

// Need is the access that one call asks for.
type Need struct {
	Kind Kind
	Path Path
	// Command is a shell script. Unconfined is set when the sandbox has already blocked it once.
	Command    string
	Unconfined bool
	// Host is a URL's host and port. Private is set when it leads to this machine or its network.
	Host    string
	Private bool
	// Tool is an MCP tool. ReadOnly is its server's word that it changes nothing.
	Tool     string
	ReadOnly bool
}

// Verdict is the outcome of a decision, and the value of a path rule.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Confinement is how a command is run.
type Confinement int

// A command runs with the user's own rights, or in the sandbox, with or without the right to write.
const (
	Unconfined Confinement = iota
	Sandboxed
	SandboxedReadOnly
)

// Decision says what happens to a call, and why.
type Decision struct {
	Verdict Verdict
	// Reason is what allowed or denied the call, or what makes a question unusual.
	Reason      string
	Confinement Confinement
	// Offer is the standing grant that would settle this question for good, if there is one.
	Offer *Grant
}

// Policy is all that a decision depends on.
type Policy struct {
	Mode    Mode
	Project string
	// OwnDirs hold Muster's settings and data.
	OwnDirs []string
	// PathRules has a set for the settings, and one for each agent down to the caller.
	PathRules    [][]PathRule
	CommandRules []string
	// Grants is asked only when a call would need one, so that a revocation counts at once.
	Grants func() []Grant
	// TempDir returns the folder that sandboxed commands see as /tmp, or "" for an empty one each time.
	TempDir func() string
	// HasSandbox is a function because finding out costs a process.
	HasSandbox func() bool
}

// Decide returns the verdict on a need.
func (p Policy) Decide(need Need) Decision {
	var decision Decision
	switch need.Kind {
	case Read, Write:
		decision = p.decidePath(need)
	case Command:
		decision = p.decideCommand(need)
	case Web:
		decision = p.decideWeb(need)
	case MCP:
		decision = p.decideMCP(need)
	default:
		return Decision{Verdict: Allow}
	}
	if decision.Verdict == Ask && decision.Offer != nil && slices.Contains(p.Grants(), *decision.Offer) {
		return Decision{Verdict: Allow, Reason: byGrant}
	}
	return decision
}

const byGrant = "a standing grant"

func (p Policy) byMode() Decision { return Decision{Verdict: Allow, Reason: "mode " + string(p.Mode)} }

var deniedReadOnly = Decision{Verdict: Deny, Reason: "the approval mode is read-only"}

func (p Policy) decidePath(need Need) Decision {
	path := need.Path.Real
	rule, ruled := p.ruleFor(need.Path)
	sensitive := p.sensitivity(need)
	switch {
	case ruled && rule.Verdict == Deny:
		return Decision{Verdict: Deny, Reason: "the path rule " + rule.Written + " denies it"}
	case need.Kind == Write && p.Mode == ReadOnly:
		return deniedReadOnly
	case ruled && rule.Verdict == Ask:
		return Decision{Verdict: Ask, Reason: "the path rule " + rule.Written + " asks"}
	case p.Mode == All:
		return p.byMode()
	// Allowing a folder is no decision about the secrets in it: only a rule for the file itself is.
	case ruled && (sensitive == "" || rule.names(path)):
		return Decision{Verdict: Allow, Reason: "the path rule " + rule.Written}
	case sensitive != "":
		return Decision{Verdict: Ask, Reason: sensitive}
	case !Within(p.Project, path) && need.Kind == Read:
		return Decision{Verdict: Ask, Reason: "outside the project", Offer: &Grant{Kind: GrantRead, Value: path}}
	case !Within(p.Project, path):
		return Decision{Verdict: Ask, Reason: "outside the project"}
	case need.Kind == Read || p.Mode == Auto:
		return p.byMode()
	}
	return Decision{Verdict: Ask, Offer: &Grant{Kind: GrantEdits}}
}

func (p Policy) decideCommand(need Need) Decision {
	commands, plain := simpleCommands(need.Command)
	switch {
	case p.Mode == All:
		return p.byMode()
	case need.Unconfined && p.Mode != ReadOnly:
		return Decision{Verdict: Ask, Reason: "the sandbox seems to have blocked it; this runs it again, outside the sandbox"}
	case need.Unconfined:
		return deniedReadOnly
	case plain && allOf(commands, readsGit) && p.HasSandbox() && !p.gitTracksHidden():
		return Decision{Verdict: Allow, Reason: "the read-only sandbox", Confinement: SandboxedReadOnly}
	case p.Mode == ReadOnly:
		return deniedReadOnly
	case p.Mode == Auto && p.HasSandbox():
		return Decision{Verdict: Allow, Reason: "the sandbox", Confinement: Sandboxed}
	case plain && allOf(commands, p.ruleCovers):
		return Decision{Verdict: Allow, Reason: "a command rule"}
	}
	decision := Decision{Verdict: Ask, Offer: commandGrant(need.Command, commands, plain)}
	if p.Mode == Auto {
		decision.Reason = "this machine has no sandbox"
	}
	return decision
}

func (p Policy) decideWeb(need Need) Decision {
	switch {
	case p.Mode == All:
		return p.byMode()
	case need.Private:
		return Decision{Verdict: Ask, Reason: "an address on this machine or a private network", Offer: &Grant{Kind: GrantPrivateHost, Value: need.Host}}
	case slices.Contains(p.Grants(), Grant{Kind: GrantPrivateHost, Value: need.Host}):
		return Decision{Verdict: Allow, Reason: byGrant}
	}
	return Decision{Verdict: Ask, Offer: &Grant{Kind: GrantHost, Value: need.Host}}
}

func (p Policy) decideMCP(need Need) Decision {
	switch {
	case p.Mode == All:
		return p.byMode()
	case p.Mode == ReadOnly && !need.ReadOnly:
		return deniedReadOnly
	}
	return Decision{Verdict: Ask, Offer: &Grant{Kind: GrantTool, Value: need.Tool}}
}

// Hides reports whether a search or listing that was permitted at root must leave out a path below it.
func (p Policy) Hides(root, path string) bool {
	if rule, ruled := p.ruleFor(Path{Real: path, Named: path}); ruled {
		_, askedAtRoot := rule.depth(root)
		if rule.Verdict == Deny || rule.Verdict == Ask && !askedAtRoot {
			return true
		}
		if rule.Verdict == Allow && rule.names(path) {
			return false
		}
	}
	return isSecretName(path) || p.inPrivateDir(path) && !p.inPrivateDir(root)
}

// GrantKind says what a grant's value is.
type GrantKind string

// The kinds of standing grant.
const (
	GrantEdits       GrantKind = "edits"
	GrantRead        GrantKind = "read"
	GrantPrefix      GrantKind = "command-prefix"
	GrantCommand     GrantKind = "command"
	GrantTool        GrantKind = "tool"
	GrantHost        GrantKind = "host"
	GrantPrivateHost GrantKind = "private-host"
)

// Grant is an answer that stands beyond one call.
type Grant struct {
	Kind  GrantKind
	Value string
}

// String says what the grant allows.
func (g Grant) String() string {
	switch g.Kind {
	case GrantEdits:
		return "edits in the project"
	case GrantRead:
		return "reading " + g.Value
	case GrantPrefix:
		return "commands that start with " + g.Value
	case GrantCommand:
		return "the command " + g.Value
	case GrantTool:
		return "the tool " + g.Value
	case GrantPrivateHost:
		return "pages from the private host " + g.Value
	default:
		return "pages from " + g.Value
	}
}
