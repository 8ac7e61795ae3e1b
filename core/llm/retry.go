package llm

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// ErrUnfinished is a stream that ended without the server saying that the reply was whole.
var ErrUnfinished = errors.New("the reply broke off before its end")

// DialFailure is why no connection could be made, or nil if err is of another kind.
func DialFailure(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return failure.Err
	}
	return nil
}

// TransientError marks a failure that sending the same request again may get past.
type TransientError struct {
	Err error
	// After is how long the server asked to be left alone, if it did.
	After time.Duration
}

func (e TransientError) Error() string { return e.Err.Error() }
func (e TransientError) Unwrap() error { return e.Err }

// ErrorBody reads the start of an answer with an error status, and closes it.
func ErrorBody(response *http.Response) []byte {
	const enough = 64 << 10
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, enough)) // the status stands without it
	return body
}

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
