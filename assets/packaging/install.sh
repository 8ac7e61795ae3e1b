#!/bin/sh
# Installs Muster for the current user, from the folder that holds this script.
# With --uninstall it removes Muster again, and leaves the settings and conversations.
set -eu

here=$(dirname "$0")
program="$HOME/.local/bin/muster"
data="${XDG_DATA_HOME:-$HOME/.local/share}"
entry=applications/app.muster.Muster.desktop
icons="icons/hicolor/256x256/apps/app.muster.Muster.png icons/hicolor/scalable/apps/app.muster.Muster.svg"

case "$*" in
"")
	install -D -m 755 "$here/bin/muster" "$program"
	for file in $entry $icons; do
		install -D -m 644 "$here/share/$file" "$data/$file"
	done
	# A desktop entry escapes twice: once for the quoted argument, and once for the value.
	# shellcheck disable=SC2016
	quoted=$(printf '%s\n' "$program" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
	# GLib looks for the program before it turns %% back into %.
	case "$program" in *%*) through="/usr/bin/env " ;; *) through="" ;; esac
	{
		grep -v '^Exec=' "$here/share/$entry"
		printf 'Exec=%s"%s" %%f\n' "$through" "$quoted"
	} >"$data/$entry"
	printf 'Muster is in your applications menu, and at %s\n' "$program"
	case ":$PATH:" in
	*":$HOME/.local/bin:"*) ;;
	*) echo "To use it in a terminal, add that folder to your PATH." ;;
	esac
	;;
--uninstall)
	rm -f "$program"
	for file in $entry $icons; do
		rm -f "$data/$file"
	done
	echo "Muster is removed. Your settings and conversations are kept."
	;;
*)
	echo "usage: install.sh [--uninstall]" >&2
	exit 2
	;;
esac
# Desktops look for new icons when the theme's folder changes.
touch -c "$data/icons/hicolor"
