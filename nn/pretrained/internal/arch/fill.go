package arch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/format/mapped"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

const languageHeadName = "lm_head.weight"

// derived are the endings of buffers that older files hold, though they follow from the config.
var derived = []string{".position_ids", ".token_type_ids", ".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias", ".mask_token"}

// fill gives a model its tensors, once all of them have been found to fit.
func (b *Builder) fill(model any) (err error) {
	defer fault.Recover(&err)
	variables := statedict.Variables("Load", model)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), func(name string) bool { return b.slots[variables[name]].also == name })
	sources, err := b.match(names, variables)
	if err != nil {
		return err
	}
	b.Layout = Layout{transposed: map[string]bool{}, tiedHead: len(names) < len(variables)}
	dtype := b.Spec.DType
	for _, name := range names {
		if v, source := variables[name], sources[name]; source != nil {
			if err := b.give(v, source); err != nil {
				return err
			}
			b.Layout.transposed[name] = b.slots[v].transposed
			if source.Rank() > 1 {
				dtype = cmp.Or(dtype, source.DType())
			}
		}
	}
	for _, name := range names {
		if sources[name] == nil {
			b.draw(variables[name], dtype)
		}
	}
	return nil
}

func (b *Builder) key(name string) string { return strings.TrimPrefix(name, b.base+".") }

// match finds the tensor for each name. A slot that needs none from the file gets none.
func (b *Builder) match(names []string, variables map[string]*train.Variable) (map[string]*tensor.Tensor, error) {
	unused := map[string]string{} // from key to the name in the file
	for _, name := range slices.Sorted(maps.Keys(b.Tensors)) {
		key := b.key(b.rename.Replace(name))
		if other, taken := unused[key]; taken {
			return nil, fmt.Errorf("the weights have both %q and %q", other, name)
		}
		unused[key] = name
	}
	sources, parts := map[string]*tensor.Tensor{}, map[string]bool{}
	for _, name := range names {
		s, key := b.slots[variables[name]], b.key(name)
		stored := cmp.Or(unused[key], unused[s.also])
		delete(unused, key)
		part, _, _ := strings.Cut(key, ".")
		parts[part] = true
		switch source := b.Tensors[stored]; {
		case b.NewHead && (s.replaced || s.head && stored == ""), s.optional && stored == "":
		case stored == "" && s.head:
			return nil, fmt.Errorf("the weights lack %q, so they are not those of a classifier; to train one, give the option NewHead", name)
		case stored == "":
			return nil, fmt.Errorf("the weights lack %q, which config.json asks for", name)
		case !slices.Equal(source.Shape(), s.shape):
			return nil, fmt.Errorf("%q is %v in the weights, but config.json makes it %v%s", stored, source.Shape(), s.shape, b.blame(s.shape, source.Shape()))
		case !source.DType().IsFloat() && !s.optional:
			return nil, fmt.Errorf("%q is %s in the weights, not a float", stored, source.DType())
		default:
			sources[name] = source
		}
	}
	// The head of another task does no harm, but a layer or a bias that the config leaves out would.
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		part, _, _ := strings.Cut(key, ".")
		harmless := key == languageHeadName || b.NewHead && part == "classifier" ||
			slices.ContainsFunc(derived, func(ending string) bool { return strings.HasSuffix(key, ending) })
		if parts[part] && !harmless {
			return nil, fmt.Errorf("the weights have %q, for which config.json leaves no place", unused[key])
		}
	}
	return sources, nil
}

// hasOwnHead reports whether the file holds a head that differs from the table to which the config ties it.
// transformers then keeps the two apart.
func (b *Builder) hasOwnHead(table string) bool {
	head, tokens := b.Tensors[languageHeadName], cmp.Or(b.Tensors[table], b.Tensors[b.base+"."+table])
	if head == nil || tokens == nil {
		return false
	}
	defer evict(head)
	return head.DType() != tokens.DType() || !slices.Equal(head.Shape(), tokens.Shape()) || !head.Equal(tokens)
}

// give makes a tensor of the file a variable's value: itself, if it needs no converting.
func (b *Builder) give(v *train.Variable, source *tensor.Tensor) error {
	s, spec, value := b.slots[v], b.Spec, source
	if spec.DType = v.DTypeIn(cmp.Or(spec.DType, source.DType())); s.optional {
		spec.DType = tensor.Int64
	}
	if s.transposed {
		value = value.T()
	}
	stored := rawOf(value.To(spec))
	if !stored.Contiguous() {
		stored = train.Copy("Load", engine.Wrap(stored), stored.DType(), stored.Place())
	}
	train.ReplaceAll(map[*train.Variable]*raw.Tensor{v: stored}, true)
	quantised := b.Bits != 0 && s.layer != nil
	if quantised {
		if err := nn.Quantize(s.layer, b.Bits); err != nil {
			return err
		}
	}
	if quantised || stored.Storage() != rawOf(source).Storage() {
		evict(source)
	}
	return nil
}

// draw starts what the file lacks as transformers does. It is to be trained, so it is no half.
func (b *Builder) draw(v *train.Variable, dtype tensor.DType) {
	s, spec := b.slots[v], b.Spec
	if spec.DType = ops.ComputeType(dtype); s.optional {
		spec.DType = tensor.Int64
	}
	value := spec.Zeros(s.shape...)
	if len(s.shape) > 1 {
		value = spec.Randn(s.shape...).MulScalar(0.02)
	}
	train.ReplaceAll(map[*train.Variable]*raw.Tensor{v: rawOf(value)}, true)
}

func rawOf(t *tensor.Tensor) *raw.Tensor { return (*engine.Value)(t).Raw() }

// evict frees the memory of a tensor of the file that the model does not use as it is.
func evict(t *tensor.Tensor) { mapped.Evict(rawOf(t).Storage().Host) }
