#!/usr/bin/env bash
# Imports the best small pretrained model that can be downloaded into Ollama, as muster-small.
# It is for trying Muster on a weak machine, and too small for real work.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
name=muster-small
cache="${XDG_CACHE_HOME:-$HOME/.cache}/muster/models"
weights="config.json tokenizer.json tokenizer_config.json model.safetensors"
# Best first: a Hugging Face repository, then its files.
candidates=(
	"Qwen/Qwen3-1.7B-GGUF Qwen3-1.7B-Q8_0.gguf"
	"Qwen/Qwen2.5-1.5B-Instruct-GGUF qwen2.5-1.5b-instruct-q4_k_m.gguf"
	"Qwen/Qwen3-0.6B-GGUF Qwen3-0.6B-Q8_0.gguf"
	"HuggingFaceTB/SmolLM2-1.7B-Instruct $weights"
	"Qwen/Qwen2.5-0.5B-Instruct $weights"
	"HuggingFaceTB/SmolLM2-135M-Instruct $weights"
)

download() {
	local repository=$1 file
	shift
	for file in "$@"; do
		local target="$cache/$repository/$file"
		[ -f "$target" ] && continue
		curl --fail --silent --show-error --location --create-dirs --output "$target.part" \
			"https://huggingface.co/$repository/resolve/main/$file" || return 1
		mv "$target.part" "$target"
	done
}

import() {
	local repository=$1 source=. thinking= quantize=--quantize=q8_0
	[[ $2 == *.gguf ]] && source=./$2 quantize=
	# Ollama offers thinking only if the template shows how it is written.
	[[ $repository == */Qwen3-* ]] && thinking='{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}'
	local template
	template=$(cat "$here/chatml.tmpl")
	# SmolLM2 was not trained on these tags, and answers by writing more of them.
	if [[ $repository == */SmolLM2-* ]]; then
		template=${template/"<tool_response>"/The tool returned:}
		template=${template/"</tool_response>"/If that is enough, answer my request now, in plain words.}
	fi
	printf 'FROM %s\nPARAMETER stop "<|im_end|>"\nTEMPLATE """%s\n"""\n' "$source" "${template/@THINKING@/$thinking}" >"$cache/$repository/Modelfile"
	(cd "$cache/$repository" && ollama create "$name" --file Modelfile $quantize)
}

if ! ollama list >/dev/null 2>&1; then
	ollama serve >/dev/null 2>&1 &
	trap 'kill $!' EXIT
	for _ in $(seq 100); do
		ollama list >/dev/null 2>&1 && break
		sleep 0.2
	done
fi

for candidate in "${candidates[@]}"; do
	read -ra words <<<"$candidate"
	echo "Trying ${words[0]}" >&2
	if download "${words[@]}" && import "${words[@]}"; then
		echo "$name is now ${words[0]}. Pick it in the window, or: bin/muster run --model $name \"Hello\""
		exit
	fi
done
echo "None of the models could be downloaded from huggingface.co. Check the connection." >&2
exit 1
