package ollama

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ollama/ollama/api"
)

// Import installs a GGUF file under a name made from the file's. Where another model has that
// name, the start of the file's hash is added.
func (p *Provider) Import(ctx context.Context, path string, onProgress func(Progress)) (string, error) {
	file, err := openGGUF(ctx, path, onProgress)
	if err != nil {
		return "", err
	}
	defer file.Close()
	name, err := p.install(ctx, file)
	if err != nil {
		return "", p.explainInstall(ctx, err, filepath.Base(path))
	}
	p.Forget(name)
	if _, err := p.Describe(ctx, name); err != nil {
		return "", err
	}
	return name, nil
}

func (p *Provider) install(ctx context.Context, file weights) (name string, err error) {
	if err := p.reach(ctx, func() error { return p.client.Heartbeat(ctx) }); err != nil { // before the long read
		return "", err
	}
	hash := sha256.New()
	if err := file.copyTo(hash, "Reading"); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	name, installed, err := p.freeName(ctx, nameFor(file.Name()), sum)
	if err != nil || installed {
		return name, err
	}
	if err := p.upload(ctx, file, "sha256:"+sum); err != nil {
		return "", err
	}
	request := &api.CreateRequest{Model: name, Files: map[string]string{"model.gguf": "sha256:" + sum}}
	return name, untilSuccess(func(take func(api.ProgressResponse) error) error { return p.client.Create(ctx, request, take) }, func(api.ProgressResponse) {
		file.onProgress(Progress{Status: "Installing", Done: file.size, Total: file.size})
	})
}

var notInNames = regexp.MustCompile(`[^a-z0-9_.]+`)

func nameFor(path string) string {
	name := notInNames.ReplaceAllString(strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gguf"), "-")
	name = cmp.Or(strings.Trim(fmt.Sprintf("%.60s", name), "-."), "imported")
	if strings.HasSuffix(name, "cloud") { // it would be taken for one that runs elsewhere
		name += "-file"
	}
	return name
}

// freeName finds a name that no model has, or that these very weights are installed under.
func (p *Provider) freeName(ctx context.Context, plain, sum string) (name string, installed bool, _ error) {
	for _, name := range []string{plain, plain + "-" + sum[:8]} {
		shown, err := p.client.Show(ctx, &api.ShowRequest{Model: name})
		if status, _ := errors.AsType[api.StatusError](err); status.StatusCode == http.StatusNotFound {
			return name, false, nil
		}
		if err != nil || strings.Contains(shown.Modelfile, sum) {
			return name, true, err
		}
	}
	return "", false, fmt.Errorf("other models are named %s and %[1]s-%.8s. Rename the file", plain, sum)
}

// upload goes through a pipe, so that progress is reported from the caller's goroutine.
func (p *Provider) upload(ctx context.Context, file weights, digest string) error {
	if has, err := p.client.HeadBlob(ctx, digest); has || err != nil {
		return err
	}
	from, to := io.Pipe()
	answered := make(chan error)
	go func() {
		err := p.client.CreateBlob(ctx, digest, from)
		_ = from.Close() // it cannot fail
		answered <- err
	}()
	_ = to.CloseWithError(file.copyTo(to, "Copying")) // the request fails with that error
	return <-answered
}

// weights is an open GGUF file.
type weights struct {
	*os.File
	size       int64
	ctx        context.Context
	onProgress func(Progress)
}

var shard = regexp.MustCompile(`(?i)-\d{5}-of-0*([2-9]|[1-9]\d+)\.gguf$`)

func openGGUF(ctx context.Context, path string, onProgress func(Progress)) (weights, error) {
	notGGUF := fmt.Errorf("%s is not a GGUF file. Pick a model's .gguf file", filepath.Base(path))
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return weights{}, err
	case !info.Mode().IsRegular():
		return weights{}, notGGUF
	case shard.MatchString(path):
		return weights{}, fmt.Errorf("%s is only one part of a model. Join the parts with `llama-gguf-split --merge` first", info.Name())
	}
	file, err := os.Open(path)
	if err != nil {
		return weights{}, err
	}
	var magic [4]byte
	if _, err := io.ReadFull(file, magic[:]); err != nil || string(magic[:]) != "GGUF" {
		file.Close()
		return weights{}, notGGUF
	}
	return weights{File: file, size: info.Size(), ctx: ctx, onProgress: onProgress}, nil
}

func (w weights) copyTo(out io.Writer, status string) error {
	const step = 32 << 20
	for done := int64(0); done < w.size && w.ctx.Err() == nil; {
		w.onProgress(Progress{Status: status, Done: done, Total: w.size})
		length := min(step, w.size-done)
		if _, err := io.CopyN(out, io.NewSectionReader(w.File, done, length), length); err != nil {
			return err
		}
		done += length
	}
	return w.ctx.Err()
}
