package core_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"muster/core"
	"muster/core/check"
	"muster/core/llm"
	"muster/core/permit"
)

// sandboxRig has a user's home that is not under /tmp, which the sandbox hides as a whole.
func sandboxRig(t *testing.T, mode permit.Mode, commands ...string) (r *rig, home string) {
	if !permit.HasSandbox() {
		t.Fatal("bubblewrap is missing or may not make namespaces here")
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	cache, cacheErr := os.UserCacheDir()
	if err != nil || cacheErr != nil {
		t.Fatal(err, cacheErr)
	}
	var calls []llm.Call
	for _, command := range commands {
		calls = append(calls, call("bash", "command", command, "timeout_seconds", 600))
	}
	r = newRig(t, mode, script{"go": {use(calls...), say("ok")}})
	home, err = os.MkdirTemp(cache, "muster-test") //nolint:usetesting // see above
	r.check(err)
	t.Cleanup(func() { r.check(os.RemoveAll(home)) })
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	r.shut()
	r.home.DataDir, r.project = filepath.Join(home, "muster"), filepath.Join(home, "project")
	r.open()
	r.write("a.txt", "a\n")
	return r, home
}

// runRejecting runs the turn and says no to every question.
func (r *rig) runRejecting() []string {
	ended, answered := r.start("go"), 0
	r.await("the end", func() bool {
		for ; answered < len(r.approvals); answered++ {
			r.check(r.Answer(r.approvals[answered].ID, core.Reject, ""))
		}
		return len(r.record.Traces) > 0 && r.trace().Status != core.Running
	})
	r.finish(ended)
	return r.model.Results("go")
}

func TestSandboxedCommandsWriteOnlyToTheProject(t *testing.T) {
	blocked := []string{
		"echo x > ../outside", "echo x > escape/outside", "echo x >> .git/config", "echo x > .git/hooks/pre-commit", "mv .git moved",
		"echo x > vendor/lib/.git/config", "echo x > .muster/config.toml", "echo x > .mcp.json", "echo x > .env",
		"mount -o remount,rw / 2>&1 && echo x > ../outside",
	}
	r, home := sandboxRig(t, permit.Auto, append([]string{"echo ok > made && mkdir dir && echo ok > $(mktemp)"}, blocked...)...)
	r.commitAll()
	for _, name := range []string{".muster/config.toml", "vendor/lib/.git/config", ".env"} {
		r.write(name, "kept")
	}
	r.check(os.Symlink(home, filepath.Join(r.project, "escape")))
	results := r.runRejecting()
	check.Equal(t, "a write in the project", results[0]+r.read("made"), "[No output.]ok\n")
	for i, command := range blocked {
		if !strings.HasPrefix(results[i+1], "Error") {
			t.Errorf("%s: %s", command, results[i+1])
		}
	}
	check.Equal(t, "what must not appear", r.read("../outside")+r.read(".git/hooks/pre-commit")+r.read(".mcp.json"), "<none><none><none>")
	check.Equal(t, "what must not change", r.read(".muster/config.toml")+r.read("vendor/lib/.git/config")+r.read(".env"), "keptkeptkept")
}

func TestSandboxedCommandsReadNoSecrets(t *testing.T) {
	r, _ := sandboxRig(t, permit.Auto,
		"cat ~/notes.txt",
		"cat .env deep/id_rsa vault/x ~/.ssh/id_rsa ~/.aws/credentials ~/diary/x ~/muster/x; grep -rs hunter ~; env; cat /proc/*/environ | tr -d '\\0' | grep -c hunter",
		"ln .env copy; mv deep other; cat copy other/id_rsa; umount .env; cat .env",
		"mv data renamed", "cat renamed/private/x",
	)
	t.Setenv("OLLAMA_API_KEY", "hunter2")
	for _, name := range []string{".env", "deep/id_rsa", "vault/x", "data/private/x", "../.ssh/id_rsa", "../.aws/credentials", "../diary/x", "../muster/x"} {
		r.write(name, "hunter2")
	}
	r.write("../notes.txt", "ordinary")
	r.settings.Permissions.Paths = map[string]permit.Verdict{"vault": permit.Deny, "data/private": permit.Deny, "~/diary": permit.Deny}
	results := r.runRejecting()
	check.Equal(t, "an ordinary file", results[0], "ordinary")
	check.Equal(t, "leaks", strings.Count(strings.Join(results, ""), "hunter2"), 0)
}

func TestSandboxedCommandsReachNoOtherProgram(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	r, home := sandboxRig(t, permit.Auto,
		"echo > /dev/tcp/127.0.0.1/"+port,
		`node -e 'require("net").connect(process.env.HOME + "/service.sock", () => process.exit(0))'`,
		"tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' ' | grep -v -x -E 'tunl0|sit0|ip6tnl0|gre0|gretap0|erspan0|ip_vti0|ip6_vti0|ip6gre0'",
		fmt.Sprint("kill -0 ", os.Getpid()),
	)
	socket, err := net.Listen("unix", filepath.Join(home, "service.sock"))
	r.check(err)
	defer socket.Close()
	results := r.runRejecting()
	check.Contains(t, results[0], "Connection refused")
	check.Contains(t, results[1], "Error: exit status 1", "service.sock")
	check.Equal(t, "interfaces", results[2], "lo\n")
	check.Contains(t, results[3], "No such process")
}

func TestWatchingForChangesRunsNothingOutsideTheSandbox(t *testing.T) {
	r, _ := sandboxRig(t, permit.Auto,
		`git init -q --bare . && git config core.bare false && git config core.worktree "$PWD" && git add a.txt &&
		 git config filter.x.clean "touch $HOME/outside; cat" && echo "* filter=x" > .gitattributes && echo b > a.txt`,
		"true")
	r.runRejecting()
	check.Equal(t, "trace", r.shape(), "main[gen bash bash gen]")
	check.Equal(t, "the file outside", r.read("../outside"), "<none>")
}

func TestABlockedCommandRunsOutsideOnApproval(t *testing.T) {
	r, _ := sandboxRig(t, permit.Auto, "(echo x > ../outside) 2>&1 | tail -1")
	r.settings.Permissions.AllowCommands = []string{"echo"}
	ended := r.start("go")
	approval := r.asked(1)
	check.Contains(t, approval.Reason, "outside the sandbox")
	check.Equal(t, "before the answer", r.read("../outside"), "<none>")
	r.check(r.Answer(approval.ID, core.AllowOnce, ""))
	r.finish(ended)
	check.Equal(t, "after it", r.read("../outside"), "x\n")
}

func TestTheSandboxHasATempFolderOfItsOwnThatLasts(t *testing.T) {
	name := "/tmp/" + core.NewID()
	r, _ := sandboxRig(t, permit.Auto, "echo kept > "+name, "cat "+name)
	r.run("go")
	check.Equal(t, "in the next command", r.model.Results("go")[1], "kept\n")
	check.Equal(t, "outside", check.Read("/", name), "<none>")
}

func TestGoAndNpmTestsRunInTheSandbox(t *testing.T) {
	r, _ := sandboxRig(t, permit.Auto, "go test ./...", "npm test")
	r.write("go.mod", "module demo\n\ngo 1.22\n")
	r.write("demo_test.go", `package demo

import ("net"; "testing")

func TestLoopback(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err != nil { t.Fatal(err) }
}`)
	r.write("package.json", `{"scripts": {"test": "node -e \"console.log(6 * 7)\""}}`)
	r.run("go")
	check.Equal(t, "trace", r.shape(), "main[gen bash bash gen]")
	check.Contains(t, strings.Join(r.model.Results("go"), ""), "ok  \tdemo", "42")
}

func TestGitLooksRunUnaskedWithNothingWritable(t *testing.T) {
	r, _ := sandboxRig(t, permit.ReadOnly, "git status --short && git log --oneline", "git diff --output=out", "git commit -am x", "git diff /etc/hostname a.txt")
	r.commitAll()
	r.write("a.txt", "changed\n")
	r.run("go")
	check.Equal(t, "trace", r.shape(), "main[gen bash bash:failed bash:rejected bash:rejected gen]")
	check.Contains(t, r.model.Results("go")[0], " M a.txt", "all")
	check.Equal(t, "a file that git was told to write", r.read("out"), "<none>")
}

func TestGitLooksAskWhenGitHoldsASecret(t *testing.T) {
	r, _ := sandboxRig(t, permit.AskFirst, "git log -p")
	r.write(".env", "hunter2")
	r.commitAll()
	check.Equal(t, "result", r.runRejecting()[0], "Rejected: the user said no")
}
