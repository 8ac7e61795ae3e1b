package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"muster/core/config"
	"muster/ui/form"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

type key = []string

// setting is a row whose text stands for some edits.
func (s *Screen) setting(kind form.Kind, at key, label, help, value string, edits func(text string) ([]config.Edit, error)) form.Row {
	row := form.Row{Kind: kind, ID: fmt.Sprintf("%q", at), Label: label, Help: help, Value: value}
	if err := s.refused[row.ID]; err != nil {
		row.State, row.Color = words.F("Not saved. %s", format.Explanation(err.Error())), look.Red
	}
	row.OnChange = func(text string) {
		done := func(err error) { s.refused[row.ID] = err; s.Set(s.State) }
		if changes, err := edits(strings.TrimSpace(text)); err != nil {
			done(err)
		} else {
			s.actions.Save(done, changes...)
		}
	}
	return row
}

// single is a setting of one value. An empty text removes it, which brings back the default.
func (s *Screen) single(kind form.Kind, at key, label, help, value string, parse func(string) (any, error)) form.Row {
	return s.setting(kind, at, label, help, value, func(text string) (_ []config.Edit, err error) {
		edit := config.Edit{Key: at}
		if text != "" {
			edit.Value, err = parse(text)
		}
		return []config.Edit{edit}, err
	})
}

func asText(text string) (any, error) { return text, nil }

func (s *Screen) text(at key, label, help, value, hint string) form.Row {
	row := s.single(form.Line, at, label, help, value, asText)
	row.Hint = hint
	return row
}

var grouped = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)

// whole shows a zero as its hint, if it is given one.
func (s *Screen) whole(at key, label, help string, value int64, hint string) form.Row {
	row := s.single(form.Line, at, label, help, strconv.FormatInt(value, 10), func(text string) (any, error) {
		if grouped.MatchString(text) {
			text = strings.ReplaceAll(text, ",", "")
		}
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, errors.New(words.F("%q is not a whole number", text))
		}
		return number, nil
	})
	if row.Hint = hint; hint != "" && value == 0 {
		row.Value = ""
	}
	return row
}

func asDecimal(text string) (any, error) {
	number, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, errors.New(words.F("%q is not a number such as 0.5", text))
	}
	return number, nil
}

// decimal shows nil as its hint.
func (s *Screen) decimal(at key, label, help string, value *float64, hint string) form.Row {
	row := s.single(form.Line, at, label, help, "", asDecimal)
	if row.Hint = hint; value != nil {
		row.Value = strconv.FormatFloat(*value, 'f', -1, 64)
	}
	return row
}

// choice saves true, false and whole numbers as such, and other values as text.
func (s *Screen) choice(at key, label, help, value string, options ...look.Option[string]) form.Row {
	row := s.single(form.Choice, at, label, help, value, func(text string) (any, error) {
		if text == "true" || text == "false" {
			return text == "true", nil
		}
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && at[len(at)-1] != "model" {
			return number, nil
		}
		return text, nil
	})
	row.Options = options
	return row
}

func option(label, value string) look.Option[string] {
	return look.Option[string]{Label: label, Value: value}
}

func (s *Screen) yesOrNo(at key, label, help string, value bool) form.Row {
	return s.choice(at, label, help, strconv.FormatBool(value), option(words.T("No"), "false"), option(words.T("Yes"), "true"))
}

func nonBlankLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *Screen) list(at key, label, help string, values []string, hint string) form.Row {
	row := s.single(form.Lines, at, label, help, strings.Join(values, "\n"), func(text string) (any, error) { return nonBlankLines(text), nil })
	row.Hint = hint
	return row
}

// pairs edits a table as lines of "name = value". Only the entries that differ are written.
func pairs[V any](s *Screen, at key, label, help string, table map[string]V, hint string) form.Row {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		lines = append(lines, fmt.Sprint(name, " = ", table[name]))
	}
	row := s.setting(form.Lines, at, label, help, strings.Join(lines, "\n"), func(text string) (edits []config.Edit, _ error) {
		gone := maps.Clone(table)
		for _, line := range nonBlankLines(text) {
			name, value, found := strings.Cut(line, " = ")
			if !found {
				name, value, found = strings.Cut(line, "=")
			}
			if name, value = unquoted(name), unquoted(value); !found || name == "" {
				return nil, errors.New(words.F("%q is not of the form name = value", line))
			}
			if before, had := table[name]; !had || fmt.Sprint(before) != value {
				edits = append(edits, config.Edit{Key: append(slices.Clip(at), name), Value: value})
			}
			delete(gone, name)
		}
		for name := range gone {
			edits = append(edits, config.Edit{Key: append(slices.Clip(at), name)})
		}
		return edits, nil
	})
	row.Hint = hint
	return row
}

// unquoted takes a text as it would be written in the file, too.
func unquoted(text string) string {
	if text = strings.TrimSpace(text); len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

func heading(label, help string, buttons ...form.Button) form.Row {
	return form.Row{Kind: form.Heading, ID: "heading " + label, Label: label, Help: help, Buttons: buttons}
}

// saveOrShow saves what a dialog asked for, and shows a refusal in the dialog again.
func (s *Screen) saveOrShow(q look.Question, edits func(answers []string) ([]config.Edit, error)) {
	q.OnConfirm = func(answers []string) error {
		for i := range answers {
			answers[i] = strings.TrimSpace(answers[i])
			q.Blanks[i].Text = answers[i]
		}
		changes, err := edits(answers)
		if err == nil {
			s.actions.Save(func(err error) {
				if err != nil {
					q.Problem = err
					q.Ask(s.canvas)
				}
			}, changes...)
		}
		return err
	}
	q.Ask(s.canvas)
}

// adder is a button that asks for a new entry of a table. The first blank is its name.
func adder[V any](s *Screen, label, table string, entries map[string]V, blanks []look.Blank, values func(answers []string) (map[string]any, error)) form.Button {
	return form.Button{Label: label + "…", OnTap: func() {
		s.saveOrShow(look.Question{Title: label, Confirm: words.T("Add"), Blanks: slices.Clone(blanks)}, func(answers []string) (edits []config.Edit, _ error) {
			if _, taken := entries[answers[0]]; taken || answers[0] == "" {
				return nil, errors.New(words.T("Give it a name that is not in use"))
			}
			fields, err := values(answers)
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if fields[name] != "" {
					edits = append(edits, config.Edit{Key: key{table, answers[0], name}, Value: fields[name]})
				}
			}
			return edits, err
		})
	}}
}

func (s *Screen) remover(table, name string) form.Button {
	return form.Button{Label: words.T("Remove"), OnTap: func() {
		s.saveOrShow(look.Question{Title: words.F("Remove %s?", name), Text: words.T("Its settings are taken out of the file."), Confirm: words.T("Remove"), Risky: true},
			func([]string) ([]config.Edit, error) { return []config.Edit{{Key: key{table, name}}}, nil })
	}}
}
