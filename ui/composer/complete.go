package composer

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"fyne.io/fyne/v2"

	"muster/core/config"
	"muster/core/llm"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

const maxSuggestions, suggestionHeight = 8, 28

// Command is something that a message can be instead.
type Command struct{ Name, Takes, Help string }

// Commands lists them all.
func Commands() []Command {
	return []Command{
		{"/new", "", words.T("Start a new chat")},
		{"/model", words.T("NAME"), words.T("Change this chat's model")},
		{"/agent", words.T("NAME"), words.T("Change the agent that answers")},
		{"/compact", "", words.T("Summarise the history, to free context")},
		{"/undo", "", words.T("Take back the last turn's file changes")},
		{"/review", words.T("[BASE]"), words.T("Review what this branch changed")},
		{"/workflow", words.T("NAME INPUT"), words.T("Run a workflow")},
		{"/help", "", words.T("Show the commands and shortcuts")},
	}
}

type suggestion struct{ text, help string }

// completion offers ways to finish the word before the cursor.
type completion struct {
	word        string
	suggestions []suggestion
	current     int
}

// suggest finds the completions for what stands before the cursor.
func suggest(before string, state State) (c completion) {
	// Chinese has no spaces, so a mention may follow any character that could not be part of an address.
	start := strings.LastIndexFunc(before, unicode.IsSpace) + 1
	if at := strings.LastIndexByte(before, '@'); at > start && before[at-1] >= unicode.MaxASCII {
		start = at
	}
	c.word = before[start:]
	sought := strings.ToLower(c.word)
	add := func(text, help string) {
		if strings.HasPrefix(strings.ToLower(text), sought) || start > 0 && sought != "" && sought[0] != '@' && strings.Contains(strings.ToLower(text), sought) {
			c.suggestions = append(c.suggestions, suggestion{text, format.OneLine(help)})
		}
	}
	switch command := strings.ToLower(strings.TrimRight(before[:start], " ")); {
	case start == 0 && strings.HasPrefix(sought, "/"):
		for _, command := range Commands() {
			add(command.Name, command.Help)
		}
	case command == "/model":
		for _, model := range state.Models {
			add(llm.BareName(model.Name), strings.TrimPrefix(strings.TrimPrefix(format.Model(model), llm.BareName(model.Name)), " · "))
		}
	case command == "/agent":
		for _, agent := range state.Team.Of(config.Primary) {
			add(agent.Name, words.Message(agent.Description))
		}
	case command == "/workflow":
		for _, workflow := range state.Team.Workflows {
			add(workflow.Name, words.Message(workflow.Description))
		}
	case strings.HasPrefix(sought, "@"):
		for _, agent := range state.Team.Of(config.Subagent) {
			add("@"+agent.Name, words.Message(agent.Description))
		}
		c.suggestions = append(c.suggestions, matchFiles(state.Files, sought[1:])...)
	}
	// What is already typed in full comes first, so that Enter does not swap it for a longer one.
	if exact := slices.IndexFunc(c.suggestions, func(s suggestion) bool { return strings.EqualFold(s.text, c.word) }); exact > 0 {
		c.suggestions[0], c.suggestions[exact] = c.suggestions[exact], c.suggestions[0]
	}
	c.suggestions = c.suggestions[:min(len(c.suggestions), maxSuggestions)]
	return c
}

// matchFiles puts those whose name begins so before those that only hold it.
func matchFiles(files []string, sought string) []suggestion {
	var best, rest []suggestion
	for _, file := range files {
		switch lower := strings.ToLower(file); {
		case len(best) == maxSuggestions:
			return best
		case strings.HasPrefix(path.Base(lower), sought):
			best = append(best, suggestion{text: Mention(file)})
		case len(rest) < maxSuggestions && strings.Contains(lower, sought):
			rest = append(rest, suggestion{text: Mention(file)})
		}
	}
	return append(best, rest...)
}

// Mention names a file of the project in a message.
func Mention(file string) string {
	if strings.ContainsFunc(file, unicode.IsSpace) {
		return `@"` + file + `"`
	}
	return "@" + file
}

// complete offers completions for the text as it is now.
func (c *Composer) complete() {
	runes := []rune(c.Input.Text)
	before := c.completion.word
	c.completion = suggest(string(runes[:min(c.Input.CursorTextOffset(), len(runes))]), c.state)
	if strings.HasPrefix(c.completion.word, "@") && !strings.HasPrefix(before, "@") {
		c.actions.WantFiles()
	}
	c.Suggestions.Refresh()
}

// SuggestionsHeight is the room that the list needs above the composer, or 0.
func (c *Composer) SuggestionsHeight() float32 {
	if count := len(c.completion.suggestions); count > 0 {
		return suggestionHeight*float32(count) + 10
	}
	return 0
}

func (c *Composer) accept(chosen suggestion) {
	typed := []rune(c.completion.word)
	c.Input.quietly(func() {
		for range typed {
			c.Input.Entry.TypedKey(&fyne.KeyEvent{Name: fyne.KeyBackspace})
		}
		c.Input.Insert(chosen.text + " ")
	})
}

// takeKey lets an open list have the keys that work it.
func (c *Composer) takeKey(key fyne.KeyName) bool {
	list := &c.completion
	count := len(list.suggestions)
	switch enter := key == fyne.KeyReturn || key == fyne.KeyEnter; {
	case count == 0:
		return false
	case key == fyne.KeyDown || key == fyne.KeyUp:
		list.current = (list.current + count + map[fyne.KeyName]int{fyne.KeyDown: 1, fyne.KeyUp: -1}[key]) % count
		c.Suggestions.Refresh()
	case key == fyne.KeyTab || enter && !strings.EqualFold(list.suggestions[list.current].text, list.word):
		c.accept(list.suggestions[list.current])
	default: // the cursor may move away from the word
		*list = completion{word: list.word}
		c.actions.Resized()
		return key == fyne.KeyEscape
	}
	return true
}

func (c *Composer) drawSuggestions(p *look.Painter) {
	p.Frame(p.Bounds, look.Card, look.Border, 8)
	for i, s := range c.completion.suggestions {
		row := p.Bounds.Inset(5, 0).Row(5+suggestionHeight*float32(i), suggestionHeight)
		p.Choice(row, i == c.completion.current, func() { c.accept(s); look.Focus(c.frame, c.Input) })
		row = row.Inset(8, 0)
		p.Text(p.Text(row, look.Code.FitEnd(format.OneLine(s.text), row.W), look.Code).From(12), s.help, look.Note)
	}
}
