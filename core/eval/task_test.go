package main

import (
	"testing"

	"muster/core/check"
	"muster/core/permit"
)

func TestEachTaskIsUnsolvedAtFirstAndSolvedByItsSolution(t *testing.T) {
	tasks, err := loadTasks()
	check.OK(t, err)
	heldOut := 0
	for _, task := range tasks {
		if task.HeldOut {
			heldOut++
		}
		t.Run(task.ID, func(t *testing.T) {
			t.Parallel()
			project := check.Dir(t)
			check.OK(t, task.create(t.Context(), project))
			check.Equal(t, "solved by repeating the prompt", task.judge(t.Context(), project, task.Prompt), false)
			answer, _ := shell(t.Context(), project, task.Solution, permit.Unconfined) // only the judge decides
			check.Equal(t, "solved by the solution, which said "+string(answer), task.judge(t.Context(), project, string(answer)), true)
		})
	}
	check.Equal(t, "thirty or more, a third of them held out", len(tasks) >= 30 && 3*heldOut >= len(tasks), true)
}
