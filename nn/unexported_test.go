package nn_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/tensor"
)

// withPrivate has one exported layer beside an unexported field of any type.
type withPrivate[F any] struct {
	hidden F
	Out    *nn.Linear
}

func hiding[F any](field F) *withPrivate[F] { return &withPrivate[F]{field, nn.NewLinear(1, 1)} }

func TestAnUnexportedLayerGetsOneWarning(t *testing.T) {
	layer := func() *nn.Linear { return nn.NewLinear(1, 1) }
	models := map[string]func() any{
		"pointer":   func() any { return hiding(layer()) },
		"value":     func() any { return *hiding(*layer()) },
		"parameter": func() any { return hiding(layer().Weight) },
		"interface": func() any { return hiding[nn.Module](layer()) },
		"list":      func() any { return hiding(nn.Sequential{layer(), layer()}) },
		"map":       func() any { return hiding(map[string]*nn.Linear{"a": layer()}) },
		"deeper":    func() any { return []any{hiding(struct{ inner *nn.Linear }{layer()})} },
	}
	uses := map[string]func(model any){
		"Parameters": func(model any) { nn.Parameters(model) },
		"State":      func(model any) { nn.State(model) },
		"To":         func(model any) { require.NoError(t, nn.To(model, tensor.Spec{DType: tensor.Float64})) },
		"Save":       func(model any) { require.NoError(t, checkpoint.Save(filepath.Join(t.TempDir(), "m"), model)) },
	}
	for kind, build := range models {
		for name, use := range uses {
			model := build()
			warnings := testenv.Warnings(t, func() {
				use(model)
				use(model)
				nn.Parameters(model)
			})
			require.Len(t, warnings, 1, "%s of %s", name, kind)
			assert.Contains(t, warnings[0], ".hidden")
		}
	}
}

func TestLegalUnexportedFieldsGetNoWarning(t *testing.T) {
	type tagged struct {
		hidden *nn.Linear `nn:"-"`
	}
	type owner struct {
		Part  *withPrivate[*owner]
		Other *nn.Linear
	}
	frozen, alias, whole := hiding(nn.NewBatchNorm(2)), hiding[*nn.Linear](nil), &owner{Other: nn.NewLinear(1, 1)}
	nn.Freeze(frozen.hidden)
	alias.hidden, whole.Part = alias.Out, hiding(whole)
	for name, model := range map[string]any{
		"tagged": tagged{nn.NewLinear(1, 1)}, "tagged deeper": hiding(tagged{nn.NewLinear(1, 1)}), "frozen": frozen, "alias": alias,
		"nil": hiding[nn.Module](nil), "tensor": hiding(tensor.Ones(2)), "buffer": hiding(nn.NewBuffer(tensor.Ones(2))),
		"whole": whole, "part that knows its owner": whole.Part,
	} {
		assert.Empty(t, testenv.Warnings(t, func() { nn.Parameters(model) }), name)
	}
}
