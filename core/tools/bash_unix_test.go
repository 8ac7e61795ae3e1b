//go:build unix

package tools

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"muster/core/check"
	"muster/core/llm"
)

// awaitGone waits for the process whose id a command wrote to the file "pid" to end.
func (b *bench) awaitGone() {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		// A zombie has ended too; in a container, nothing may be there to collect it.
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(b.file("pid"))).Output() // ps fails if there is none
		if len(state) == 0 || state[0] == 'Z' {
			return
		}
	}
	b.Error("the background process is still running")
}

func TestCommandsDoNotHang(t *testing.T) {
	b := newBench(t)
	check.Equal(t, "bare cat", b.call("bash", "command", "cat"), "[No output.]")
	check.Equal(t, "failure", b.call("bash", "command", "echo out; echo err >&2; exit 3"), "Error: exit status 3\nout\nerr\n")
	check.Equal(t, "folder", b.call("bash", "command", "pwd"), b.Project+"\n")
	check.Contains(t, b.call("bash", "command", "sleep 600 & echo $! > pid; echo ok"), "ok\n", "background processes were ended")
	b.awaitGone()
	check.Contains(t, b.call("bash", "command", "echo begun; (trap '' TERM; sleep 600) & echo $! > pid; wait", "timeout_seconds", 1), "ended after 1s", "begun")
	b.awaitGone()
}

func TestTheModelGetsTheHeadAndTheTail(t *testing.T) {
	b := newBench(t)
	b.Budget = 300
	check.Contains(t, b.call("bash", "command", "seq 100000"), "1\n2\n3\n", "\n[587695 bytes left out]\n", "99999\n100000\n")
	endless := b.call("bash", "command", "yes 中文", "timeout_seconds", 1)
	check.Contains(t, endless, "bytes left out")
	check.Equal(t, "endless output is bounded", llm.EstimateTokens(endless) < 2*b.Budget, true)
}

func TestEndlessOutputTakesBoundedMemory(t *testing.T) {
	output := newOutput(1000, func(string) {})
	defer output.close()
	for range 10_000 {
		_, _ = output.Write(make([]byte, 1000)) // it cannot fail
	}
	check.Equal(t, "bytes held are few", cap(output.head)+cap(output.tail) < 32_000, true)
}

func TestCommandsDoNotSeeAPIKeys(t *testing.T) {
	b := newBench(t)
	t.Setenv("WORK_KEY", "secret")
	t.Setenv("OTHER", "plain")
	b.KeyVariables = []string{"WORK_KEY"}
	check.Equal(t, "environment", b.call("bash", "command", "echo $WORK_KEY$OTHER"), "plain\n")
}
