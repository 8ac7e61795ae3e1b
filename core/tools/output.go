package tools

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

const progressInterval = 200 * time.Millisecond

// output keeps the head and the tail of a command's output, however much there is.
type output struct {
	mu         sync.Mutex
	tokens     int64
	head, tail []byte
	total      int64

	progress func(string)
	pending  *time.Timer
	closed   bool
}

func newOutput(tokens int64, progress func(string)) *output {
	return &output{tokens: min(tokens, 2*overviewTokens), progress: progress}
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(data))
	keep := int(o.tokens) * 4
	toHead := min(keep-len(o.head), len(data))
	o.head = append(o.head, data[:toHead]...)
	if o.tail = append(o.tail, data[toHead:]...); len(o.tail) > 2*keep {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-keep:]...)
	}
	if o.pending == nil {
		o.pending = time.AfterFunc(progressInterval, o.report)
	}
	return len(data), nil
}

func (o *output) report() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending = nil; !o.closed {
		o.progress(o.render())
	}
}

// close ends the progress reports.
func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.render()
}

var terminalCodes = regexp.MustCompile("\x1b\\[[0-9;?]*[a-zA-Z]|\x00")

func (o *output) render() string {
	kept := string(o.head) + string(o.tail)
	if int64(len(Head(kept, o.tokens))) < o.total {
		// Failures are usually at the end, so that gets the larger share.
		head := Head(kept, o.tokens/3)
		end := tail(kept[len(head):], o.tokens-o.tokens/3)
		kept = fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, o.total-int64(len(head)+len(end)), end)
	}
	return withLF(terminalCodes.ReplaceAllString(strings.ToValidUTF8(kept, "\uFFFD"), ""))
}
