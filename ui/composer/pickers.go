package composer

import (
	"fyne.io/fyne/v2"

	"muster/core/config"
	"muster/core/llm"
	"muster/core/permit"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/words"
)

func (c *Composer) item(label string, change func(*Choices)) *fyne.MenuItem {
	choices := c.state.Choices
	change(&choices)
	return &fyne.MenuItem{Label: label, Checked: choices == c.state.Choices, Action: func() { c.actions.Choose(choices) }}
}

func (c *Composer) agentItems() (items []*fyne.MenuItem) {
	label := func(name, description string) string {
		return look.Body.Fit(format.OneLine(format.Join(name, words.Message(description))), 480)
	}
	for _, agent := range c.state.Team.Of(config.Primary) {
		items = append(items, c.item(label(agent.Name, agent.Description), func(choices *Choices) { choices.Agent = agent.Name }))
	}
	items = append(items, fyne.NewMenuItemSeparator())
	for _, workflow := range c.state.Team.Workflows {
		items = append(items, fyne.NewMenuItem(label("/workflow "+workflow.Name, workflow.Description), func() { c.actions.UseWorkflow(workflow.Name) }))
	}
	return items
}

func (c *Composer) modelItems() (items []*fyne.MenuItem) {
	for _, model := range c.state.Models {
		item := c.item(format.Model(model), func(choices *Choices) { choices.Model = model.Name })
		item.Checked = llm.BareName(model.Name) == llm.BareName(c.state.Model)
		items = append(items, item)
	}
	if len(items) > 0 {
		items = append(items, fyne.NewMenuItemSeparator())
	}
	return append(items, fyne.NewMenuItem(words.T("Get models…"), c.actions.GetModels), fyne.NewMenuItem(words.T("Look for models again"), c.actions.RefreshModels))
}

func (c *Composer) modeItems() (items []*fyne.MenuItem) {
	for _, mode := range permit.Modes {
		items = append(items, c.item(format.Join(format.Mode(mode)), func(choices *Choices) { choices.Mode = mode }))
	}
	return items
}
