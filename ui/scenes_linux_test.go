package ui

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"golang.org/x/sys/unix"

	"muster/core"
	"muster/ui/sidebar"
)

// sceneVariable makes the test binary open the window, which needs a process's main thread, and play a scene in it.
const sceneVariable = "MUSTER_SCENE"

func TestMain(m *testing.M) {
	scene := scenes[os.Getenv(sceneVariable)]
	if scene == nil {
		os.Exit(m.Run())
	}
	err := run(os.Args[1], func(w *Window) {
		go func() {
			p := &player{Window: w, figures: map[string]float64{}}
			p.until(func() bool { return w.open.ID != "" && len(w.models) > 0 })
			time.Sleep(time.Second)
			p.cpu, p.waits = nil, nil
			scene(p, os.Args[2])
			_ = json.NewEncoder(os.Stdout).Encode(p.figures) // the benchmark fails without them
			fyne.Do(w.window.Close)
		}()
	})
	if err != nil {
		panic(err)
	}
}

// player acts on the UI thread sixty times a second, and notes what that thread did in between.
type player struct {
	*Window
	figures map[string]float64
	// cpu is the thread's time for each frame, painting included, and waits how long it kept the player waiting.
	cpu, waits []time.Duration
	used       time.Duration
}

func (p *player) frame(act func()) {
	time.Sleep(time.Second / 60)
	asked := time.Now()
	fyne.DoAndWait(func() {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Linux has this clock
		p.cpu, p.used = append(p.cpu, time.Duration(now.Nano())-p.used), time.Duration(now.Nano())
		act()
	})
	p.waits = append(p.waits, time.Since(asked))
}

func (p *player) until(holds func() bool) {
	for done := false; !done; {
		p.frame(func() { done = holds() })
	}
}

// timed runs to the end of the frame that shows the result.
func (p *player) timed(unit string, act func(), holds func() bool) {
	var started time.Time
	p.frame(func() { started = time.Now(); act() })
	p.until(holds)
	p.frame(func() {})
	p.figures[unit] = time.Since(started).Seconds() * 1000
}

func (p *player) scroll(view fyne.Scrollable, by float32) {
	for range 200 {
		p.frame(func() { view.Scrolled(&fyne.ScrollEvent{Scrolled: fyne.Delta{DY: by}}) })
	}
}

func (p *player) report() {
	p.figures["p95-cpu-ms"], p.figures["p95-wait-ms"], p.figures["freeze-ms"] = percentile(p.cpu, 95), percentile(p.waits, 95), percentile(p.waits, 100)
	p.figures["MB"] = megabytesOf(os.Getpid())
}

func (p *player) openChat(id string) {
	p.timed("open-ms", func() { p.openConversation(id) }, func() bool { return p.open.ID == id })
}

func (p *player) sendAndWait(prompt string) {
	p.frame(func() { p.composer.Input.SetText(prompt); p.send() })
	p.until(func() bool { return len(p.running) == 0 })
	p.frame(func() {
		if last := p.open.Last(); last == nil || last.Status != core.Done {
			panic(fmt.Sprint("the turn did not finish: ", p.problem, last))
		}
	})
}

var scenes = map[string]func(p *player, argument string){
	// A new home has neither the index of the system's fonts nor compiled shaders.
	"warm up": func(p *player, _ string) {
		p.frame(func() { p.composer.Input.SetText("渲染") })
		time.Sleep(time.Second)
		p.frame(func() { p.composer.Input.SetText("") })
	},
	"open and scroll": func(p *player, id string) {
		p.openChat(id)
		p.figures["open-MB"] = megabytesOf(os.Getpid())
		p.scroll(p.chat.View, 25)
		p.report()
	},
	"send": func(p *player, prompt string) {
		p.sendAndWait(prompt)
		p.scroll(p.chat.View, 0)
		p.cpu, p.waits = p.cpu[:len(p.cpu)-190], p.waits[:len(p.waits)-190] // the last frames of the turn count, and the idle ones do not
		p.report()
	},
	"browse": func(p *player, id string) {
		p.openChat(id)
		p.scroll(p.tree.List, 25)
		p.frame(func() { p.focusOn(p.open.Last().Children[1].Subagent().ID) })
		p.scroll(p.chat.View, -25)
		p.frame(func() { p.showSpan(p.open.Last().ID) })
		for range 3 { // the tree and then the messages arrive meanwhile
			p.scroll(p.traces.Tree().(fyne.Scrollable), -25)
		}
		p.frame(func() { p.traces.Tree().TypedKey(&fyne.KeyEvent{Name: fyne.KeyEnd}) })
		p.scroll(p.traces.Inspector, -25)
		p.report()
	},
	"soak": func(p *player, length string) {
		total, _ := time.ParseDuration(length)
		for quarter := 1; quarter <= 4; quarter++ {
			for started := time.Now(); time.Since(started) < total/4; p.cpu, p.waits = nil, nil {
				p.soakOnce()
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			p.figures[fmt.Sprint("heap-MB-", quarter)], p.figures[fmt.Sprint("MB-", quarter)] = float64(memory.HeapAlloc)/1e6, megabytesOf(os.Getpid())
			p.figures[fmt.Sprint("goroutines-", quarter)] = float64(runtime.NumGoroutine())
		}
	},
}

func (p *player) soakOnce() {
	p.frame(p.newChat)
	p.until(func() bool { return len(p.open.Traces) == 0 })
	for range 3 {
		p.sendAndWait("Go")
		p.figures["turns"]++
	}
	for _, place := range []sidebar.Place{sidebar.Traces, sidebar.Costs, sidebar.Chat} {
		p.frame(func() { p.goTo(place) })
		time.Sleep(time.Second)
	}
}
