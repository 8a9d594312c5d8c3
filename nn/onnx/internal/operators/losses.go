package operators

import (
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var losses = table{
	"NegativeLogLikelihoodLoss": {"x target weight?=", func(n *Node) Func {
		loss := likelihoodLoss(n)
		return wide(one(func(in []T) T { return loss(in[0], in[1], in[2]) }))
	}},
	"SoftmaxCrossEntropyLoss": {"scores labels weights?= > 2", func(n *Node) Func {
		loss := likelihoodLoss(n)
		return wide(func(_ *nn.Pass, in []T) []T {
			logs := in[0].LogSoftmax(1)
			return []T{loss(logs, in[1], in[2]), logs}
		})
	}},
}

// likelihoodLoss returns a node's loss. The weights of the classes may be nil.
func likelihoodLoss(n *Node) func(logs, labels, weights T) T {
	reduction, ignored, ignores := n.choice("reduction", "mean", "sum", "none"), n.Int("ignore_index", 0), n.Attribute("ignore_index") != nil
	return func(logs, labels, weights T) T {
		requireShape("weight", weights, logs.Dim(1))
		requireShape("target", labels, append(logs.Shape()[:1], logs.Shape()[2:]...)...)
		skipped := spec(labels, tensor.Bool).Zeros()
		if ignores {
			skipped = labels.EqScalar(float64(ignored))
		}
		labels = labels.MaskedFill(skipped, 0)
		shares := filled(logs, 1, labels.Shape()...)
		if weights != nil {
			shares = weights.IndexSelect(0, labels.Reshape(labels.NumElements())).Reshape(labels.Shape()...)
		}
		each := logs.Gather(1, labels.Unsqueeze(1)).Squeeze(1).Neg().Mul(shares).MaskedFill(skipped, 0)
		switch reduction {
		case "none":
			return each
		case "sum":
			return each.Sum()
		}
		return each.Sum().Div(shares.MaskedFill(skipped, 0).Sum())
	}
}
