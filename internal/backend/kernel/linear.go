package kernel

// Masks says, for each of the two factors of a product, whether its zeros hide an infinity or a NaN in
// the other, as in Chain. A result that such a number still reaches is not finite, and may be NaN.
// A product with masks has no bias and no ReLU.
type Masks [2]bool

// MatMul sets Out[0] [..., m, n] to In[0] [..., m, k] times In[1] [..., k, n], plus the optional
// bias In[2] [n], then optionally applies ReLU. The leading axes are equal in all three, often
// through stride 0, and k may be 0. Its operands, the output too, may be any mix of float32 and half
// floats. They are summed in float32.
type MatMul struct {
	ReLU  bool
	Masks Masks
}

// Geometry says how a convolution's kernel moves over height and width. Padding is with zeros, on
// both sides.
type Geometry struct {
	Stride, Padding, Dilation [2]int
	Groups                    int
}

// Images are logically [batch, channels, height, width] and weights [out, in/groups, height, width],
// all floats. Operations allocate images with channels last and weights row-major, so those are the
// layouts to be fast on, along with row-major input images. No operand is empty.

// Conv sets Out[0] to the cross-correlation of the image In[0] with the weights In[1], plus the
// optional bias In[2], then optionally applies ReLU.
type Conv struct {
	Geometry
	ReLU  bool
	Masks Masks
}

// ConvInputGrad sets the image Out[0] to Conv's gradient in its input, for the cotangent In[0] and
// the weights In[1]. It is also the transposed convolution.
type ConvInputGrad struct {
	Geometry
	Masks Masks
}

// ConvWeightGrad sets Out[0] to Conv's gradient in its weights, for the image In[0] and the
// cotangent In[1].
type ConvWeightGrad struct {
	Geometry
	Masks Masks
}

// Window says how a pooling window moves. The last one may overhang the padded image, as in
// PyTorch's ceil mode: the output's shape tells.
type Window struct{ Size, Stride, Padding, Dilation [2]int }

// MaxPool sets Out[0] to the maximum of each window of the image In[0], and the optional Int32 image
// Out[1] to where it lies, as row·width + column. The first maximum wins, or the first NaN.
// Every window holds part of the image.
type MaxPool struct{ Window }

// MaxPoolGrad sets the image Out[0] to the sum of the cotangents In[0] at the places In[1] that
// MaxPool found, and to zero elsewhere.
type MaxPoolGrad struct{ Window }

// AvgPool sets Out[0] to the mean of each window of the image In[0]. Dilation is 1. With
// CountPadding, padding counts towards the divisor; an overhang never does.
type AvgPool struct {
	Window
	CountPadding bool
}

// AvgPoolGrad sets the image Out[0] to AvgPool's gradient for the cotangent In[0].
type AvgPoolGrad AvgPool

// Name implements Spec.
func (MatMul) Name() string { return "MatMul" }

// Name implements Spec.
func (Conv) Name() string { return "Conv" }

// Name implements Spec.
func (ConvInputGrad) Name() string { return "ConvInputGrad" }

// Name implements Spec.
func (ConvWeightGrad) Name() string { return "ConvWeightGrad" }

// Name implements Spec.
func (MaxPool) Name() string { return "MaxPool" }

// Name implements Spec.
func (MaxPoolGrad) Name() string { return "MaxPoolGrad" }

// Name implements Spec.
func (AvgPool) Name() string { return "AvgPool" }

// Name implements Spec.
func (AvgPoolGrad) Name() string { return "AvgPoolGrad" }
