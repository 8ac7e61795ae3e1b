package config

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"muster/core/check"
)

// set takes a key with spaces between its parts.
func set(key string, value any) Edit { return Edit{Key: strings.Fields(key), Value: value} }

func save(t *testing.T, before string, edits ...Edit) (string, error) {
	dir := check.Dir(t)
	check.Write(t, dir, "config.toml", before)
	err := Save(filepath.Join(dir, "config.toml"), edits...)
	return check.Read(dir, "config.toml"), err
}

func TestSaveChangesOnlyWhatItMust(t *testing.T) {
	const list = "[permissions]\nallow_commands = [\n  'ls', # safe\n  'pwd',\n]\n"
	const far = "providers.far = { url = \"http://far\" } # mine\n"
	for _, c := range []struct {
		before string
		edit   Edit
		after  string
	}{
		{"model  =  'a'  # why\n", set("model", "b"), "model  =  \"b\"  # why\n"},
		{"model = 'a'", set("model", "a"), "model = 'a'"},
		{"model = \"\"\"\na # b\"\"\" # why", set("model", "\"\\\n"), `model = "\"\\\n" # why`},
		{"model = 'a' # why\nthink = true\n", set("model", nil), "# why\nthink = true\n"},
		{"model = 'a'\nMODEL = 'b'\n", set("model", "c"), "model = \"c\"\n"},
		{"approve = 'yes'\n", set("approve", "auto"), "approve = \"auto\"\n"},
		{"# Mine\n\n# Caps\n[limits]\n", set("think", true), "# Mine\n\nthink = true\n\n# Caps\n[limits]\n"},
		{"\uFEFF[Limits]\r\n  Requests = 1\r\n\r\n# end", set("limits cost_usd", 2.0), "\uFEFF[Limits]\r\n  Requests = 1\r\n  cost_usd = 2.0\r\n\r\n# end"},
		{"# caf\xe9\rmodel = 'a'\r", set("think", false), "# caf\xe9\rmodel = 'a'\rthink = false\r"},
		{"\xff\xfe#\x00\n\x00", set("model", ""), "\xff\xfe#\x00\n\x00m\x00o\x00d\x00e\x00l\x00 \x00=\x00 \x00\"\x00\"\x00\n\x00"},
		{"limits.requests = 1\nmodel = 'a'", set("limits total_tokens", int64(9)), "limits.requests = 1\nlimits.total_tokens = 9\nmodel = 'a'"},
		{"[providers.Ollama]", set("providers ollama parallel", int64(2)), "[providers.Ollama]\nparallel = 2\n"},
		{"[model_aliases]\nBig = 'a'\n", set("model_aliases big", "b"), "[model_aliases]\nBig = 'a'\nbig = \"b\"\n"},
		{"model = 'a'", set("permissions paths C:\\a.b", "deny"), "model = 'a'\n\n[permissions.paths]\n\"C:\\\\a.b\" = \"deny\"\n"},
		{far, set("providers far local", true), "providers.far = { url = \"http://far\", local = true } # mine\n"},
		{far, set("providers far", nil), "# mine\n"},
		{"limits = { requests = 1, cost_usd = 2 }", set("limits requests", nil), "limits = { cost_usd = 2 }"},
		{"limits = { requests = 1, cost_usd = 2 }", set("limits cost_usd", nil), "limits = { requests = 1 }"},
		{"limits = {}", set("limits requests", int64(1)), "limits = { requests = 1 }"},
		{"[mcp.a]\ncommand = 'a'\n[limits]\n[mcp.a.env]\nX = 1\n", set("mcp a", nil), "[limits]\n"},
		{list, set("permissions allow_commands", []string{"ls", "go test"}), strings.Replace(list, "'pwd'", `"go test"`, 1)},
		{list, set("permissions allow_commands", []string{"ls", "pwd", "id"}), strings.Replace(list, "'pwd',", "'pwd',\n  \"id\",", 1)},
		{list, set("permissions allow_commands", []string{"pwd"}), strings.Replace(list, "'ls', ", "", 1)},
		{list, set("permissions allow_commands", nil), "[permissions]\n# safe\n"},
	} {
		after, err := save(t, c.before, c.edit)
		check.OK(t, err)
		check.Equal(t, fmt.Sprintf("%v in %q", c.edit, c.before), after, c.after)
	}
}

func TestSaveNamesAFaultAndWritesNothing(t *testing.T) {
	for says, edit := range map[string]Edit{
		"subagents.temperature must be from 0 to 1.5":                     set("subagents temperature", 9.0),
		"limits.cost_usd must not be negative":                            set("limits cost_usd", math.NaN()),
		"limits.requests must be a whole number":                          set("limits requests", "many"),
		"limits must be a table":                                          set("limits", true),
		"model cannot be given a value of type int":                       set("model", 1),
		`there is no setting "model.size"`:                                set("model size", "big"),
		"prices.m must have both input and output":                        set("prices m input", 1.0),
		`providers.far.url must be an address such as "http://box:11434"`: set("providers far url", "far"),
	} {
		after, err := save(t, "# mine\n", set("think", true), edit)
		check.Equal(t, "error", fmt.Sprint(err), says)
		check.Equal(t, "file", after, "# mine\n")
	}
	for _, broken := range []string{"\nmodel = qwen", "\naprove = 'all'", "\napprove = 'yes'"} {
		after, err := save(t, broken, set("think", true))
		check.Contains(t, fmt.Sprint(err), "config.toml, line 2")
		check.Equal(t, "file", after, broken)
	}
	_, err := save(t, "", set("model", strings.Repeat("x", maxSettingsBytes)))
	check.Contains(t, fmt.Sprint(err), "cannot be saved", "1 MiB")
}

func TestSavesAtOnceMakeTheFileAndLoseNothing(t *testing.T) {
	file := filepath.Join(check.Dir(t), "new", "config.toml")
	var saves sync.WaitGroup
	for i := range 8 {
		saves.Go(func() { check.Equal(t, "error", Save(file, set(fmt.Sprint("model_aliases a", i), "m")), nil) })
	}
	saves.Wait()
	settings, err := Load(file)
	check.OK(t, err)
	check.Equal(t, "aliases", len(settings.ModelAliases), 8)
}
