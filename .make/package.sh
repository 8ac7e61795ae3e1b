#!/usr/bin/env bash
# Packages, installs or uninstalls Muster: runs the do_ function that the first argument names.
# It writes nothing in the checkout but dist/. The Makefile sets TAGS.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

version=$(sed -n 's/^const Version = "\(.*\)"$/\1/p' assets/version.go)
packaging=assets/packaging
id=app.muster.Muster
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Takes the output, and more flags for the linker.
build() { go build -tags "$TAGS" -ldflags "-s -w ${2:-}" -o "$1" .; }

# Takes a template, and more expressions for sed.
fill() { sed -e "s/@VERSION@/$version/" "${@:2}" "$packaging/$1"; }

publish() {
	mkdir -p dist
	rm -rf "dist/$1"
	mv "$work/$1" dist/
	echo "made dist/$1"
}

# Lays out the folder that holds bin/ and share/ on Linux.
lay_out() {
	install -D -m 644 "$packaging/$id.desktop" "$1/share/applications/$id.desktop"
	install -D -m 644 assets/icon.png "$1/share/icons/hicolor/256x256/apps/$id.png"
	install -D -m 644 assets/icon.svg "$1/share/icons/hicolor/scalable/apps/$id.svg"
	install -D -m 644 assets/fonts/LICENSE.txt "$1/share/doc/muster/font-licences.txt"
	# MUSTER_BINARY is a build to use, for the tests.
	if [ -n "${MUSTER_BINARY:-}" ]; then install -D "$MUSTER_BINARY" "$1/bin/muster"; else build "$1/bin/muster"; fi
}

do_linux() {
	local name
	name="muster-$version-linux-$(go env GOARCH)"
	lay_out "$work/$name"
	install "$packaging/install.sh" "$work/$name"
	tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$work/$name.tar.gz" "$name"
	publish "$name.tar.gz"
}

do_deb() {
	local root="$work/root" arch linked
	arch=$(dpkg --print-architecture)
	lay_out "$root/usr"
	# dpkg-shlibdeps wants to be in a source package. The template adds the libraries that GLFW opens later.
	mkdir "$work/debian" "$root/DEBIAN"
	touch "$work/debian/control"
	linked=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/muster)
	fill control -e "s/@ARCH@/$arch/" -e "s/@SIZE@/$(du -sk "$root/usr" | cut -f1)/" -e "s/@LINKED@/${linked#*=}/" >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zxz --build "$root" "$work/muster_${version}_$arch.deb" >/dev/null
	publish "muster_${version}_$arch.deb"
}

do_windows() {
	local name="muster-$version-windows-amd64" numbers="${version%%[-+]*}"
	fill muster.rc -e "s/@NUMBERS@/${numbers//./,},0/" | x86_64-w64-mingw32-windres -O coff -o "$work/resources.o"
	export CGO_ENABLED=1 GOOS=windows GOARCH=amd64 CC=x86_64-w64-mingw32-gcc
	# A program has a console or has none, so there are two. Windows takes their names for the same.
	build "$work/$name/Muster.exe" "-H windowsgui -extldflags '$work/resources.o'"
	build "$work/$name/bin/muster.exe" "-extldflags '$work/resources.o'"
	cp assets/fonts/LICENSE.txt "$work/$name/font-licences.txt"
	(cd "$work" && zip -qr "$name.zip" "$name")
	publish "$name.zip"
}

do_macos() {
	local contents="$work/Muster.app/Contents"
	mkdir -p "$contents/Resources"
	build "$contents/MacOS/muster"
	fill Info.plist >"$contents/Info.plist"
	cp "$packaging/icon.icns" "$contents/Resources"
	cp assets/fonts/LICENSE.txt "$contents/Resources/font-licences.txt"
	codesign --force --sign - "$work/Muster.app"
	publish Muster.app
}

do_install() {
	if [ "$(uname)" = Darwin ]; then
		do_macos
		mkdir -p ~/Applications ~/.local/bin
		rm -rf ~/Applications/Muster.app
		cp -R dist/Muster.app ~/Applications
		ln -sf ~/Applications/Muster.app/Contents/MacOS/muster ~/.local/bin/muster
		echo "Muster is in ~/Applications, and at ~/.local/bin/muster"
	else
		lay_out "$work"
		cp "$packaging/install.sh" "$work"
		sh "$work/install.sh"
	fi
}

do_uninstall() {
	if [ "$(uname)" = Darwin ]; then
		rm -rf ~/Applications/Muster.app
	fi
	sh "$packaging/install.sh" --uninstall
}

"do_$1"
