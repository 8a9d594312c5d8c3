package parallel

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoansOutliveCollections(t *testing.T) {
	var local Local[int]
	loan := local.Borrow()
	loan.Value = 7
	loan.Return()
	runtime.GC()
	runtime.GC()
	assert.Equal(t, 7, local.Borrow().Value)
	assert.Zero(t, local.Borrow().Value, "the first is still on loan")
}

func TestALoanHasOneHolder(t *testing.T) {
	var local Local[int]
	var holders sync.WaitGroup
	for holder := range 8 {
		holders.Go(func() {
			for range 500 {
				loan := local.Borrow()
				loan.Value = holder
				runtime.Gosched()
				assert.Equal(t, holder, loan.Value)
				loan.Return()
			}
		})
	}
	holders.Wait()
	assert.LessOrEqual(t, len(local.all), 16)
}
