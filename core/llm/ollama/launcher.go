package ollama

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"muster/core/proc"
)

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 5 * time.Second
)

// Launcher runs the installed Ollama for as long as Muster needs it.
type Launcher struct {
	// Slots is how many requests the server handles at once.
	Slots int
	// LogFile receives the server's output.
	LogFile string
	// Env is added to the server's environment.
	Env []string

	mu     sync.Mutex
	server *exec.Cmd
	exited chan struct{}
}

// launchError already holds the cause and the next step.
type launchError struct{ error }

func (e launchError) Unwrap() error { return e.error }

// ErrNotInstalled is why there is no server to start.
var ErrNotInstalled = errors.New("Ollama is neither running nor installed. Get it from https://ollama.com/download and try again")

// places go beyond the PATH, which is short for an app started from the desktop.
var places = func() []string {
	home, _ := os.UserHomeDir() // without one, the other places still apply
	return []string{
		"ollama",
		filepath.Join(home, ".local/share/muster/tools/ollama/bin/ollama"), // where make puts it
		"/usr/local/bin/ollama",
		"/opt/homebrew/bin/ollama",
		"/home/linuxbrew/.linuxbrew/bin/ollama",
		"/Applications/Ollama.app/Contents/Resources/ollama",
		filepath.Join(home, "AppData/Local/Programs/Ollama/ollama"),
	}
}

func find() (string, error) {
	for _, candidate := range places() {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

// Start serves at the address and returns once ping succeeds.
func (l *Launcher) Start(ctx context.Context, address *url.URL, ping func(context.Context) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ping(ctx) == nil { // another agent got here first
		return nil
	}
	l.stop()
	if err := l.spawn(address); err != nil {
		return launchError{err}
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ping(ctx) != nil {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return launchError{fmt.Errorf("Ollama was started but does not answer. Its log is %s", l.LogFile)}
		case <-l.exited:
			if ping(ctx) != nil { // it may just have lost the port to another Muster's server
				return launchError{fmt.Errorf("Ollama stopped right after it was started. Its log is %s", l.LogFile)}
			}
		}
	}
	return nil
}

func (l *Launcher) spawn(address *url.URL) error {
	program, err := find()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(l.LogFile, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("start Ollama: %w", err)
	}
	defer log.Close()
	server := exec.Command(program, "serve")
	server.Env = append(proc.Environ(), "OLLAMA_HOST="+address.Host, "OLLAMA_NUM_PARALLEL="+strconv.Itoa(l.Slots))
	server.Env = append(server.Env, l.Env...)
	server.Stdout, server.Stderr = log, log
	proc.Isolate(server)
	if err := server.Start(); err != nil {
		return fmt.Errorf("start Ollama: %w", err)
	}
	exited := make(chan struct{})
	l.server, l.exited = server, exited
	go func() {
		_ = server.Wait() // its log says why
		close(exited)
	}()
	return nil
}

// Stop ends the server and its model runners, if Start began one.
func (l *Launcher) Stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
}

func (l *Launcher) stop() {
	if l.server == nil {
		return
	}
	select {
	case <-l.exited: // its process id may be somebody else's by now
	default:
		if l.server.Process.Signal(os.Interrupt) == nil {
			select {
			case <-l.exited:
			case <-time.After(stopTimeout):
			}
		}
		proc.KillGroup(l.server)
		<-l.exited
	}
	l.server = nil
}
