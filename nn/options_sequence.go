package nn

// sequenceSettings holds the options of the layers that work on sequences.
type sequenceSettings struct {
	paddingIndex         *int
	sparseGradient       bool
	bagFold              bagFold
	leadingDims          []int
	extraLayers          int
	bidirectional        bool
	dropoutRate          float64
	activation           Module
	normFirst, causal    bool
	keyWidth, valueWidth int
}

// PaddingIndex names the row of an Embedding that stands for padding: it starts as zeros and gets no
// gradient. A negative index counts from the end.
func PaddingIndex(i int) Option {
	return Option{"PaddingIndex", func(s *settings) { s.paddingIndex = &i }}
}

// SparseGradient makes optimizers touch only the rows of an Embedding or an EmbeddingBag that have a
// gradient, so that a step costs what its batch costs, however large the table. The other rows get no
// momentum or weight decay, and keep their optimizer state. Plain SGD and Adagrad need no such option.
func SparseGradient() Option {
	return Option{"SparseGradient", func(s *settings) { s.sparseGradient = true }}
}

// LeadingDims makes a LayerNorm or RMSNorm span dims of these sizes as well, ahead of the features:
// NewLayerNorm(w, LeadingDims(c, h)) has PyTorch's normalized_shape (c, h, w).
func LeadingDims(sizes ...int) Option {
	return Option{"LeadingDims", func(s *settings) { s.leadingDims = sizes }}
}

// Layers stacks n recurrent layers, each of which reads the states of the one below.
func Layers(n int) Option {
	return Option{"Layers", func(s *settings) {
		s.requirePositive("Layers", n)
		s.extraLayers = n - 1
	}}
}

// Bidirectional makes each recurrent layer also run from the last step to the first, with weights of
// its own. The output then has twice the features, those of the forward run first.
func Bidirectional() Option {
	return Option{"Bidirectional", func(s *settings) { s.bidirectional = true }}
}

// DropoutRate turns dropout on during training, where PyTorch's layer of the same name has it:
// between stacked recurrent layers, on attention weights, and throughout a transformer layer.
func DropoutRate(rate float64) Option {
	return Option{"DropoutRate", func(s *settings) {
		if s.dropoutRate = rate; !(rate >= 0 && rate <= 1) {
			panic(refuse(s.op, nil, "DropoutRate must be in [0, 1], not %v", rate))
		}
	}}
}

// Activation replaces the ReLU of a transformer layer by any module, or the Tanh of an RNN by ReLU.
func Activation(m Module) Option {
	return Option{"Activation", func(s *settings) {
		if s.activation = m; m == nil {
			panic(refuse(s.op, nil, "the Activation is nil"))
		}
	}}
}

// NormFirst makes a transformer layer normalise the input of each block, not the residual sum after it.
func NormFirst() Option { return Option{"NormFirst", func(s *settings) { s.normFirst = true }} }

// Causal keeps a layer's self-attention from ever seeing a later position, as if each Mask said so.
func Causal() Option { return Option{"Causal", func(s *settings) { s.causal = true }} }

// KeyValueWidths gives the keys and values of a MultiHeadAttention other widths than the queries'.
func KeyValueWidths(key, value int) Option {
	return Option{"KeyValueWidths", func(s *settings) {
		s.requirePositive("each of KeyValueWidths", min(key, value))
		s.keyWidth, s.valueWidth = key, value
	}}
}
