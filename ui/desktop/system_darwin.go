package desktop

import (
	"context"
	"encoding/base64"
	"path/filepath"
	"strconv"
	"strings"
)

// pickScript takes what is wanted, the title, the name and the extensions. Error -128 is Cancel.
const pickScript = `function run([wanted, withPrompt, defaultName, ...ofType]) {
	const app = Application.currentApplication();
	app.includeStandardAdditions = true;
	app.activate();
	try {
		if (wanted === "0") return app.chooseFolder({withPrompt}).toString();
		if (wanted === "1") return app.chooseFile(ofType.length ? {withPrompt, ofType} : {withPrompt}).toString();
		return app.chooseFileName({withPrompt, defaultName}).toString();
	} catch (error) {
		if (error.errorNumber === -128) return "";
		throw error;
	}
}`

// imageScript converts TIFF, which is all that some programs copy.
const imageScript = `ObjC.import("AppKit");
function run() {
	const board = $.NSPasteboard.generalPasteboard, tiff = board.dataForType($.NSPasteboardTypeTIFF);
	let png = board.dataForType($.NSPasteboardTypePNG);
	if (png.isNil() && !tiff.isNil()) {
		png = $.NSBitmapImageRep.imageRepWithData(tiff).representationUsingTypeProperties($.NSBitmapImageFileTypePNG, $({}));
	}
	return png.isNil() ? "" : png.base64EncodedStringWithOptions(0).js;
}`

func osascript(ctx context.Context, script string, arguments ...string) (string, error) {
	output, err := run(ctx, nil, "/usr/bin/osascript", append([]string{"-l", "JavaScript", "-e", script, "--"}, arguments...)...)
	return strings.TrimSuffix(string(output), "\n"), err
}

func pick(ctx context.Context, q question) (string, error) {
	path, err := osascript(ctx, pickScript, append([]string{strconv.Itoa(int(q.wanted)), q.title, q.name}, q.extensions...)...)
	if path == "" {
		return "", err
	}
	return filepath.Clean(path), nil
}

func clipboardImage(ctx context.Context) ([]byte, error) {
	encoded, err := osascript(ctx, imageScript)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(encoded)
}
