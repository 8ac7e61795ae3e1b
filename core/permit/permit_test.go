package permit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster/core/check"
)

func newPolicy(t *testing.T, grants ...Grant) Policy {
	home := check.Dir(t)
	t.Setenv("HOME", home)
	check.Write(t, home, "project/a", "")
	return Policy{
		Mode: AskFirst, Project: filepath.Join(home, "project"), OwnDirs: []string{filepath.Join(home, "muster")},
		Grants: func() []Grant { return grants }, HasSandbox: func() bool { return false },
	}
}

func (p Policy) file(t *testing.T, kind Kind, name string) Need {
	path, err := Resolve(p.Project, name)
	check.OK(t, err)
	return Need{Kind: kind, Path: path}
}

// inEachMode lists the verdicts from read-only to all.
func (p Policy) inEachMode(need Need) string {
	var verdicts []string
	for _, p.Mode = range Modes {
		verdicts = append(verdicts, string(p.Decide(need).Verdict))
	}
	return strings.Join(verdicts, " ")
}

func TestTheModesOnFiles(t *testing.T) {
	p := newPolicy(t)
	for name, target := range map[string]string{"out": "..", "dangling": "../new", "innocent": ".env", ".env.local": "a", "hooks": ".git/hooks"} {
		check.OK(t, os.Symlink(target, filepath.Join(p.Project, name)))
	}
	for _, c := range []struct {
		kind        Kind
		names, want string
	}{
		{Read, "a new/b .git/config .env.example out/project/a", "allow allow allow allow"},
		{Write, "a new/b .gitignore .github/ci.yml", "deny ask allow allow"},
		{Read, "../x ../project-2/a out/x dangling /etc/hosts ~/x", "ask ask ask allow"},
		{Write, "../x out/x dangling new/../../x", "deny ask ask allow"},
		{Read, ".env .ENV deep/.env.production prod.env id_rsa tls/server.key innocent .env.local", "ask ask ask allow"},
		{Write, ".git/config .GIT/x lib/.git/x hooks/pre-commit .muster/config.toml .mcp.json sub_agents.json .claude/agents/x.md", "deny ask ask allow"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			check.Equal(t, name, p.inEachMode(p.file(t, c.kind, name)), c.want)
		}
	}
}

func TestAProjectThatIsTheHomeFolderStillKeepsItsSecrets(t *testing.T) {
	p := newPolicy(t, Grant{Kind: GrantEdits})
	p.Project = filepath.Dir(p.Project)
	check.Equal(t, "an edit under the grant", p.inEachMode(p.file(t, Write, "notes")), "deny allow allow allow")
	for _, name := range []string{".aws/credentials", "muster/config.toml"} {
		check.Equal(t, "read "+name, p.inEachMode(p.file(t, Read, name)), "ask ask ask allow")
		check.Equal(t, "write "+name, p.inEachMode(p.file(t, Write, name)), "deny ask ask allow")
		check.Equal(t, "search "+name, p.Hides(p.Project, filepath.Join(p.Project, name)), true)
	}
}

func TestTheMostSpecificPathRuleWins(t *testing.T) {
	p := newPolicy(t)
	check.Write(t, p.Project, "[id]/page", "")
	check.Write(t, p.Project, "../real/x", "")
	check.OK(t, os.Symlink("real", filepath.Join(p.Project, "../alias")))
	p.PathRules = append(p.PathRules, NewPathRules(p.Project, map[string]Verdict{
		"data": Deny, "data/public/": Allow, "*.sql": Deny, "docs/**": Ask, "~/notes": Allow, "~/alias": Deny, "test/.env": Allow, "[id]": Deny,
	}))
	for name, want := range map[string]string{
		"data/x": "deny deny deny deny", "database": "allow allow allow allow", "data/public/x": "allow allow allow allow",
		"data/public/x.sql": "deny deny deny deny", "docs/a/b": "ask ask ask ask", "~/notes/x": "allow allow allow allow",
		"~/notes/.env": "ask ask ask allow", "test/.env": "allow allow allow allow", "~/real/x": "deny deny deny deny", "[id]/page": "deny deny deny deny",
	} {
		check.Equal(t, name, p.inEachMode(p.file(t, Read, name)), want)
	}
	check.Equal(t, "an allowed write", p.inEachMode(p.file(t, Write, "~/notes/x")), "deny allow allow allow")
	docs := filepath.Join(p.Project, "docs")
	check.Equal(t, "a folder that asks, in a wider search", p.Hides(p.Project, docs), true)
	check.Equal(t, "and in a search that was approved for it", p.Hides(docs, filepath.Join(docs, "a")), false)
}

func TestCommandRulesMatchTheParsedCommand(t *testing.T) {
	p := newPolicy(t, Grant{Kind: GrantCommand, Value: "rm build"})
	p.CommandRules = []string{"ls", "go test"}
	for _, command := range []string{"ls", "ls -la 'a b'", `"ls" *.go`, "go  test ./... 2>&1 | ls", "ls && go test", "ls >/dev/null", "rm build"} {
		check.Equal(t, command, p.inEachMode(Need{Kind: Command, Command: command}), "deny allow allow allow")
	}
	for _, command := range []string{
		"ls && touch m", "ls $(touch m)", "ls `touch m`", `ls "$(touch m)"`, "ls > m", "ls 2> m", "ls\ntouch m", "ls; touch m", "ls | sh", "ls 'unparsable",
		"ls <(touch m)", "PATH=. ls", "ls $X", "lsof", "go", "go testify", "ls &", "(ls)", "ls() { touch m; }; ls", "ls <<E\n$(touch m)\nE", "> m", "rm build ~", "# ls",
	} {
		check.Equal(t, command, p.inEachMode(Need{Kind: Command, Command: command}), "deny ask ask allow")
	}
}

func TestOnlyRoutineCommandsAreGrantedByTheirStart(t *testing.T) {
	p := newPolicy(t)
	for command, want := range map[string]Grant{
		"go test ./cart": {GrantPrefix, "go test"}, "rm -r build": {GrantCommand, "rm -r build"}, "go test && rm x": {GrantCommand, "go test && rm x"},
	} {
		check.Equal(t, command, *p.Decide(Need{Kind: Command, Command: command}).Offer, want)
	}
}

func TestAGrantForAHostDoesNotCoverItsPrivateAddress(t *testing.T) {
	p := newPolicy(t, Grant{Kind: GrantHost, Value: "docs.test"})
	check.Equal(t, "public", p.inEachMode(Need{Kind: Web, Host: "docs.test"}), "allow allow allow allow")
	check.Equal(t, "private", p.inEachMode(Need{Kind: Web, Host: "docs.test", Private: true}), "ask ask ask allow")
	check.Equal(t, "another", p.inEachMode(Need{Kind: Web, Host: "other.test"}), "ask ask ask allow")
}
