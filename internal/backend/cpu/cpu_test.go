package cpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func TestAFloatKernelDoesNotReadIntegersAsFloats(t *testing.T) {
	integers := kernel.Scratch(Backend.Host(), raw.Int64, 2, 3)
	vector := kernel.Scratch(Backend.Host(), raw.Float64, 3)
	defer func() {
		err, _ := recover().(error)
		assert.ErrorContains(t, err, "ChannelMoments: no backend has this kernel")
	}()
	Backend.Run(kernel.ChannelMoments{}, kernel.Args{In: kernel.In{integers}, Out: kernel.Out{vector, vector}})
}
