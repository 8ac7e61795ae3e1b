#!/usr/bin/env bash
# Installs what is missing for each named need: every need_ function below is one.
set -euo pipefail

tools="$HOME/.local/share/muster/tools"
lint_version=2.12.2
mcp_server=@modelcontextprotocol/server-everything@2026.8.31

has() { local program; for program; do command -v "$program" >/dev/null 2>&1 || return 1; done; }
say() { echo "setup: $*" >&2; }
fail() { say "$*"; exit 1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Takes the packages' names for apt, dnf and pacman, each list as one argument.
# shellcheck disable=SC2086
install_packages() {
	if has apt-get; then
		say "installing with apt: $1"
		as_root apt-get update -qq
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1 >/dev/null
	elif has dnf; then
		say "installing with dnf: $2"
		as_root dnf install -y $2
	elif has pacman; then
		say "installing with pacman: $3"
		as_root pacman -S --needed --noconfirm $3
	else
		fail "no known package manager. Install the equivalents of these Debian packages: $1"
	fi
}

# Installs a conda-forge package into its own folder under $tools. Fails if there is no conda.
install_from_conda() {
	local conda
	for conda in micromamba mamba conda; do
		if has "$conda"; then
			say "installing $2 from conda-forge into $tools/$1"
			"$conda" create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >/dev/null
			return
		fi
	done
	return 1
}

need_build() {
	has go || fail "Go is not installed. Get 1.26 or later from https://go.dev/dl"
	if [ "$(uname)" = Darwin ]; then
		xcode-select -p >/dev/null 2>&1 || { xcode-select --install; fail "run make again once Apple's command line tools are installed"; }
	elif ! { has gcc && has pkg-config && pkg-config --exists gl x11 xcursor xrandr xinerama xi xxf86vm; }; then
		install_packages \
			"gcc libc6-dev pkg-config libgl-dev libgl1-mesa-dri libx11-dev libxcursor-dev libxrandr-dev libxinerama-dev libxi-dev libxxf86vm-dev bubblewrap" \
			"gcc pkgconf mesa-libGL-devel mesa-dri-drivers libX11-devel libXcursor-devel libXrandr-devel libXinerama-devel libXi-devel libXxf86vm-devel bubblewrap" \
			"gcc pkgconf mesa libx11 libxcursor libxrandr libxinerama libxi libxxf86vm bubblewrap"
	fi
}

need_test() {
	[ "$(uname)" = Linux ] || return 0 # the window and sandbox tests are built on Linux only
	if ! has Xvfb xdotool xclip xprop setxkbmap tesseract bwrap ps zenity dbus-daemon gio desktop-file-validate ||
		[ ! -e /usr/share/xdg-desktop-portal/portals/gtk.portal ]; then
		local common="xdotool xclip bubblewrap zenity xdg-desktop-portal xdg-desktop-portal-gtk desktop-file-utils"
		install_packages \
			"$common xvfb x11-utils x11-xkb-utils libgl1-mesa-dri tesseract-ocr tesseract-ocr-eng procps dbus libglib2.0-bin" \
			"$common xorg-x11-server-Xvfb xprop setxkbmap mesa-dri-drivers tesseract procps-ng dbus-daemon dbus-tools glib2" \
			"$common xorg-server-xvfb xorg-xprop xorg-setxkbmap mesa tesseract tesseract-data-eng procps-ng dbus glib2"
	fi
}

# What the evaluation's projects are written in. Tests run their judges.
need_languages() {
	local missing=()
	has git || missing+=(git)
	has python3 || missing+=(python3)
	has npm || missing+=(npm)
	[ ${#missing[@]} = 0 ] || install_packages "${missing[*]}" "${missing[*]}" "${missing[*]/python3/python}"
}

need_download() {
	has curl || install_packages "curl ca-certificates" curl curl
}

need_ollama() {
	if has ollama || [ -x "$tools/ollama/bin/ollama" ] || [ -d /Applications/Ollama.app ]; then
		return
	fi
	local package='ollama=*=cpu*'
	if has nvidia-smi && nvidia-smi >/dev/null 2>&1; then
		package='ollama=*=cuda*'
	fi
	if has brew; then
		say "installing ollama with Homebrew"
		brew install ollama
	elif ! install_from_conda ollama "$package"; then
		need_download
		has zstd || [ "$(uname)" != Linux ] || install_packages zstd zstd zstd
		say "installing Ollama with its own installer, https://ollama.com/install.sh"
		curl -fsSL https://ollama.com/install.sh | sh || fail "Ollama could not be installed. Get it from https://ollama.com/download"
	fi
}

need_mcp() {
	if ! has mcp-server-everything; then
		say "installing $mcp_server with npm into $tools/mcp"
		npm install --prefix "$tools/mcp" --ignore-scripts --no-audit --no-fund --silent "$mcp_server"
	fi
}

need_lint() {
	if ! has golangci-lint && ! install_from_conda lint "golangci-lint=$lint_version"; then
		say "building golangci-lint $lint_version into $tools/lint"
		GOBIN="$tools/lint/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
	fi
}

need_linux() {
	[ "$(uname)" = Linux ] || fail "the Linux archive can be made on Linux only"
}

need_deb() {
	[ -e /etc/debian_version ] || fail "the .deb can be made only on Debian, Ubuntu and their kin"
	has dpkg-shlibdeps || install_packages dpkg-dev "" ""
}

need_windows() {
	if has x86_64-w64-mingw32-gcc x86_64-w64-mingw32-windres zip; then
		return
	elif has brew; then
		say "installing mingw-w64 with Homebrew"
		brew install mingw-w64
	else
		install_packages "gcc-mingw-w64-x86-64-win32 zip" "mingw64-gcc zip" "mingw-w64-gcc zip"
	fi
}

need_macos() {
	[ "$(uname)" = Darwin ] || fail "Muster.app can be made on macOS only"
}

need_icons() {
	has rsvg-convert icotool png2icns ||
		install_packages "librsvg2-bin icoutils icnsutils" "librsvg2-tools icoutils libicns-utils" "librsvg icoutils libicns"
}

for need in "$@"; do
	"need_$need"
done
