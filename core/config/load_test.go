package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"muster/core/check"
	"muster/core/permit"
)

func load(t *testing.T, contents ...string) (Settings, error) {
	dir := check.Dir(t)
	files := []string{filepath.Join(dir, "absent.toml")}
	for i, content := range contents {
		name := fmt.Sprint("config", i, ".toml")
		check.Write(t, dir, name, content)
		files = append(files, filepath.Join(dir, name))
	}
	return Load(files...)
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	const clean = "approve = \"auto\"\nthink = \"low\"\n[subagents]\ntemperature = 1\n[providers.ollama]\nparallel = 3\n"
	want, err := load(t, clean)
	check.OK(t, err)
	check.Equal(t, "values", fmt.Sprint(want.Approve, want.Subagents.Temperature, want.Providers["ollama"].Slots(), want.Limits.Requests), "auto1 3 200")
	for name, content := range map[string]string{
		"BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "blank lines": strings.ReplaceAll(clean, "\n", " \n\n"),
		"letter case": strings.NewReplacer("approve", "Approve", "auto", "AUTO", "subagents", "Subagents", "providers.ollama", "Providers.Ollama").Replace(clean),
	} {
		if got, err := load(t, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n%+v", name, err, got)
		}
	}
}

func TestAFaultIsNamedWithItsFileAndLine(t *testing.T) {
	for content, says := range map[string]string{
		"\nmodel = qwen":                                    "line 2",
		"\n\naprove = \"all\"":                              `line 3: there is no setting "aprove"`,
		"\napprove = \"yes\"":                               "line 2: approve must be read-only, ask, auto or all",
		"[limits]\n\nrequests = \"many\"":                   "line 3",
		"[limits]\ncost_usd = nan":                          "line 2: limits.cost_usd must not be negative",
		"temperature = 1\n[subagents]\ntemperature = 9":     "line 3: subagents.temperature must be from 0 to 1.5",
		"\n[prices.m]\ninput = 3":                           "line 2: prices.m must have both input and output",
		"think = 3":                                         "line 1: think must be true, false",
		"\n[providers.box]\nparallel = 2":                   "line 2: providers.box.url must be an address",
		"[permissions]\n\npaths = { \"/etc\" = \"never\" }": "line 3: permissions.paths./etc must be allow, ask or deny",
		"[permissions]\nallow_commands = [\"a && b\"]":      "line 2: permissions.allow_commands must hold plain commands",
	} {
		_, err := load(t, content)
		check.Contains(t, fmt.Sprint(err), "config0.toml, "+says)
	}
}

func TestALaterFileWinsKeyByKey(t *testing.T) {
	settings, err := load(t,
		"model = \"a\"\n[providers.ollama]\nparallel = 4\n[permissions.paths]\nx = \"deny\"",
		"model = \"b\"\n[providers.ollama]\ncontext = 4096\n[permissions.paths]\ny = \"ask\"")
	check.OK(t, err)
	check.Equal(t, "model", settings.Model, "b")
	check.Equal(t, "provider", settings.Providers["ollama"], Provider{Parallel: 4, Context: 4096})
	check.Equal(t, "the user's deny rule", settings.Permissions.Paths["x"], permit.Deny)
}

func TestModelNames(t *testing.T) {
	settings := Settings{Providers: map[string]Provider{"ollama": {}, "box": {}}}
	for name, want := range map[string]string{"qwen:9b": "ollama qwen:9b", "box/a/b": "box a/b", "hf.co/x/y": "ollama hf.co/x/y", "ollama/box/x": "ollama box/x"} {
		provider, model := settings.SplitModel(name)
		check.Equal(t, name, provider+" "+model, want)
		check.Equal(t, "joined again", settings.JoinModel(provider, model), name)
	}
}
