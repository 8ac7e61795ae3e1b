package hosted

import (
	"cmp"
	"context"
	"time"

	"muster/core/llm"
)

// maxWindow keeps requests affordable, and below where some models' higher prices begin.
const maxWindow = 200_000

// Complete fills in what the server left unsaid of a model.
func (s *Server) Complete(reported llm.Model) llm.Model {
	listed := s.Listed(reported.Name)
	window := min(cmp.Or(reported.Window, listed.Window, s.Fallback), cmp.Or(listed.Window, maxWindow), maxWindow)
	return llm.Model{
		Name: reported.Name, Window: cmp.Or(s.Window, window), MaxOutput: cmp.Or(reported.MaxOutput, listed.MaxOutput),
		Sees: s.Sees || reported.Sees || listed.Sees, Tools: true, Thinks: true,
	}
}

// Description is what a server says of a model.
type Description struct {
	llm.Model
	// Dialect holds the words for those of its abilities that shape a request.
	Dialect string
}

// inquiry is the outcome of asking. One that failed holds for its pause only.
type inquiry struct {
	Description
	asked time.Time
	pause time.Duration
}

// Inquire describes a model, and keeps the answer. Many servers serve models that they cannot
// describe, so only one that is not there at all is an error; the others are asked again, ever
// less often.
func (s *Server) Inquire(ctx context.Context, name string, ask func(context.Context) (Description, error)) (Description, error) {
	const patience, firstPause = 10 * time.Second, 15 * time.Second
	s.mu.Lock()
	last, known := s.described[name]
	s.mu.Unlock()
	if known && (last.pause == 0 || time.Since(last.asked) < last.pause) {
		return last.Description, nil
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	described, err := ask(bounded)
	if llm.DialFailure(err) != nil || ctx.Err() != nil {
		return Description{}, s.Explain(ctx, err, "")
	}
	described.Name = name // and not what an alias stands for
	described.Model = s.Complete(described.Model)
	next := inquiry{Description: described, asked: time.Now()}
	if err != nil {
		next.pause = max(2*last.pause, firstPause)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.described[name] = next
	return described, nil
}
