package arch

import (
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// Layout says how a model's state differs from its file.
type Layout struct {
	transposed map[string]bool
	tiedHead   bool
}

// Export returns a model's tensors as transformers expects them, with adapters merged and nothing
// quantised. The dtype is the widest among the matrices. The model is unchanged.
func (l Layout) Export(model any) (tensors map[string]*tensor.Tensor, dtype tensor.DType, err error) {
	defer fault.Recover(&err)
	tensors = nn.State(model)
	for name, v := range statedict.Variables("Save", model) {
		switch {
		case strings.Contains(name, ".lora_") || name == languageHeadName && l.tiedHead:
			delete(tensors, name)
			continue
		case v.Layout().Rank() < 2:
			continue
		}
		weight := (*nn.Parameter)(v).Value()
		if adapter := v.Adapter(); adapter != nil { // a half would round much of the change away
			change := (*nn.Parameter)(adapter.B).Value().MatMul((*nn.Parameter)(adapter.A).Value())
			weight = weight.Cast(ops.ComputeType(weight.DType())).Add(change)
		}
		if l.transposed[name] {
			weight = weight.T()
		}
		if dtype != 0 && dtype != weight.DType() {
			dtype = ops.ComputeType(dtype)
		}
		tensors[name], dtype = weight, max(dtype, weight.DType())
	}
	return tensors, dtype, nil
}
