package ollamatest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// The model has one layer whose weights are all zero, so its next token depends on the last
// one alone. Each piece of a reply is a token, and the output matrix maps it to the next piece.
// The template ends a prompt with a cue that says which reply to start.
const (
	userCue = '^'
	toolCue = '~'
	// width is the embedding's length, and so the most states that a script can have.
	width = 64
)

const template = `{{ .System }}{{ range .Tools }}{{ json . }}{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}{{ .Content }}^
{{- else if eq .Role "tool" }}{{ .Content }}~
{{- else if eq .Role "assistant" }}{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}
{{- if .ToolCalls }}<tool_call>{{ range .ToolCalls }}{"name":"{{ .Function.Name }}","arguments":{{ json .Function.Arguments }}}{{ end }}</tool_call>{{ end }}
{{- end }}
{{- end }}`

// Under plainTemplate results come as user text, so the cue is told by how that begins.
const plainTemplate = `{{ .System }}{{ range .Messages }}{{ if eq .Role "assistant" }}{{ .Content }}
{{- else if eq .Role "user" }}{{ .Content }}{{ if eq (printf "%.6s" .Content) "<tool_" }}~{{ else }}^{{ end }}{{ end }}{{ end }}`

// Script is what a generated model says, piece by piece. No piece may occur twice.
type Script struct {
	AfterUser, AfterTool []string
	// Window is the trained context length. Each byte of a prompt is one token.
	Window uint32
	// NoTools gives the model a template with no place for tools or their results.
	NoTools bool
}

// Token types and value types, as GGUF numbers them.
const (
	normalToken, unknownToken, controlToken, byteToken   int32  = 1, 2, 3, 6
	uint32Value, int32Value, floatValue, textValue, list uint32 = 4, 5, 6, 8, 9
)

// GGUF returns the model's file.
func (s Script) GGUF() []byte {
	const endOfText, firstByte = 2, 3
	tokens, types := []string{"<unk>", "<s>", "</s>"}, []int32{unknownToken, controlToken, controlToken}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, byteToken)
	}
	tokens, types = append(tokens, "▁"), append(types, normalToken)

	// State 0 is that of every token without one of its own.
	stateOf, next := map[int]int{}, []int{endOfText}
	for _, reply := range []struct {
		cue    int
		pieces []string
	}{{userCue, s.AfterUser}, {toolCue, s.AfterTool}} {
		token := firstByte + reply.cue
		for _, piece := range reply.pieces {
			stateOf[token], next = len(next), append(next, len(tokens))
			token = len(tokens)
			tokens, types = append(tokens, strings.ReplaceAll(piece, " ", "▁")), append(types, normalToken)
		}
	}
	embeddings, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	for token := range tokens {
		embeddings[token*width+stateOf[token]] = 1
	}
	for state, token := range next {
		output[token*width+state] = 10
	}

	var file ggufFile
	file.value("general.architecture", textValue, "llama")
	file.value("general.file_type", uint32Value, uint32(0))
	file.value("llama.context_length", uint32Value, s.Window)
	file.value("llama.embedding_length", uint32Value, uint32(width))
	file.value("llama.feed_forward_length", uint32Value, uint32(width))
	file.value("llama.block_count", uint32Value, uint32(1))
	file.value("llama.attention.head_count", uint32Value, uint32(1))
	file.value("llama.attention.head_count_kv", uint32Value, uint32(1))
	file.value("llama.attention.layer_norm_rms_epsilon", floatValue, float32(1e-5))
	file.value("tokenizer.ggml.model", textValue, "llama")
	file.value("tokenizer.ggml.tokens", list, textValue, uint64(len(tokens)), tokens)
	file.value("tokenizer.ggml.scores", list, floatValue, uint64(len(tokens)), make([]float32, len(tokens)))
	file.value("tokenizer.ggml.token_type", list, int32Value, uint64(len(tokens)), types)
	file.value("tokenizer.ggml.bos_token_id", uint32Value, uint32(1))
	file.value("tokenizer.ggml.eos_token_id", uint32Value, uint32(endOfText))
	file.tensor("token_embd", embeddings)
	file.tensor("output", output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		file.tensor(name, slices.Repeat([]float32{1}, width))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		file.tensor("blk.0."+name, make([]float32, width*width))
	}
	return file.bytes()
}

type ggufFile struct {
	values, tensors, data   bytes.Buffer
	valueCount, tensorCount uint64
}

func put(out *bytes.Buffer, fields ...any) {
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			put(out, uint64(len(field)), []byte(field))
		case []string:
			for _, text := range field {
				put(out, text)
			}
		default:
			if err := binary.Write(out, binary.LittleEndian, field); err != nil {
				panic(err)
			}
		}
	}
}

func (f *ggufFile) value(key string, fields ...any) {
	f.valueCount++
	put(&f.values, key)
	put(&f.values, fields...)
}

// tensor adds rows of 32-bit floats. A row's size is a multiple of the format's alignment.
func (f *ggufFile) tensor(name string, values []float32) {
	shape := []uint64{width}
	if rows := len(values) / width; rows > 1 {
		shape = append(shape, uint64(rows))
	}
	f.tensorCount++
	put(&f.tensors, name+".weight", uint32(len(shape)), shape, uint32(0), uint64(f.data.Len()))
	put(&f.data, values)
}

func (f *ggufFile) bytes() []byte {
	const version, alignment = uint32(3), 32
	var out bytes.Buffer
	put(&out, []byte("GGUF"), version, f.tensorCount, f.valueCount, f.values.Bytes(), f.tensors.Bytes())
	put(&out, make([]byte, -out.Len()&(alignment-1)), f.data.Bytes())
	return out.Bytes()
}
