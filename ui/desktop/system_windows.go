package desktop

import (
	"context"
	"strings"
)

// The scripts read their texts from the environment, and answer in bytes, which no code page touches.
const (
	prelude = `$ErrorActionPreference = 'Stop'; Add-Type -AssemblyName System.Windows.Forms, System.Drawing;
[Windows.Forms.Application]::EnableVisualStyles();
function Send([byte[]]$bytes) { $out = [Console]::OpenStandardOutput(); $out.Write($bytes, 0, $bytes.Length); $out.Flush() };
function Ask($dialog, $answer) {
	$front = New-Object Windows.Forms.Form -Property @{TopMost = $true};
	if ($dialog.ShowDialog($front) -eq 'OK') { Send ([Text.Encoding]::UTF8.GetBytes($dialog.$answer)) }
};
`
	imageScript = `$image = [Windows.Forms.Clipboard]::GetImage();
if ($image) { $png = New-Object IO.MemoryStream; $image.Save($png, [Drawing.Imaging.ImageFormat]::Png); Send $png.ToArray() }`
)

var pickScripts = [...]string{
	folder:       `Ask (New-Object Windows.Forms.FolderBrowserDialog -Property @{Description = [string]$env:TITLE}) SelectedPath`,
	existingFile: `Ask (New-Object Windows.Forms.OpenFileDialog -Property @{Title = [string]$env:TITLE; Filter = [string]$env:FILTER}) FileName`,
	newFile:      `Ask (New-Object Windows.Forms.SaveFileDialog -Property @{Title = [string]$env:TITLE; FileName = [string]$env:NAME}) FileName`,
}

func powershell(ctx context.Context, script string, env ...string) ([]byte, error) {
	return run(ctx, env, "powershell.exe", "-NoProfile", "-NonInteractive", "-STA", "-Command", prelude+script)
}

func pick(ctx context.Context, q question) (string, error) {
	var filter string
	if len(q.extensions) > 0 {
		filter = strings.Join(q.extensions, ", ") + "|*." + strings.Join(q.extensions, ";*.")
	}
	path, err := powershell(ctx, pickScripts[q.wanted], "TITLE="+q.title, "NAME="+q.name, "FILTER="+filter)
	return string(path), err
}

func clipboardImage(ctx context.Context) ([]byte, error) { return powershell(ctx, imageScript) }
