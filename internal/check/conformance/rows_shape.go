package conformance

import (
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

func init() {
	for torch, f := range map[string]func(T) T{
		"x.reshape(-1, 2)":                    func(x T) T { return x.Reshape(-1, 2) },
		"x.flatten()":                         func(x T) T { return x.Flatten(0, -1) },
		"x.unsqueeze(1).expand(2, -1, 2, -1)": func(x T) T { return x.Unsqueeze(1).Expand(2, -1, 2, -1) },
		"x.reshape(2, 1, 6).permute(2, 0, 1)": func(x T) T { return x.Reshape(2, 1, 6).Permute(2, 0, 1) },
		"x.mT":                                T.T,
		"x.select(1, -2)":                     func(x T) T { return x.Select(1, -2) },
		"x.narrow(0, 1, 1).squeeze(0)":        func(x T) T { return x.Narrow(0, 1, 1).Squeeze(0) },
		"x[:, 1::2]":                          func(x T) T { return x.Slice(1, 1, math.MaxInt, 2) },
		"x[5:1]":                              func(x T) T { return x.Slice(0, 5, 1, 1) },
		"x[:, [3, 1]]":                        func(x T) T { return x.Slice(1, -1, 0, -2) },
		"x.flip(0, 1)":                        func(x T) T { return x.Flip() },
		"x.roll(-5, 1)":                       func(x T) T { return x.Roll(-5, 1) },
		"x[:1].repeat(2, 1, 2)":               func(x T) T { return x.Narrow(0, 0, 1).Repeat(2, 1, 2) },
		"x.repeat_interleave(2, 0)":           func(x T) T { return x.RepeatInterleave(2, 0) },
		"x.split(3, 1)[1]":                    func(x T) T { return x.Split(1, 3)[1] },
		"x.unbind(0)[0] * x.unbind(0)[2]":     func(x T) T { rows := x.Unbind(0); return rows[0].Mul(rows[2]) },
		"F.pad(x, (0, 0, 1, 2))":              func(x T) T { return x.Pad(0, 1, 2, tensor.PadZeros) },
		"F.pad(x, (1, 0), value=1)":           func(x T) T { return x.PadValue(1, 1, 0, 1) },
		"F.pad(x, (2, 1), mode='reflect')":    func(x T) T { return x.Pad(1, 2, 1, tensor.PadReflect) },
		"F.pad(x, (1, 2), mode='replicate')":  func(x T) T { return x.Pad(1, 1, 2, tensor.PadReplicate) },
		"F.pad(x, (2, 1), mode='circular')":   func(x T) T { return x.Pad(1, 2, 1, tensor.PadCircular) },
		"x.diagonal(2)":                       func(x T) T { return x.Diagonal(2) },
		"x.diagonal(-1).diag()":               func(x T) T { return x.Diagonal(-1).Diag() },
		"x[:2, :2].diag_embed()":              func(x T) T { return x.Narrow(0, 0, 2).Narrow(1, 0, 2).DiagEmbed() },
		"x.trace()":                           T.Trace,
		"x.tril(-1)":                          func(x T) T { return x.Tril(-1) },
		"x.triu(1)":                           func(x T) T { return x.Triu(1) },
		"x.sort(0).values":                    func(x T) T { values, _ := x.Sort(0); return values },
		"x.sort(1, descending=True).indices":  func(x T) T { _, indices := x.SortDescending(1); return indices },
		"x.topk(2, 1).values":                 func(x T) T { values, _ := x.TopK(2, 1); return values },
		"x.topk(2, 1).indices":                func(x T) T { _, indices := x.TopK(2, 1); return indices },
		"x.masked_select(x > 0)":              func(x T) T { return x.MaskedSelect(x.GtScalar(0)) },
		"(x > 0).nonzero()":                   func(x T) T { return x.GtScalar(0).Nonzero() },
	} {
		Of(torch, torch, f, Reals(3, 4))
	}
	Add("concat", "torch.cat([x, y, z], 1)", func(x ...T) T { return tensor.Concat(1, x...) }, Reals(2, 1), Reals(2, 0), Reals(2, 2))
	Add("stack", "torch.stack([x, y], -1)", func(x ...T) T { return tensor.Stack(-1, x...) }, Reals(2), Reals(2))
	Add("index_select", "x.index_select(0, y)", func(x ...T) T { return x[0].IndexSelect(0, x[1]) }, Reals(3, 2), Indices(3, 5))
	Add("gather", "x.gather(1, y)", func(x ...T) T { return x[0].Gather(1, x[1]) }, Reals(3, 3), Indices(3, 2, 4))
	Add("scatter_add", "x.scatter_add(0, y, z)", func(x ...T) T { return x[0].ScatterAdd(0, x[1], x[2]) }, Reals(2, 3), Indices(2, 3, 2), Reals(3, 2))
	Add("scatter", "x.scatter(1, y, z)", func(x ...T) T { return x[0].Scatter(1, x[1], x[2]) }, Reals(3, 3), Indices(3, 2, 1), Reals(2, 1))
	// PyTorch also gives a gradient to the elements that were overwritten.
	Add("scatter/repeats", "", func(x ...T) T { return x[0].Scatter(0, x[1], x[2]) }, Reals(3), Indices(2, 4), Reals(4))
	Of("one_hot", "F.one_hot(x, 4)", func(x T) T { return x.OneHot(4) }, Indices(4, 2, 2))
}
