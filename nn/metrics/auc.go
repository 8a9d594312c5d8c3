package metrics

import (
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// AUC returns the area under the ROC curve: the chance that a positive sample scores above a negative
// one, where a tie counts half. It needs all the samples at once, and is NaN if they are of one class.
//
// With one score for each label, the labels are 0 and 1. With a dim of classes, it is the mean over the
// classes that occur of each one's area against the rest. Those scores are compared between samples,
// so they must be probabilities or their logarithms, and not logits.
func AUC(scores, labels *tensor.Tensor) float64 {
	const op = "AUC"
	if truths := labelsOf(op, scores, labels); slices.Equal(scores.Shape(), labels.Shape()) {
		if len(truths) > 0 && slices.Max(truths) > 1 {
			panic(refuse(op, scores, labels, "with one score each, the labels are 0 and 1, not %d", slices.Max(truths)))
		}
		refuseNaN(op, scores, labels, scores.IsNaN())
		return areaOf(tensor.Values[float64](scores), truths, 1)
	}
	truths := checkScores(op, scores, labels)
	checkProbabilities(op, scores.Detach().Cast(tensor.Float64), labels)
	var sum, count float64
	for class := range scores.Dim(1) {
		if slices.Contains(truths, class) {
			sum += areaOf(tensor.Values[float64](scores.Select(1, class)), truths, class)
			count++
		}
	}
	return sum / count
}

func checkProbabilities(op string, scores, labels *tensor.Tensor) {
	const slack = 0.02 // for the rounding of BFloat16
	ignored := labels.Cast(tensor.Int64).EqScalar(ignoredLabel)
	for _, probabilities := range []*tensor.Tensor{scores, scores.Exp()} {
		if probabilities.Sum(1).SubScalar(1).Abs().LeScalar(slack).Or(ignored).All().Item() != 0 {
			return
		}
	}
	panic(refuse(op, scores, labels, "a sample's scores do not add up to 1; apply Softmax(1) or LogSoftmax(1) to logits"))
}

func areaOf(scores []float64, truths []int, positive int) float64 {
	var positives, negatives []float64
	for i, label := range truths {
		if label == positive {
			positives = append(positives, scores[i])
		} else if label != ignoredLabel {
			negatives = append(negatives, scores[i])
		}
	}
	slices.Sort(positives)
	slices.Sort(negatives)
	var wins float64
	below, notAbove := 0, 0
	for _, score := range positives {
		for below < len(negatives) && negatives[below] < score {
			below++
		}
		for notAbove < len(negatives) && negatives[notAbove] <= score {
			notAbove++
		}
		wins += (float64(below) + float64(notAbove)) / 2
	}
	return wins / (float64(len(positives)) * float64(len(negatives)))
}
