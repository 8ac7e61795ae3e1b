package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"muster/core/check"
	"muster/core/permit"
)

// webBench resolves every name to loopback, where the test's own server is.
func webBench(t *testing.T, timeout time.Duration, handler http.HandlerFunc) (b *bench, url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	b = newBench(t)
	loopback := func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	b.tools = []Tool{fetcher{lookup: loopback, timeout: timeout}.tool()}
	return b, server.URL
}

func TestPagesComeAsPagedMarkdown(t *testing.T) {
	b, url := webBench(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			fmt.Fprint(w, "<script>x()</script><h1>Caf\xe9</h1><a href='/next'>Next</a>")
		case "/long":
			fmt.Fprint(w, strings.Repeat("字", 150))
		case "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("x", 1<<16))
			}
		case "/bm":
			fmt.Fprint(w, "BM25 ranks")
		case "/image":
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n")
		case "/circle":
			http.Redirect(w, r, "/circle", http.StatusFound)
		case "/local":
			http.Redirect(w, r, "file:///etc/hostname", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})
	b.Budget = 100
	fetch := func(path string, offset int) string { return b.call("web_fetch", "url", url+path, "offset", offset) }
	check.Equal(t, "page", fetch("/page", 0), "# Café\n\n[Next]("+url+"/next)")
	check.Contains(t, fetch("/long", 0), "[Characters 0-100 of 150. For more, use offset 100.]")
	check.Equal(t, "second page", fetch("/long", 100), strings.Repeat("字", 50))
	check.Contains(t, fetch("/endless", maxPageBytes), "cut off at 5 MB")
	check.Equal(t, "text that begins like an image", fetch("/bm", 0), "BM25 ranks")
	check.Contains(t, fetch("/image", 0), "not text but image/png")
	check.Contains(t, fetch("/circle", 0), "more than 10 times")
	check.Contains(t, fetch("/local", 0), "not an http or https address")
	check.Contains(t, fetch("/nope", 0), "404")
}

func TestASlowServerIsGivenUpOn(t *testing.T) {
	b, url := webBench(t, 200*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	check.Contains(t, b.call("web_fetch", "url", url), "took longer than 200ms")
}

func TestEachNewHostAndEachPrivateAddressIsAskedFor(t *testing.T) {
	var reached atomic.Int32
	b, url := webBench(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		if strings.HasPrefix(r.Host, "first.test") {
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "first", "second", 1), http.StatusFound)
		}
	})
	for allowed, want := range []string{"first.test private", "first.test private, second.test", "first.test private, second.test, second.test private"} {
		var asked []string
		b.gate.Permit = func(need permit.Need) error {
			host, _, _ := strings.Cut(need.Host, ":")
			if asked = append(asked, host+map[bool]string{true: " private"}[need.Private]); len(asked) > allowed {
				return errors.New("no")
			}
			return nil
		}
		reached.Store(0)
		check.Contains(t, b.call("web_fetch", "url", strings.Replace(url, "127.0.0.1", "first.test", 1)), "Error")
		check.Equal(t, "asked", strings.Join(asked, ", "), want)
		check.Equal(t, "requests made", int(reached.Load()), min(allowed, 1))
	}
}

func TestWhichAddressesArePrivate(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "::ffff:10.0.0.1": true, "192.168.1.1": true, "169.254.1.1": true, "100.64.0.1": true,
		"0.0.0.0": true, "fd00::1": true, "203.0.113.7": false, "2001:db8::1": false,
	} {
		check.Equal(t, address, isPrivate(netip.MustParseAddr(address)), want)
	}
}
