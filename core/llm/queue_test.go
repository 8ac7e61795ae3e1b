package llm

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"muster/core/check"
)

// serve runs agents named like "a:m", for conversation and model, that each take some steps of
// eleven seconds. It returns who took each step.
func serve(t *testing.T, slots, steps int, agents ...string) (order string) {
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue(slots)
		var mu sync.Mutex
		var all sync.WaitGroup
		for i, agent := range agents {
			conversation, model, _ := strings.Cut(agent, ":")
			seat := queue.Seat(conversation, model)
			seat.Join()
			all.Go(func() {
				defer seat.Leave()
				for range steps {
					check.OK(t, seat.Take(t.Context(), func() {}))
					time.Sleep(11*time.Second + time.Duration(i))
					mu.Lock()
					order += string(rune('0' + i))
					mu.Unlock()
				}
			})
		}
		all.Wait()
		check.Equal(t, "idle at the end", queue.Idle(), true)
	})
	return order
}

func TestWhoGoesNext(t *testing.T) {
	check.Equal(t, "siblings run to their ends", serve(t, 1, 4, "a:m", "a:m", "a:m"), "000011112222")
	check.Equal(t, "the loaded model goes first", serve(t, 1, 1, "a:m", "a:other", "a:m"), "021")
	check.Equal(t, "two models never run at once", serve(t, 2, 2, "a:m", "a:other"), "0011")
	check.Equal(t, "two slots", serve(t, 2, 2, "a:m", "a:m", "a:m"), "010122")
	check.Equal(t, "another conversation, after 30 s", serve(t, 1, 5, "a:m", "a:m", "b:m"), "000222002211111")
	check.Equal(t, "another model, after 30 s", serve(t, 1, 5, "a:m", "a:other"), "0001110011")
}

func TestAWaitCanBeCancelled(t *testing.T) {
	queue := NewQueue(1)
	holder, waiter, next := queue.Seat("a", "m"), queue.Seat("a", "m"), queue.Seat("a", "m")
	holder.Join()
	ctx, cancel := context.WithCancel(t.Context())
	check.Equal(t, "error", waiter.Take(ctx, cancel), context.Canceled)
	waiter.Leave()
	holder.Leave()
	check.OK(t, next.Take(t.Context(), func() { t.Error("the slot was not free") }))
}
