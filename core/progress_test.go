package core

import (
	"testing"
	"time"

	"muster/core/check"
)

func TestPatienceCoversTheLongestCallAtTheModelsOwnPace(t *testing.T) {
	slow := progress{silentTokens: 8000, deltas: 20, firstDelta: time.Now().Add(-10 * time.Second)}
	check.Equal(t, "8,000 tokens at two a second", slow.patience(0) > 4000*time.Second, true)
	check.Equal(t, "with no call to write", (&progress{}).patience(0), basePatience)
	check.Equal(t, "while loading", (&progress{}).patience(loadingTime), 5*time.Minute)
}
