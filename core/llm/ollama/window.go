package ollama

import (
	"cmp"
	"context"
	"regexp"
	"strconv"

	"github.com/ollama/ollama/api"

	"muster/core/llm"
)

const (
	// UsableShare is how much of the memory models may take.
	UsableShare = 0.7
	// maxWindow is where choosing stops: graphics memory cannot be seen from here, and a window
	// that spills out of it is many times slower.
	maxWindow = 32768
	// usefulWindow is the least that is chosen, and minWindow the least that is stepped down to.
	usefulWindow, minWindow = 8192, 2048
	// adoptedWindow is the least that is kept when another program has loaded the model.
	adoptedWindow = 16384
)

var bitsInName = regexp.MustCompile(`\d+`)

// chooseWindow returns the largest window whose cache fits beside the weights, in each slot.
func chooseWindow(shown *api.ShowResponse, slots int, memoryBytes uint64) int {
	heads := number(shown, "attention.head_count")
	headSize := cmp.Or(number(shown, "attention.key_length"), number(shown, "embedding_length")/max(heads, 1))
	const keysAndValues, bytesPerNumber = 2, 2
	perToken := keysAndValues * bytesPerNumber * number(shown, "block_count") * cmp.Or(number(shown, "attention.head_count_kv"), heads) * headSize

	bits, _ := strconv.ParseFloat(cmp.Or(bitsInName.FindString(shown.Details.QuantizationLevel), "4"), 64) // digits always parse
	parameters, _ := shown.ModelInfo["general.parameter_count"].(float64)
	room := UsableShare*float64(memoryBytes) - parameters*(bits+1)/8 // one bit more for the scales

	window := maxWindow
	for window > usefulWindow && float64(window*max(slots, 1))*perToken > room {
		window /= 2
	}
	return window
}

// number returns a figure of the model's architecture, or 0.
func number(shown *api.ShowResponse, key string) float64 {
	architecture, _ := shown.ModelInfo["general.architecture"].(string)
	value, _ := shown.ModelInfo[architecture+"."+key].(float64)
	return value
}

// loadedWindow returns the window that the model is running with, or 0.
func (p *Provider) loadedWindow(ctx context.Context, name string) int {
	running, err := p.client.ListRunning(ctx)
	if err != nil {
		return 0
	}
	for _, model := range running.Models {
		if llm.BareName(model.Name) == llm.BareName(name) {
			return model.ContextLength
		}
	}
	return 0
}

// lowerWindow makes later requests to the model use at most this window.
func (p *Provider) lowerWindow(name string, window int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if model, known := p.described[name]; known && window > 0 {
		model.Window = min(model.Window, window)
		p.described[name] = model
	}
}

// confirmWindow checks, after a model's first reply, that the server loaded all that was asked for.
func (p *Provider) confirmWindow(ctx context.Context, name string) {
	if _, done := p.confirmed.LoadOrStore(name, true); !done {
		p.lowerWindow(name, p.loadedWindow(ctx, name))
	}
}

var outOfMemory = regexp.MustCompile(`(?i)more system memory|too large for system|out.?of.?(device)?.?memory|(unable|failed) to (allocate|reserve graph)|cannot be allocated|` +
	`allocation failed|(not enough|insufficient) memory|malloc failed|resource limitations`)

// stepDown halves a window that would not load, and reports whether to try again.
func (p *Provider) stepDown(name string, window int, err error) bool {
	if !outOfMemory.MatchString(err.Error()) || p.config.Window > 0 || window/2 < minWindow {
		return false
	}
	p.lowerWindow(name, window/2)
	return true
}
