package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
)

// before has something happen just as the model is asked for a step.
func before(happen func(), step Step) Step {
	return func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		happen()
		return step(ctx, request, onDelta)
	}
}

// working lists the processes whose folder is dir, which a sandbox does not hide.
func working(dir string) (ids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // the pattern is valid
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir { // a zombie has none
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			ids = append(ids, id)
		}
	}
	return ids
}

func TestNoProcessOutlivesMuster(t *testing.T) {
	// timeout moves to a process group of its own.
	const command = `(trap '' TERM HUP; sleep 100) & timeout 100 sh -c 'touch started; sleep 100' & wait`
	for _, c := range []struct {
		signal       syscall.Signal
		mode, status string
	}{
		{syscall.SIGINT, "all", "cancelled"}, {syscall.SIGTERM, "auto", "cancelled"}, {syscall.SIGHUP, "all", "cancelled"},
		{syscall.SIGKILL, "all", "interrupted"}, {syscall.SIGKILL, "auto", "interrupted"},
	} {
		t.Run(c.signal.String()+" in "+c.mode, func(t *testing.T) {
			u := newUser(t, New(Script{"Lead": {Use(Task("general", "Work"))}, "Work": {Use(Call("bash", "command", command))}}).Serve(t))
			victim := u.command("run", "--approve", c.mode, "Lead")
			victim.Env = append(victim.Env, "TMPDIR="+t.TempDir()) // a kill leaves the sandbox's folder there
			u.check(victim.Start())
			eventually(t, "the command", func() bool { return u.read("shop-api/started") == "" })
			check.Equal(t, "its processes can be seen", len(working(u.project)) > 4, true)
			u.check(victim.Process.Signal(c.signal))
			check.Equal(t, "it ends in failure", victim.Wait() != nil, true)
			eventually(t, "its processes to end", func() bool { return len(working(u.project)) == 0 })
			check.Equal(t, "status", decode[span](u, 0, "trace").Status, c.status)
		})
	}
}

func TestARunUnderNohupOutlivesItsTerminal(t *testing.T) {
	u := newUser(t, New(Script{"Go": {Use(Call("bash", "command", "kill -HUP $PPID; sleep 0.3")), Say("Still here.")}}).Serve(t))
	check.Equal(t, "answer", u.wait(under(u.command(args("run --approve all Go")...), "nohup")).stdout, "Still here.\n")
}

// under has another program start a command.
func under(command *exec.Cmd, wrapper ...string) *exec.Cmd {
	wrapped := exec.Command(wrapper[0], append(wrapper[1:], command.Args...)...)
	wrapped.Dir, wrapped.Env = command.Dir, command.Env
	return wrapped
}

// smallDisk is a file system of 4 MB that only some of a test's processes can see.
type smallDisk struct {
	user
	holder string
	// path is how the test itself reaches it.
	path string
}

func (u user) mountSmallDisk(dir string) smallDisk {
	u.check(os.MkdirAll(dir, 0o700))
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=4m disk "$0" && echo mounted && exec cat`, dir)
	input, err := holder.StdinPipe()
	u.check(err)
	output, err := holder.StdoutPipe()
	u.check(err)
	holder.Stderr = holder.Stdout
	u.check(holder.Start())
	u.Cleanup(func() { u.check(input.Close()); u.check(holder.Wait()) })
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "mounted\n" {
		u.Fatalf("no small disk: %s", line)
	}
	id := strconv.Itoa(holder.Process.Pid)
	return smallDisk{u, id, "/proc/" + id + "/root" + dir}
}

func (d smallDisk) fill() {
	err := os.WriteFile(filepath.Join(d.path, "ballast"), make([]byte, 4<<20), 0o600)
	check.Contains(d, fmt.Sprint(err), "no space left")
}

func (d smallDisk) free() { d.check(os.Remove(filepath.Join(d.path, "ballast"))) }

func (d smallDisk) expect(args []string, code int, texts ...string) outcome {
	d.Helper()
	got := d.wait(under(d.command(args...), "nsenter", "--preserve-credentials", "--user", "--mount", "--target", d.holder, "env", "--chdir", d.project))
	check.Equal(d, "exit code, with "+got.stderr, got.code, code)
	check.Contains(d, got.stdout+got.stderr, texts...)
	return got
}

func TestTheDatabasesDiskFills(t *testing.T) {
	disk := make(chan smallDisk, 1)
	read := func(name string) Step { return Use(Call("read_file", "path", name)) }
	model := New(Script{"Go": {read("cart/tax.go"), before(func() { (<-disk).fill() }, read("cart/total.go")), Say("Going on.")}})
	u := newUser(t, model.Serve(t))
	d := u.mountSmallDisk(filepath.Join(u.home, "muster"))
	disk <- d

	failed := d.expect(args("run Go"), 1, "muster.db", "disk is full")
	check.Equal(t, "requests", len(model.Requests("Go")), 2)
	d.free()
	d.expect(args("trace"), 0, "cart/tax.go", "interrupted")
	d.fill()
	refused := d.expect(args("run Go"), 1, "muster.db", "disk is full")
	check.Equal(t, "it is taken for damage", strings.Contains(refused.stderr, "backup"), false)
	d.free()
	d.expect(args("run --continue", failed.conversation(), "Again"), 0, "Going on.")
	check.Contains(t, model.Results("Go")[0], "TaxRate")
	for _, name := range []string{"muster.db", "muster.db-wal"} { // for the check, which cannot see the small disk
		if content := check.Read(d.path, name); content != "<none>" {
			u.write("muster/"+name, content)
		}
	}
	u.checkDatabase()
}

func TestTheProjectsDiskFills(t *testing.T) {
	more := padding[:10_000]
	grow := func(path string) llm.Call {
		return Call("edit_file", "path", path, "old_text", "small", "new_text", "large\n"+more)
	}
	attempt := Use(grow("plain"), grow("linked"), Call("write_file", "path", "new/notes", "content", more))
	model := New(Script{"Go": {attempt, Say("No room."), attempt, Say("Done.")}})
	u := newUser(t, model.Serve(t))
	d := u.mountSmallDisk(u.project)
	check.Write(t, d.path, "plain", "small")
	check.Write(t, d.path, "linked", "small")
	u.check(os.Link(filepath.Join(d.path, "linked"), filepath.Join(d.path, "other-name")))
	project := func() string {
		entries, err := os.ReadDir(d.path)
		u.check(err)
		return fmt.Sprintf("%v %.5s %.5s", entries, check.Read(d.path, "plain"), check.Read(d.path, "other-name"))
	}
	original := project()

	d.fill()
	first := d.expect(args("run --approve auto Go"), 0, "No room.")
	for _, result := range model.Results("Go") {
		check.Contains(t, result, "no space left")
	}
	d.free()
	check.Equal(t, "the project", project(), original)
	d.expect(args("run --approve auto --continue", first.conversation(), "Again"), 0, "Done.")
	check.Contains(t, project(), "new/", "large large")
	d.expect(args("undo"), 0)
	check.Equal(t, "after undo", project(), original)
}

func TestTheProjectVanishes(t *testing.T) {
	folder := make(chan string, 1)
	vanish := func() { project := <-folder; check.OK(t, os.Rename(project, project+".moved")) }
	write := Use(Call("write_file", "path", "cart/new.go", "content", "x"), Call("bash", "command", "true"))
	model := New(Script{"Go": {before(vanish, write), Say("Going on.")}})
	u := newUser(t, model.Serve(t))
	folder <- u.project

	failed := u.expect(args("run --approve all Go"), 1, u.project+" is gone")
	check.Equal(t, "requests", len(model.Requests("Go")), 1)
	u.check(os.Rename(u.project+".moved", u.project)) // which fails if it was made anew
	u.expect(args("run --continue", failed.conversation()), 0, "Going on.")
	check.Contains(t, model.Results("Go")[1], "is gone")
}
