package core

import (
	"testing"

	"muster/core/tools"
)

const MaxIdleWorkplaces = maxIdleWorkplaces

// UseTools replaces the built-in tools until the test ends.
func UseTools(t testing.TB, all ...tools.Tool) {
	builtInTools = func() []tools.Tool { return append([]tools.Tool{}, all...) }
	t.Cleanup(func() { builtInTools = tools.BuiltIn })
}
