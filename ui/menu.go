package ui

import (
	"fmt"
	"runtime"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"muster/assets"
	"muster/core"
	"muster/ui/composer"
	"muster/ui/format"
	"muster/ui/look"
	"muster/ui/sidebar"
	"muster/ui/transcript"
	"muster/ui/words"
)

// mainMenu also holds every shortcut: only a menu's work whatever has the keyboard.
func (w *Window) mainMenu() *fyne.MainMenu {
	const plain, shifted = fyne.KeyModifierShortcutDefault, fyne.KeyModifierShortcutDefault | fyne.KeyModifierShift
	item := func(label string, modifier fyne.KeyModifier, key fyne.KeyName, action func()) *fyne.MenuItem {
		entry := fyne.NewMenuItem(label, func() {
			if w.window.Canvas().Overlays().Top() == nil { // a dialog is waiting for its answer
				action()
			}
		})
		if key != "" {
			entry.Shortcut = &desktop.CustomShortcut{KeyName: key, Modifier: modifier}
		}
		return entry
	}
	place := func(label string, place sidebar.Place) *fyne.MenuItem {
		return item(label, plain, fyne.KeyName(fmt.Sprint(int(place))), func() { w.goTo(place) })
	}
	approval := func(label string, key fyne.KeyName, choice core.Choice) *fyne.MenuItem {
		return item(label, shifted, key, w.card.Press(choice, keysOf(&desktop.CustomShortcut{KeyName: key, Modifier: shifted})))
	}
	ofOpen := func(label string, action func(core.Conversation)) *fyne.MenuItem {
		return item(label, 0, "", func() {
			if !w.open.Updated.IsZero() {
				action(w.open.Conversation)
			}
		})
	}
	quit, line := item(words.T("Quit"), plain, fyne.KeyQ, w.quit), fyne.NewMenuItemSeparator
	quit.IsQuit = true
	return fyne.NewMainMenu(
		fyne.NewMenu(words.T("File"),
			item(words.T("New chat"), plain, fyne.KeyN, w.newChat), item(words.T("Open a project…"), plain, fyne.KeyO, w.pickProject), line(),
			item(words.T("Get models…"), 0, "", w.showModels), item(words.T("Settings"), plain, fyne.KeyComma, func() { w.showSettings(w.settings.Section()) }), line(), quit),
		fyne.NewMenu(words.T("Chat"),
			item(words.T("Write a message"), plain, fyne.KeyL, w.back), item(words.T("Attach a file…"), plain, fyne.KeyU, w.pickAttachment),
			item(words.T("Find"), plain, fyne.KeyF, w.startFinding), item(words.T("Search chats"), plain, fyne.KeyK, w.searchChats), line(),
			approval(words.T("Allow"), fyne.KeyA, core.AllowOnce), approval(words.T("Allow in this chat"), fyne.KeyC, core.AllowInConversation),
			approval(words.T("Reject…"), fyne.KeyR, core.Reject), line(),
			item(words.T("Stop the turn"), plain, fyne.KeyPeriod, w.stopTurn), item(words.T("Undo turn"), 0, "", w.undoOnly), line(),
			ofOpen(words.T("Rename…"), w.rename), ofOpen(words.T("Export as Markdown…"), w.exportChat), ofOpen(words.T("Delete…"), w.deleteChat)),
		fyne.NewMenu(words.T("View"),
			place(words.T("Chat"), sidebar.Chat), place(words.T("Traces"), sidebar.Traces), place(words.T("Costs"), sidebar.Costs), place(words.T("Agents"), sidebar.Agents), line(),
			item(words.T("Sidebar"), plain, fyne.KeyB, w.toggleSidebar), item(words.T("Right panel"), plain, fyne.KeyJ, w.toggleRight), line(),
			item(words.T("Larger text"), plain, fyne.KeyEqual, func() { w.zoom(1) }), item(words.T("Smaller text"), plain, fyne.KeyMinus, func() { w.zoom(-1) }),
			item(words.T("Normal text"), plain, fyne.Key0, func() { w.zoom(0) })),
		fyne.NewMenu(words.T("Help"), item(words.T("Commands and shortcuts"), plain, fyne.KeySlash, w.showHelp)),
	)
}

func keysOf(shortcut *desktop.CustomShortcut) string {
	keys := format.If(runtime.GOOS == "darwin", "Cmd+", "Ctrl+")
	if shortcut.Modifier&fyne.KeyModifierShift != 0 {
		keys += "Shift+"
	}
	return keys + string(shortcut.KeyName)
}

func (w *Window) showHelp() {
	menus := w.window.MainMenu().Items
	w.showSheet(helpScreen, "", []transcript.Item{{Key: "help", Build: func(p *transcript.Page) {
		section := func(title string, rows func()) {
			p.Heading(title)
			p.Panel(look.Card, look.Border, rows)
		}
		row := func(keys, meaning string) {
			p.Row(24, keys+"\t"+meaning, func(painter *look.Painter, box look.Box) {
				painter.Text(box, keys, look.Code)
				painter.Text(box.From(190), meaning, look.Small)
			})
		}
		section(words.T("In the message box"), func() {
			for _, command := range composer.Commands() {
				row(command.Name+" "+command.Takes, command.Help)
			}
			row("@", words.T("Name a file or a subagent"))
			row("Shift+Enter", words.T("Break the line"))
		})
		section(words.T("Shortcuts"), func() {
			for _, menu := range menus {
				for _, item := range menu.Items {
					if shortcut, has := item.Shortcut.(*desktop.CustomShortcut); has {
						row(keysOf(shortcut), strings.TrimSuffix(item.Label, "…"))
					}
				}
			}
			row("Esc", words.T("Go back"))
		})
		p.Space(12)
		p.Note("Muster " + assets.Version)
		p.Space(16)
	}}})
	w.refresh()
	w.window.Canvas().Focus(w.sheet)
}

// quit asks first if work would be cut off.
func (w *Window) quit() {
	w.window.Canvas().Unfocus() // which saves a setting that was being typed
	text := words.T("Quitting stops it. All that was done so far is saved, and you can continue later.")
	switch {
	case len(w.running) > 0 || w.replay.Running():
		w.confirm(words.T("A turn is still running"), text, words.T("Stop and quit"), w.window.Close)
	case w.getModels.Downloading():
		w.confirm(words.T("A model is still downloading"), text, words.T("Stop and quit"), w.window.Close)
	default:
		w.window.Close()
	}
}

// confirm asks before something that cannot be taken back.
func (w *Window) confirm(title, text, verb string, then func()) {
	look.Question{Title: title, Text: text, Confirm: verb, Risky: true, OnConfirm: func([]string) error { w.pump.Post(then); return nil }}.Ask(w.window.Canvas())
}
