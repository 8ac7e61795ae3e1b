package ui

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fyne.io/fyne/v2/theme"

	"muster/core/check"
	"muster/core/llm"
	. "muster/core/llm/llmtest"
	"muster/store"
	"muster/store/storetest"
	"muster/ui/look"
	"muster/ui/screentest"
)

var soak = flag.Duration("soak", time.Minute, "how long BenchmarkSoak works the window")

// stage is a display, a home and a project for a window that runs as a process of its own.
type stage struct {
	*testing.B
	screentest.Display
	home, project, server string
}

func newStage(b *testing.B, script Script) stage {
	s := stage{B: b, Display: screentest.Start(b), home: check.Dir(b), project: check.Dir(b), server: New(script).Serve(b)}
	check.Write(b, s.home, "config.toml", "limits.requests = 0\nproviders.ollama.parallel = 32")
	check.Write(b, s.project, "a.go", strings.Repeat(code, 20))
	return s
}

func (s stage) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), program, args...)
	command.Stderr = os.Stderr
	command.Env = []string{
		"DISPLAY=" + s.Address, "HOME=" + s.home, "MUSTER_HOME=" + s.home, "OLLAMA_HOST=" + s.server, "PATH=" + os.Getenv("PATH"),
		"FYNE_THEME=dark", "FYNE_SCALE=1", "LANG=C.UTF-8", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(s.home, "no-bus"),
	}
	return command
}

// write stores one conversation.
func (s stage) write(turns func(author *storetest.Author, turn func(answer string, subagents, steps int))) (id string) {
	db, err := store.Open(filepath.Join(s.home, "muster.db"))
	check.OK(s, err)
	author := storetest.New(s, db, time.Now().Add(-100*time.Hour))
	c := author.Conversation(s.project)
	turns(author, func(answer string, subagents, steps int) { author.Turn(c, author.Text(12), answer, subagents, steps) })
	check.OK(s, db.Flush())
	check.OK(s, db.Index(s.Context()))
	check.OK(s, db.Close())
	return c.ID
}

// play has one of the scenes played in a real window, and reports what it measured.
func (s stage) play(scene, argument string) {
	run := func(scene string) []byte {
		command := s.command(os.Args[0], s.project, argument)
		command.Env = append(command.Env, sceneVariable+"="+scene)
		output, err := command.Output()
		check.OK(s, err)
		return output
	}
	run("warm up")
	output := run(scene)
	var figures map[string]float64
	check.OK(s, json.Unmarshal(output, &figures))
	for unit, value := range figures {
		s.ReportMetric(value, unit)
	}
	s.ReportMetric(0, "ns/op")
}

const code = "func total(lines []Line) (sum float64) {\n\tfor _, line := range lines {\n\t\tsum += Round(line.Price) // \"once\"\n\t}\n}\n"

func prose(author *storetest.Author) string {
	return fmt.Sprintf("%s **%s** `%s`\n\n- %s\n- %s\n\n```go\n%s```", author.Text(40), author.Text(2), author.Text(1), author.Text(8), author.Text(8), code)
}

// BenchmarkLaunchAndIdle looks at the binary that ships, from outside.
func BenchmarkLaunchAndIdle(b *testing.B) {
	s := newStage(b, nil)
	binary := filepath.Join(b.TempDir(), "muster")
	check.OK(b, exec.Command("go", "build", "-tags", "sqlite_fts5,migrated_fynedo,no_animations", "-o", binary, "..").Run())
	composer, inside := color.RGBAModel.Convert(look.Card.In(theme.VariantDark)), image.Rect(700, 760, 701, 761)
	shown := func() bool { return s.Picture(b, inside).At(inside.Min.X, inside.Min.Y) == composer }
	var launches []time.Duration
	for launch := range 6 { // the first warms the caches, and the last is left idle
		app, started := s.command(binary, s.project), time.Now()
		check.OK(b, app.Start())
		for !shown() {
			time.Sleep(2 * time.Millisecond)
		}
		if launches = append(launches, time.Since(started)); launch == 5 {
			const idle = 20 * time.Second
			time.Sleep(5 * time.Second)
			before := cpuOf(app.Process.Pid)
			time.Sleep(idle)
			b.ReportMetric(100*(cpuOf(app.Process.Pid)-before).Seconds()/idle.Seconds(), "idle-%core")
			b.ReportMetric(megabytesOf(app.Process.Pid), "idle-MB")
		}
		check.OK(b, app.Process.Signal(syscall.SIGTERM))
		check.OK(b, app.Wait())
		for shown() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	b.ReportMetric(percentile(launches[1:], 50), "launch-ms")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkLongChat(b *testing.B) {
	s := newStage(b, nil)
	s.play("open and scroll", s.write(func(author *storetest.Author, turn func(string, int, int)) {
		for range 2500 {
			turn(prose(author), 0, 0)
		}
	}))
}

// paced streams a text in so many pieces a second.
func paced(pieces []string, perSecond int) Step {
	return func(ctx context.Context, _ llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		ticker := time.NewTicker(time.Second / time.Duration(perSecond))
		defer ticker.Stop()
		for _, piece := range pieces {
			<-ticker.C
			onDelta(llm.Delta{Text: piece})
		}
		return llm.Reply{Tokens: Tokens}, ctx.Err()
	}
}

func Benchmark32Subagents(b *testing.B) {
	words := strings.SplitAfter(strings.Repeat("Totals are **rounded** twice in `total.go`, which is wrong.\n\n", 90), " ")
	newStage(b, Script{
		"Go": {Use(slices.Repeat([]llm.Call{Task("explorer", "Look")}, 32)...), Say("Done")}, "Look": slices.Repeat([]Step{paced(words, 100)}, 32),
	}).play("send", "Go")
}

func BenchmarkHugeThings(b *testing.B) {
	for name, text := range map[string]string{
		"5,000 lines of code": "```go\n" + strings.Repeat(code, 1000) + "```", "a 1 MB line": strings.Repeat("one_word and *another* ", 46_000), "a 1 MB word": strings.Repeat("x", 1e6),
	} {
		b.Run(name+", stored", func(b *testing.B) {
			s := newStage(b, nil)
			s.play("open and scroll", s.write(func(_ *storetest.Author, turn func(string, int, int)) { turn(text, 0, 0) }))
		})
		b.Run(name+", streamed", func(b *testing.B) {
			var pieces []string
			for piece := range slices.Chunk([]byte(text), len(text)/300) {
				pieces = append(pieces, string(piece))
			}
			newStage(b, Script{"Go": {paced(pieces, 100)}}).play("send", "Go")
		})
	}
	for name, shape := range map[string][2]int{"100,000 spans in 500 subagents": {500, 98}, "100,000 spans in one agent": {1, 50_000}} {
		b.Run(name, func(b *testing.B) {
			s := newStage(b, nil)
			s.play("browse", s.write(func(_ *storetest.Author, turn func(string, int, int)) { turn("Done", shape[0], shape[1]) }))
		})
	}
}

// BenchmarkSoak has the window run turns with subagents, and look at their traces and costs, over and over.
func BenchmarkSoak(b *testing.B) {
	const plenty = 100_000
	report := paced(strings.SplitAfter("It rounds **twice**:\n\n```go\n"+code+"```", " "), 30)
	read := func(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
		if len(request.Messages) == 1 {
			return Use(Call("read_file", "path", "a.go"))(ctx, request, onDelta)
		}
		return report(ctx, request, onDelta)
	}
	delegate := Use(slices.Repeat([]llm.Call{Task("explorer", "Look")}, 3)...)
	newStage(b, Script{"Go": slices.Repeat([]Step{delegate, report}, plenty), "Look": slices.Repeat([]Step{read}, plenty)}).play("soak", soak.String())
}

func percentile(times []time.Duration, percent int) (milliseconds float64) {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*percent/100].Seconds() * 1000
}

func procField(pid int, file string, index int) float64 {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	value, _ := strconv.ParseFloat(strings.Fields(string(content))[index], 64)
	return value
}

func megabytesOf(pid int) float64 {
	return procField(pid, "statm", 1) * float64(os.Getpagesize()) / 1e6
}

func cpuOf(pid int) time.Duration {
	const tick = 10 * time.Millisecond
	return time.Duration(procField(pid, "stat", 13)+procField(pid, "stat", 14)) * tick
}
