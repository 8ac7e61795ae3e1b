package ollama_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"muster/core/check"
	"muster/core/llm"
	"muster/core/llm/ollama"
	"muster/core/llm/ollama/ollamatest"
)

// promptWork has three agents with one system prompt take six steps each on one slot, and returns
// the prompt tokens that the server evaluated.
func promptWork(t *testing.T, keepSlot bool) int64 {
	server := ollamatest.Start(t, 1)
	server.Create(t, "m", ollamatest.Script{Window: 8192, AfterUser: []string{"ok"}})
	provider, queue := ollama.New(ollama.Config{URL: server.URL}), llm.NewQueue(1)
	defer provider.Close()
	var agents sync.WaitGroup
	for agent := range 3 {
		seat := queue.Seat("conversation", "m")
		seat.Join()
		agents.Go(func() {
			defer seat.Leave()
			request := llm.Request{Options: llm.Options{Model: "m", Window: 8192, MaxOutput: 8}, Prompt: llm.Prompt{System: strings.Repeat("s", 2500)}}
			for step := range 6 {
				request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: strings.Repeat(fmt.Sprint(agent, "-", step, "."), 107)})
				if err := seat.Take(t.Context(), func() {}); err != nil {
					return
				}
				reply, err := provider.Chat(t.Context(), request, func(llm.Delta) {})
				check.Equal(t, "error", err, nil)
				if request.Messages = append(request.Messages, reply.Message); !keepSlot {
					seat.Leave()
				}
			}
		})
	}
	agents.Wait()
	return server.Evaluated(t)
}

func TestKeepingTheSlotSavesPromptWork(t *testing.T) {
	kept, roundRobin := promptWork(t, true), promptWork(t, false)
	t.Logf("prompt tokens evaluated: %d when agents keep the slot, %d in round robin", kept, roundRobin)
	check.Equal(t, "less than half the work", kept > 0 && 2*kept < roundRobin, true)
}
