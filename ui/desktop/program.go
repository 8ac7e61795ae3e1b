package desktop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"muster/core/proc"
)

const maxOutputBytes = 32 << 20

// run returns what a program prints. Its environment is the user's, plus env.
func run(ctx context.Context, env []string, program string, arguments ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	command := proc.Command(ctx, program, arguments...)
	var complaint bytes.Buffer
	command.Env, command.Stderr, command.WaitDelay = append(proc.Environ(), env...), &complaint, time.Second
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	output, err := io.ReadAll(io.LimitReader(pipe, maxOutputBytes+1))
	if len(output) > maxOutputBytes {
		cancel(fmt.Errorf("it is larger than %d MiB", maxOutputBytes>>20))
	}
	switch err = errors.Join(err, command.Wait()); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("%w: %s failed (%w) %s", ErrUnavailable, program, err, strings.TrimSpace(complaint.String()))
	}
	return output, nil
}
