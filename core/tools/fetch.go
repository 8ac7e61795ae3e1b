package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html/charset"

	"muster/core/permit"
	"muster/core/tools/files"
)

const (
	maxPageBytes = 5 << 20
	maxRedirects = 10
)

// fetcher holds what tests must replace to stay on loopback and be quick.
type fetcher struct {
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	timeout time.Duration
}

var webFetch = fetcher{lookup: net.DefaultResolver.LookupNetIP, timeout: 30 * time.Second}.tool()

func (f fetcher) tool() Tool {
	return Tool{
		Name:        "web_fetch",
		Description: "Read a web page.",
		Params:      []Param{{Name: "url", Type: String, Aliases: []string{"uri", "link"}}, {Name: "offset", Type: Integer, Optional: true}},
		Concurrent:  true,
		Prepare: func(w *Workspace, args Args) (Action, error) {
			address, err := parseWebAddress(&url.URL{}, strings.TrimSpace(args.String("url")))
			if err != nil {
				return Action{}, err
			}
			return Action{
				Need:  needFor(address),
				Title: address.String(),
				Run: func(ctx context.Context, gate Gate) (string, error) {
					text, err := f.follow(ctx, gate, address)
					if err != nil {
						return "", cannot("fetch", address.Redacted(), err)
					}
					return pageOf(text, max(args.Int("offset"), 0), w.Budget)
				},
			}, nil
		},
	}
}

func parseWebAddress(from *url.URL, reference string) (*url.URL, error) {
	address, err := from.Parse(reference)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, fmt.Errorf("%q is not an http or https address", reference)
	}
	address.Host = strings.ToLower(address.Host)
	return address, nil
}

// needFor goes by the name alone: looking it up would already send it to somebody's name server.
func needFor(address *url.URL) permit.Need {
	literal, err := netip.ParseAddr(address.Hostname())
	return permit.Need{Kind: permit.Web, Host: address.Host, Private: err == nil && isPrivate(literal) || address.Hostname() == "localhost"}
}

var carrierNetwork = netip.MustParsePrefix("100.64.0.0/10") // VPNs such as Tailscale use it

func isPrivate(address netip.Addr) bool {
	address = address.Unmap()
	return !address.IsGlobalUnicast() || address.IsPrivate() || carrierNetwork.Contains(address)
}

// follow fetches a page, asking for each new host on the way to it.
func (f fetcher) follow(ctx context.Context, gate Gate, address *url.URL) (string, error) {
	permitted := []permit.Need{needFor(address)}
	permitOnce := func(need permit.Need) error {
		if slices.Contains(permitted, need) {
			return nil
		}
		permitted = append(permitted, need)
		return gate.Permit(need)
	}
	for range maxRedirects {
		need := needFor(address)
		if err := permitOnce(need); err != nil {
			return "", fmt.Errorf("it redirects to %s: %w", address.Redacted(), err)
		}
		hosts, err := f.lookup(ctx, "ip", address.Hostname())
		if err != nil {
			return "", err
		}
		need.Private = need.Private || slices.ContainsFunc(hosts, isPrivate)
		if err := permitOnce(need); err != nil {
			return "", fmt.Errorf("%s is a private address: %w", address.Hostname(), err)
		}
		text, location, err := f.get(ctx, address, hosts)
		if err != nil || location == "" {
			return text, err
		}
		if address, err = parseWebAddress(address, location); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("it redirects more than %d times", maxRedirects)
}

// get makes one request, to the very addresses that were checked: a second look-up could differ.
func (f fetcher) get(ctx context.Context, address *url.URL, hosts []netip.Addr) (text, redirect string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("it took longer than %s", f.timeout))
	defer cancel()
	dial := func(ctx context.Context, network, target string) (connection net.Conn, err error) {
		_, port, _ := net.SplitHostPort(target)
		dialer := net.Dialer{Timeout: f.timeout / 3}
		for _, host := range hosts {
			if connection, err = dialer.DialContext(ctx, network, net.JoinHostPort(host.Unmap().String(), port)); err == nil {
				break
			}
		}
		return connection, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", "", err
	}
	request.Header.Set("User-Agent", "Muster")
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	if location := response.Header.Get("Location"); response.StatusCode/100 == 3 && location != "" {
		return "", location, nil
	}
	if response.StatusCode/100 != 2 {
		return "", "", errors.New("the server answered " + response.Status)
	}
	text, err = readPage(response, address)
	return text, "", err
}

func readPage(response *http.Response, address *url.URL) (string, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if err != nil {
		return "", err
	}
	note := ""
	if len(body) > maxPageBytes {
		body, note = body[:maxPageBytes], fmt.Sprintf("\n[The page is cut off at %d MB.]", maxPageBytes>>20)
	}
	declared := response.Header.Get("Content-Type")
	if sniffed := http.DetectContentType(body); !strings.HasPrefix(sniffed, "text/") && (files.IsBinary(body) || !utf8.Valid(body)) {
		return "", fmt.Errorf("it is not text but %s", sniffed)
	}
	mediaType, params, _ := mime.ParseMediaType(declared) // without one, the page is plain text
	if params["charset"] != "" || !utf8.Valid(body) && note == "" {
		encoding, _, _ := charset.DetermineEncoding(body, declared)
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", err
		}
	}
	text := strings.ToValidUTF8(withLF(string(body)), "\uFFFD")
	if strings.Contains(mediaType, "html") {
		toMarkdown := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
		text, err = toMarkdown.ConvertString(text, converter.WithDomain(address.String()))
	}
	return text + note, err
}

// pageOf cuts a page at a number of characters, since converted text can have very long lines.
func pageOf(text string, offset int, budget int64) (string, error) {
	characters := []rune(text)
	if offset > len(characters) {
		return "", fmt.Errorf("offset %d is past the end of the page, which has %d characters", offset, len(characters))
	}
	shown := Head(string(characters[offset:]), budget)
	if end := offset + utf8.RuneCountInString(shown); end < len(characters) {
		return fmt.Sprintf("%s\n[Characters %d-%d of %d. For more, use offset %d.]", shown, offset, end, len(characters), end), nil
	}
	if shown == "" {
		return "[The page has no text.]", nil
	}
	return shown, nil
}
