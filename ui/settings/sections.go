package settings

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/ui/form"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

func (s *Screen) models() []form.Row {
	get := form.Button{Label: words.T("Get models…"), OnTap: s.actions.GetModels}
	return slices.Concat(
		[]form.Row{heading(words.T("Main agent"), "", get)},
		s.sampling(nil, s.Sampling, words.T("Automatic"), words.T("For new chats. Automatic is the largest local model that fits."), words.T("The model's own")),
		[]form.Row{heading(words.T("Subagents"), "")},
		s.sampling(key{"subagents"}, s.Subagents.Sampling, words.T("The parent's"), words.T("Another model is quicker only if both fit in memory."), words.T("The parent's")),
		[]form.Row{
			s.whole(key{"subagents", "max_depth"}, words.T("Deepest nesting"), words.T("0 turns delegation off."), int64(s.Subagents.MaxDepth), ""),
			s.whole(key{"subagents", "max_total"}, words.T("Most in one turn"), "", int64(s.Subagents.MaxTotal), ""),
			pairs(s, key{"model_aliases"}, words.T("Model aliases"), words.T("For the names that agent definitions use, one a line."), s.ModelAliases, "sonnet = qwen3.6"),
		})
}

func (s *Screen) sampling(table key, sampling config.Sampling, noModel, modelHelp, noThink string) []form.Row {
	models := look.Options(noModel)
	for _, model := range s.Models {
		models = append(models, option(format.Model(model), llm.BareName(model.Name)))
	}
	return []form.Row{
		s.choice(append(table, "model"), words.T("Model"), modelHelp, llm.BareName(sampling.Model), models...),
		s.decimal(append(table, "temperature"), words.T("Temperature"), words.T("From 0 to 1.5. Lower is more predictable."), &sampling.Temperature, ""),
		s.choice(append(table, "think"), words.T("Thinking"), words.T("For models that can think."), sampling.ThinkLevel(),
			option(noThink, ""), option(words.T("Off"), "false"), option(words.T("On"), "true"),
			option(words.T("Low"), "low"), option(words.T("Medium"), "medium"), option(words.T("High"), "high"), option(words.T("Highest"), "max")),
	}
}

func (s *Screen) limits() []form.Row {
	l := s.Limits
	return []form.Row{
		heading(words.T("Each turn"), words.T("Over all its agents. 0 is no limit. At a limit, Muster asks whether to go on.")),
		s.whole(key{"limits", "requests"}, words.T("Requests"), "", l.Requests, ""),
		s.whole(key{"limits", "total_tokens"}, words.T("Tokens"), "", l.TotalTokens, ""),
		s.whole(key{"limits", "output_tokens"}, words.T("Output tokens"), "", l.OutputTokens, ""),
		s.decimal(key{"limits", "cost_usd"}, words.T("Dollars"), words.T("With a limit of your own, a model of unknown price is refused."), l.CostUSD, "5"),
		heading(words.T("Each calendar month"), ""),
		s.decimal(key{"limits", "monthly_cost_usd"}, words.T("Dollars"), "", &l.MonthlyUSD, ""),
	}
}

func (s *Screen) prices() []form.Row {
	blanks := []look.Blank{{Label: words.T("Model"), Hint: "work/big-model"}, {Label: words.T("Input"), Hint: "2.5"}, {Label: words.T("Output"), Hint: "10"}}
	add := adder(s, words.T("Add a price"), "prices", s.Prices, blanks, func(answers []string) (map[string]any, error) {
		input, inputErr := asDecimal(answers[1])
		output, outputErr := asDecimal(answers[2])
		return map[string]any{"input": input, "output": output}, errors.Join(inputErr, outputErr)
	})
	rows := []form.Row{heading(words.T("Prices"), words.T("In dollars per million tokens. Local models are free and well-known hosted ones are built in; a price here always wins."), add)}
	for _, name := range slices.Sorted(maps.Keys(s.Prices)) {
		price := s.Prices[name]
		rows = append(rows, heading(name, "", s.remover("prices", name)),
			s.decimal(key{"prices", name, "input"}, words.T("Input"), "", &price.Input, ""),
			s.decimal(key{"prices", name, "cached_input"}, words.T("Read from cache"), "", price.CachedInput, words.T("as input")),
			s.decimal(key{"prices", name, "cache_write"}, words.T("Written to the cache"), "", price.CacheWrite, words.T("as input")),
			s.decimal(key{"prices", name, "output"}, words.T("Output"), "", &price.Output, ""))
	}
	return rows
}

func (s *Screen) permissions() []form.Row {
	var modes []look.Option[string]
	for _, mode := range permit.Modes {
		name, _ := format.Mode(mode)
		modes = append(modes, option(name, string(mode)))
	}
	_, meaning := format.Mode(s.Approve)
	rows := []form.Row{
		heading(words.T("Rules"), ""),
		s.choice(key{"approve"}, words.T("Mode of new chats"), format.Sentence(meaning), string(s.Approve), modes...),
		s.list(key{"permissions", "allow_commands"}, words.T("Commands that run unasked"), words.T("How each begins, one a line."), s.Permissions.AllowCommands, "go test"),
		pairs(s, key{"permissions", "paths"}, words.T("Paths"), words.T("A path or glob, and allow, ask or deny, one a line. Deny wins in every mode."), s.Permissions.Paths, "~/notes = allow"),
		heading(words.T("Standing grants"), words.T("Your lasting answers to approvals, for this chat and this project.")),
	}
	for _, grant := range s.Grants {
		rows = append(rows, form.Row{
			ID: grant.ConversationID + grant.String(), Label: format.OneLine(format.Sentence(words.Message(grant.String()))),
			Help:    format.If(grant.ConversationID == "", words.T("Always in this project"), words.T("Allowed in this chat")),
			Buttons: []form.Button{{Label: words.T("Revoke"), OnTap: func() { s.actions.Revoke(grant) }}},
		})
	}
	if len(s.Grants) == 0 {
		rows = append(rows, form.Row{Label: words.T("None yet")})
	}
	return rows
}

func (s *Screen) export() []form.Row {
	head := heading("OpenTelemetry", words.T("Sends each turn from now on to Langfuse or any collector, with its prompts, answers and tool output."))
	if s.ExportProblem != nil {
		head.State, head.Color = format.Explanation(s.ExportProblem.Error()), look.Amber
	}
	return []form.Row{
		head,
		s.text(key{"export", "otlp_url"}, words.T("Address"), words.T("Empty is off. For Langfuse: https://PUBLIC:SECRET@HOST/api/public/otel/v1/traces"), s.Export.URL, "http://127.0.0.1:4318/v1/traces"),
		pairs(s, key{"export", "otlp_headers"}, words.T("Headers"), words.T("One a line. ${NAME} stands for an environment variable."), s.Export.Headers, "Authorization = Bearer ${TOKEN}"),
	}
}

// TextSizes are the steps that are offered, in percent.
var TextSizes = []int{80, 90, 100, 110, 120, 130, 150}

func (s *Screen) appearance() []form.Row {
	system := option(words.T("As the system"), "")
	languages := []look.Option[string]{system}
	for _, language := range words.Languages {
		languages = append(languages, option(language.Name, language.Code))
	}
	var sizes []look.Option[string]
	for _, size := range TextSizes {
		sizes = append(sizes, option(strconv.Itoa(size)+"%", strconv.Itoa(size)))
	}
	return []form.Row{
		heading(words.T("Appearance"), ""),
		s.choice(key{"window", "theme"}, words.T("Theme"), "", s.Window.Theme, system, option(words.T("Light"), "light"), option(words.T("Dark"), "dark")),
		s.choice(key{"window", "text_size"}, words.T("Text size"), "", strconv.Itoa(s.Window.TextSize), sizes...),
		s.choice(key{"window", "language"}, words.T("Language"), words.T("Agents answer in the language that you write in."), s.Window.Language, languages...),
	}
}
