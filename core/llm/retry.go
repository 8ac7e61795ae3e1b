package llm

import (
	"net/http"
	"strconv"
	"time"
)

// TransientError marks a failure that sending the same request again may get past.
type TransientError struct {
	Err error
	// After is how long the server asked to be left alone, if it did.
	After time.Duration
}

func (e TransientError) Error() string { return e.Err.Error() }
func (e TransientError) Unwrap() error { return e.Err }

// RetryAfter reads the header of that name, in seconds or as a date.
func RetryAfter(header http.Header) time.Duration {
	const farOff = 1e6 // seconds; more would overflow
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, farOff) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
