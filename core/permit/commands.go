package permit

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// simpleCommands splits a script into the words of its commands. It is plain only if the
// words say all that it does: no expansion, assignment, redirection to a file or control flow.
func simpleCommands(script string) (commands [][]string, plain bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	// To the parser a carriage return is a space, after which a # would hide what bash goes on to run.
	if err != nil || !posixShell() || strings.Contains(script, "\r") {
		return nil, false
	}
	plain = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.BinaryCmd:
		case *syntax.Stmt:
			plain = plain && !node.Background && !node.Coprocess
		case *syntax.Redirect:
			plain = plain && isHarmless(node)
			return false
		case *syntax.CallExpr:
			words, literal := literalWords(node.Args)
			commands = append(commands, words)
			plain = plain && literal && len(node.Assigns) == 0
			return false
		default:
			plain = false
		}
		return plain
	})
	return commands, plain && len(commands) > 0
}

func isHarmless(redirect *syntax.Redirect) bool {
	target := redirect.Word.Lit()
	toFile := redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll
	return redirect.N == nil && toFile && target == "/dev/null" ||
		redirect.N != nil && redirect.N.Value == "2" && (toFile && target == "/dev/null" || redirect.Op == syntax.DplOut && target == "1")
}

func literalWords(args []*syntax.Word) (words []string, literal bool) {
	for _, arg := range args {
		word, ok := literalText(arg.Parts)
		if !ok {
			return nil, false
		}
		words = append(words, word)
	}
	return words, true
}

func literalText(parts []syntax.WordPart) (text string, literal bool) {
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece, literal = part.Value, true
		case *syntax.SglQuoted:
			piece, literal = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			piece, literal = literalText(part.Parts)
		default:
			literal = false
		}
		if !literal {
			return "", false
		}
		text += piece
	}
	return text, true
}

func allOf(commands [][]string, holds func([]string) bool) bool {
	return !slices.ContainsFunc(commands, func(words []string) bool { return !holds(words) })
}

// IsCommandRule reports whether the text can serve as a rule: the first words of one command.
func IsCommandRule(rule string) bool {
	commands, plain := simpleCommands(rule)
	return plain && len(commands) == 1 || !posixShell()
}

func (p Policy) ruleCovers(words []string) bool {
	return slices.ContainsFunc(p.CommandRules, func(rule string) bool { return startsWith(words, rule) }) ||
		slices.ContainsFunc(p.Grants(), func(grant Grant) bool { return grant.Kind == GrantPrefix && startsWith(words, grant.Value) })
}

func startsWith(words []string, rule string) bool {
	prefix, plain := simpleCommands(rule)
	return plain && len(prefix[0]) <= len(words) && slices.Equal(prefix[0], words[:len(prefix[0])])
}

// routineCommands do much the same whatever follows them, so one answer can cover all their uses.
// For any other, "rm build" would also allow "rm build ~/thesis".
var routineCommands = []string{
	"go test", "go build", "go vet", "cargo test", "cargo build", "cargo check", "npm test", "pnpm test",
	"yarn test", "make test", "pytest", "mvn test", "gradle test", "dotnet test", "dotnet build",
}

func commandGrant(script string, commands [][]string, plain bool) *Grant {
	if plain && len(commands) == 1 {
		for _, routine := range routineCommands {
			if startsWith(commands[0], routine) {
				return &Grant{Kind: GrantPrefix, Value: routine}
			}
		}
	}
	return &Grant{Kind: GrantCommand, Value: script}
}

// readsGit is true of the git commands that only show the project's own repository.
func readsGit(words []string) bool {
	if len(words) > 1 && words[1] == "--no-pager" {
		words = slices.Delete(slices.Clone(words), 1, 2)
	}
	if len(words) < 2 || words[0] != "git" || !slices.Contains([]string{"status", "diff", "log", "show"}, words[1]) {
		return false
	}
	// git diff will compare any two files on the machine, and git show will print a secret from history.
	return !slices.ContainsFunc(words[2:], func(word string) bool {
		_, afterRevision, _ := strings.Cut(word, ":")
		return isSecretName(word) || isSecretName(afterRevision) || strings.HasPrefix(word, "--no-i") ||
			strings.ContainsAny(word, `\`) || word == ".." || strings.Contains(word, "../") ||
			strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~") ||
			words[1] == "diff" && strings.ContainsAny(word, "{*?[")
	})
}
