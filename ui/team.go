package ui

import (
	"encoding/json"

	"muster/assets"
	"muster/core/config"
	"muster/ui/agents"
)

const definitionKey = "definition"

func (w *Window) showAgents() {
	if w.editor.Draft() != nil {
		w.edit(nil)
		return
	}
	w.drawAgents()
	w.reread()
	w.refresh()
}

func (w *Window) drawAgents() {
	w.showSheet(agentsScreen, "", agents.Items(w.setup.team, agents.Actions{
		New: func() { w.edit(&agents.Draft{Text: assets.NewAgent}) },
		Copy: func(agent config.Agent) {
			agent.Name += "-copy"
			text, err := agent.Markdown()
			w.report(err)
			w.edit(&agents.Draft{Text: text})
		},
		Edit: func(file string) {
			w.pump.Queue(func() (func(), error) {
				draft, err := agents.Open(file)
				if err != nil {
					return nil, err
				}
				return func() { w.edit(&draft) }, nil
			})
		},
		Trust: func(waiting config.Waiting) {
			w.pump.Queue(func() (func(), error) { return w.reread, w.db.Trust(waiting.File, waiting.Content) })
		},
		UseWorkflow: w.useWorkflow,
	}))
}

// edit shows the editor, on a new draft if one is given.
func (w *Window) edit(draft *agents.Draft) {
	if draft != nil {
		w.editor.Set(draft)
	}
	w.enter(editorScreen, w.editor.Input)
}

func (w *Window) saveDefinition(draft agents.Draft) {
	w.pump.Queue(func() (func(), error) {
		file, content, err := draft.Save(w.home.AgentsDir())
		if err != nil {
			return nil, err
		}
		return w.closeEditor, w.db.Trust(file, content) // the user has just read it
	})
}

func (w *Window) closeEditor() {
	w.problem = nil
	w.editor.Set(nil)
	w.keepDefinition()
	w.showAgents()
}

// keepDefinition saves an unfinished definition for the next start, or forgets a finished one.
func (w *Window) keepDefinition() {
	var encoded []byte
	if draft := w.editor.Draft(); draft != nil {
		encoded, _ = json.Marshal(draft) // texts and numbers always encode
	}
	if string(encoded) != w.savedDefinition {
		w.savedDefinition = string(encoded)
		w.pump.Queue(func() (func(), error) { return nil, w.db.Remember(definitionKey, string(encoded)) })
	}
}

func (w *Window) restoreDefinition() {
	w.pump.Queue(func() (func(), error) {
		var draft *agents.Draft
		kept, err := w.db.Recall(definitionKey)
		if kept != "" {
			err = json.Unmarshal([]byte(kept), &draft)
		}
		return func() { w.savedDefinition = kept; w.editor.Set(draft) }, err
	})
}

// useWorkflow puts its command before what has been typed, which becomes its input.
func (w *Window) useWorkflow(name string) {
	w.composer.Input.Restore("/workflow " + name + " " + w.composer.Input.Text)
	w.back()
}
