#!/usr/bin/env bash
# Draws each platform's icon file from assets/icon.svg. They are committed, so packaging needs no such tools.
set -euo pipefail
cd "$(dirname "$0")/../assets"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for size in 16 24 32 48 128 256 512; do
	rsvg-convert --width "$size" icon.svg --output "$work/$size.png"
done
cp "$work/256.png" icon.png
icotool --create --output packaging/icon.ico "$work"/{16,24,32,48}.png --raw "$work/256.png"
png2icns packaging/icon.icns "$work"/{16,32,128,256,512}.png >/dev/null
