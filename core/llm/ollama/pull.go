package ollama

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"muster/core/llm"
)

// Progress is how far getting a model has come. Done and Total are bytes, and 0 until they are known.
type Progress struct {
	Status      string
	Done, Total int64
}

// Pull downloads a model. The server keeps what has arrived, so the next call goes on from there.
func (p *Provider) Pull(ctx context.Context, name string, onProgress func(Progress)) error {
	if !model.ParseName(name).IsValid() {
		return fmt.Errorf("%q is not a model's name. Write one such as qwen3.5:9b, from ollama.com/library", name)
	}
	request := &api.PullRequest{Model: name, Insecure: strings.HasPrefix(name, "http://")}
	var sum Progress
	layers := map[string]api.ProgressResponse{}
	pull := func() error {
		return untilSuccess(func(take func(api.ProgressResponse) error) error { return p.client.Pull(ctx, request, take) }, func(step api.ProgressResponse) {
			if sum.Status = stage(step.Status); step.Digest != "" {
				earlier := layers[step.Digest]
				layers[step.Digest], sum.Done, sum.Total = step, sum.Done+step.Completed-earlier.Completed, sum.Total+step.Total-earlier.Total
			} else if sum.Status == "Verifying" { // a layer's last bytes are not always reported
				sum.Done = sum.Total
			}
			onProgress(sum)
		})
	}
	err := p.reach(ctx, pull)
	// Right after a cancelled download, the server may join the new one to it and cancel that too.
	for tries := 0; tries < 10 && ctx.Err() == nil && err != nil && strings.HasSuffix(err.Error(), context.Canceled.Error()); tries++ {
		time.Sleep(100 * time.Millisecond)
		err = pull()
	}
	return p.explainInstall(ctx, err, name)
}

// stage puts the server's status in a user's words.
func stage(status string) string {
	switch {
	case status == "pulling manifest":
		return "Looking it up"
	case strings.HasPrefix(status, "pulling"):
		return "Downloading"
	case strings.HasPrefix(status, "verifying"):
		return "Verifying"
	}
	return "Installing"
}

var errNoSuccess = errors.New("it broke off before the end")

// untilSuccess follows a call's progress. The client takes a stream that just stops for a whole one.
func untilSuccess(call func(take func(api.ProgressResponse) error) error, onStep func(api.ProgressResponse)) error {
	succeeded := false
	err := call(func(step api.ProgressResponse) error {
		succeeded = step.Status == "success"
		onStep(step)
		return nil
	})
	if err == nil && !succeeded {
		return errNoSuccess
	}
	return err
}

var (
	diskFull     = regexp.MustCompile(`(?i)no space left|not enough space|disk quota`)
	unknownModel = regexp.MustCompile(`(?i)pull model manifest: (file does not exist|40[0-4])`)
	noNetwork    = regexp.MustCompile(`(?i)dial tcp|no such host|unreachable|timeout|deadline exceeded|connection reset|max retries exceeded|tls:`)
)

// explainInstall is explain for a pull or an import, whose causes the server only passes on as text.
func (p *Provider) explainInstall(ctx context.Context, err error, name string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	explained := p.explain(err, name)
	switch text := err.Error(); {
	case unreachable(err) || errors.As(err, new(launchError)):
		return explained
	case diskFull.MatchString(text):
		return fmt.Errorf("the disk that holds Ollama's models is full. Free some space for %s, then try again", name)
	case unknownModel.MatchString(text):
		return fmt.Errorf("there is no model %q to download. Check its name and tag at ollama.com/library", name)
	case strings.Contains(text, "newer version of Ollama"):
		return fmt.Errorf("%s needs a newer Ollama. Get it from https://ollama.com/download", name)
	case noNetwork.MatchString(text):
		return fmt.Errorf("Ollama cannot reach the network to get %s (%w). Check the connection, then try again", name, err)
	case errors.As(explained, new(llm.TransientError)):
		return fmt.Errorf("Ollama could not install %s: %w", name, err)
	}
	return explained
}

// Forget drops what is known of a model whose weights have changed.
func (p *Provider) Forget(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for known := range p.described {
		if model.ParseName(known).EqualFold(model.ParseName(name)) {
			delete(p.described, known)
			p.confirmed.Delete(known)
		}
	}
}
