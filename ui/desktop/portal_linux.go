package desktop

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	portalName  = "org.freedesktop.portal.Desktop"
	fileChooser = "org.freedesktop.portal.FileChooser"
	// portalPatience is enough for the bus to start the portal.
	portalPatience = 3 * time.Second
)

// askPortal speaks D-Bus itself, because rymdport/portal cannot be cancelled, turns "c++" into "c  "
// and panics when the dialog is closed with Escape.
func askPortal(ctx context.Context, q question) (string, error) {
	// The connection is this question's own: when it closes, the portal takes the dialog away.
	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	impatience := time.AfterFunc(portalPatience, disconnect)
	signals, request, err := openDialog(connected, q)
	impatience.Stop()
	if err == nil {
		for signal := range signals {
			if signal.Path == request {
				return chosenPath(signal)
			}
			if strings.HasSuffix(signal.Name, ".NameOwnerChanged") {
				break
			}
		}
		err = dbus.ErrClosed
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnavailable, err))
}

func openDialog(ctx context.Context, q question) (signals chan *dbus.Signal, request dbus.ObjectPath, err error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return nil, "", err
	}
	if err := bus.Auth(nil); err != nil {
		return nil, "", err
	}
	if err := bus.Hello(); err != nil {
		return nil, "", err
	}
	portal := bus.Object(portalName, "/org/freedesktop/portal/desktop")
	var version uint32
	if err := portal.StoreProperty(fileChooser+".version", &version); err != nil {
		return nil, "", err
	}
	if q.wanted == folder && version < 3 {
		return nil, "", fmt.Errorf("version %d of the portal cannot pick folders", version)
	}
	// Listening comes first, since the answer may overtake the call's result. A portal that ends gives none.
	signals = make(chan *dbus.Signal, 8)
	bus.Signal(signals)
	err = cmp.Or(
		bus.AddMatchSignal(dbus.WithMatchSender(portalName), dbus.WithMatchMember("Response")),
		bus.AddMatchSignal(dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, portalName), dbus.WithMatchArg(2, "")),
	)
	if err == nil {
		method, options := q.portalCall()
		err = portal.Call(fileChooser+method, 0, "", q.title, options).Store(&request)
	}
	return signals, request, err
}

func (q question) portalCall() (method string, options map[string]any) {
	if q.wanted == newFile {
		return ".SaveFile", map[string]any{"current_name": q.name}
	}
	type rule struct {
		Kind    uint32 // zero is a glob
		Pattern string
	}
	type filter struct {
		Label string
		Rules []rule
	}
	options = map[string]any{"directory": q.wanted == folder}
	if label, patterns := q.patterns(); len(patterns) > 0 {
		only := filter{Label: label}
		for _, pattern := range patterns {
			only.Rules = append(only.Rules, rule{Pattern: pattern})
		}
		options["filters"] = []filter{only}
	}
	return ".OpenFile", options
}

func chosenPath(response *dbus.Signal) (string, error) {
	var status uint32
	var results map[string]dbus.Variant
	if err := dbus.Store(response.Body, &status, &results); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	addresses, _ := results["uris"].Value().([]string)
	if status != 0 || len(addresses) == 0 {
		return "", nil
	}
	address, err := url.Parse(addresses[0])
	if err != nil || address.Scheme != "file" {
		return "", fmt.Errorf("%s is not on this computer. Mount it, or pick another place", addresses[0])
	}
	return address.Path, nil
}
