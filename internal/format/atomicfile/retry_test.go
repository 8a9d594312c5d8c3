package atomicfile

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRetriesOnlyWhileTheFileIsInUse(t *testing.T) {
	inUse := func(err error) bool { return errors.Is(err, fs.ErrPermission) }
	outcomes := func(errs ...error) func() error {
		return func() (err error) {
			err, errs = errs[0], errs[1:]
			return err
		}
	}
	assert.NoError(t, retryWhileInUse(outcomes(fs.ErrPermission, fs.ErrPermission, nil), inUse, time.Hour))
	assert.ErrorIs(t, retryWhileInUse(outcomes(fs.ErrNotExist, nil), inUse, time.Hour), fs.ErrNotExist)
	assert.ErrorContains(t, retryWhileInUse(outcomes(fs.ErrPermission, nil), inUse, -time.Second), "open in another program")
}
