package ollama

import (
	"errors"
	"net"
	"net/url"
	"testing"

	"muster/core/check"
)

func TestNeitherRunningNorInstalled(t *testing.T) {
	usual := places
	t.Cleanup(func() { places = usual })
	places = func() []string { return []string{t.TempDir() + "/ollama"} }
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	check.OK(t, listener.Close())
	provider := New(Config{URL: &url.URL{Scheme: "http", Host: listener.Addr().String()}, Launcher: &Launcher{}})
	_, err = provider.Models(t.Context())
	check.Equal(t, "a listing", errors.Is(err, ErrNotInstalled), true)
	check.Equal(t, "a pull", errors.Is(provider.Pull(t.Context(), "m", func(Progress) {}), ErrNotInstalled), true)
}
