//go:build !linux

package files

import (
	"errors"
	"os"
)

func createUnnamed(*os.Root, string) (*os.File, func() error, error) {
	return nil, nil, errors.ErrUnsupported
}
