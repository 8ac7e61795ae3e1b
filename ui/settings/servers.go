package settings

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"muster/core/config"
	"muster/ui/form"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

var kinds = []string{config.Ollama, config.OpenAI, config.Anthropic}

func (s *Screen) providers() []form.Row {
	blanks := []look.Blank{
		{Label: words.T("Name"), Hint: "work"}, {Label: words.T("Kind"), Text: config.OpenAI, Choices: kinds},
		{Label: words.T("Address"), Hint: words.T("empty for the maker's own service")},
	}
	add := adder(s, words.T("Add a provider"), "providers", s.Providers, blanks, func(answers []string) (map[string]any, error) {
		return map[string]any{"kind": answers[1], "url": answers[2]}, nil
	})
	rows := []form.Row{heading(words.T("Providers"), words.T("The servers that run models."), add)}
	for _, name := range slices.Sorted(maps.Keys(s.Providers)) {
		rows = append(rows, s.provider(name, s.Providers[name])...)
	}
	return rows
}

func (s *Screen) provider(name string, p config.Provider) []form.Row {
	head := form.Row{ID: "provider " + name, Label: format.OneLine(name), Help: format.Join(p.Protocol(), p.Address().Host), State: words.T("Connecting…"), Color: look.Muted}
	if !p.IsLocal() {
		head.Help = format.Join(head.Help, words.T("sends code off this machine"))
	}
	if listing, answered := s.Listings[name]; listing.Err != nil {
		head.State, head.Color = format.Explanation(listing.Err.Error()), look.Red
	} else if answered {
		head.State, head.Color = words.F("Connected: %s", words.Count(len(listing.Models), "model")), look.Green
	}
	head.Buttons = []form.Button{{Label: words.T("Test"), OnTap: func() { s.actions.Test(name) }}, {Label: words.T("Set key…"), OnTap: func() { s.askForKey(p) }}}
	if s.folded(&head) {
		return []form.Row{head}
	}
	at := func(field string) key { return key{"providers", name, field} }
	local, automatic := "", words.T("automatic")
	if p.Local != nil {
		local = strconv.FormatBool(*p.Local)
	}
	return []form.Row{
		head,
		s.choice(at("kind"), words.T("Kind"), "", p.Protocol(), look.Options("", kinds...)...),
		s.text(at("url"), words.T("Address"), "", p.URL, p.Address().Redacted()),
		s.text(at("api_key_env"), words.T("Variable with the key"), words.T("Its name, in place of the keyring."), p.APIKeyEnv, ""),
		s.whole(at("parallel"), words.T("Requests at once"), words.T("No more than the server has slots."), int64(p.Parallel), strconv.Itoa(p.Slots())),
		s.whole(at("context"), words.T("Context window"), words.T("In tokens."), int64(p.Context), automatic),
		s.whole(at("max_output_tokens"), words.T("Longest reply"), words.T("In tokens."), int64(p.MaxOutput), automatic),
		s.whole(at("requests_per_minute"), words.T("Requests a minute"), "", int64(p.RequestsPerMinute), words.T("no limit")),
		s.whole(at("idle_timeout_seconds"), words.T("Longest silence"), words.T("In seconds."), int64(p.IdleSeconds), automatic),
		s.choice(at("local"), words.T("On my own hardware"), words.T("Its models are then free."), local, option(words.T("By its address"), ""), option(words.T("No"), "false"), option(words.T("Yes"), "true")),
		s.yesOrNo(at("vision"), words.T("Takes images"), words.T("For a server that does not say so itself."), p.Vision),
		{ID: head.ID + " end", Label: words.T("Take it out of the file"), Buttons: []form.Button{s.remover("providers", name)}},
	}
}

// folded adds the button that shows or hides the rows below a row, and reports which it is.
func (s *Screen) folded(head *form.Row) bool {
	id, open := head.ID, s.unfolded == head.ID
	head.Buttons = append(head.Buttons, form.Button{Label: format.If(open, words.T("Close"), words.T("Edit")), OnTap: func() {
		s.canvas.Unfocus()
		s.unfolded = format.If(open, "", id)
		s.Set(s.State)
	}})
	return !open
}

func (s *Screen) askForKey(p config.Provider) {
	look.Question{
		Title: words.F("Key for %s", p.Address().Host), Text: words.T("It is kept in the system's keyring. An empty one removes it."),
		Confirm: words.T("Save"), Blanks: []look.Blank{{Label: words.T("API key"), Secret: true}},
		OnConfirm: func(answers []string) error { s.actions.SetKey(p, answers[0]); return nil },
	}.Ask(s.canvas)
}

func (s *Screen) mcp() []form.Row {
	blanks := []look.Blank{{Label: words.T("Name"), Hint: "docs"}, {Label: words.T("Command, or address"), Hint: "npx -y some-server"}}
	add := adder(s, words.T("Add a server"), "mcp", s.MCP, blanks, func(answers []string) (map[string]any, error) {
		if strings.HasPrefix(answers[1], "http://") || strings.HasPrefix(answers[1], "https://") {
			return map[string]any{"url": answers[1]}, nil
		}
		// Variables stay as they are, to be filled in when the server starts.
		command, err := shell.Fields(answers[1], func(name string) string { return format.If(name != "IFS", "${"+name+"}", "") })
		if err != nil || len(command) == 0 {
			return nil, errors.New(words.T("Give one plain command, or an address"))
		}
		return map[string]any{"command": command[0], "args": command[1:]}, nil
	})
	rows := []form.Row{heading(words.T("MCP servers"), words.T("They give agents more tools. A project's .mcp.json counts once it is trusted, under Agents."), add)}
	names := slices.Collect(maps.Keys(s.MCP))
	for _, server := range s.Servers {
		names = append(names, server.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rows = append(rows, s.mcpServer(name)...)
	}
	return rows
}

func (s *Screen) mcpServer(name string) []form.Row {
	head := form.Row{ID: "mcp " + name, Label: format.OneLine(name)}
	for _, status := range s.Servers {
		var tools []string
		for _, tool := range status.Tools {
			tools = append(tools, strings.TrimPrefix(tool.Name, config.MCPPrefix+name+"__"))
		}
		if status.Name == name && status.Err != nil {
			head.State, head.Color = format.Explanation(format.OneLine(status.Err.Error())), look.Red
		} else if status.Name == name {
			head.Help, head.State, head.Color = strings.Join(tools, ", "), words.F("Connected: %s", words.Count(len(tools), "tool")), look.Green
		}
	}
	server, ours := s.MCP[name]
	if !ours || s.folded(&head) {
		return []form.Row{head}
	}
	at, variables := func(field string) key { return key{"mcp", name, field} }, words.T("One a line. ${NAME} stands for an environment variable.")
	rows := []form.Row{
		head,
		s.text(at("command"), words.T("Command"), "", server.Command, ""),
		s.list(at("args"), words.T("Arguments"), variables, server.Args, ""),
		pairs(s, at("env"), words.T("Environment"), variables, server.Env, "NAME = value"),
		s.text(at("cwd"), words.T("Working folder"), "", server.Dir, words.T("the project")),
	}
	if server.URL != "" {
		rows = []form.Row{
			head,
			s.text(at("url"), words.T("Address"), "", server.URL, ""),
			s.choice(at("type"), words.T("Transport"), "", server.Type, look.Options("http", "sse")...),
			pairs(s, at("headers"), words.T("Headers"), variables, server.Headers, "Authorization = Bearer ${TOKEN}"),
		}
	}
	return append(rows,
		s.whole(at("startup_seconds"), words.T("Time to start"), words.T("How many seconds a turn waits for it."), int64(server.StartupSeconds), "5"),
		s.yesOrNo(at("disabled"), words.T("Switched off"), "", server.Disabled),
		form.Row{ID: head.ID + " end", Label: words.T("Take it out of the file"), Buttons: []form.Button{s.remover("mcp", name)}})
}
