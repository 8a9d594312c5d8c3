package kernel

// Fold is a way to combine many numbers into one.
type Fold uint8

// The folds. Max and Min propagate NaN, and never meet an empty axis.
const (
	Sum Fold = iota
	Mean
	Prod
	Max
	Min
)

// Reduce folds In[0] along each axis on which Out[0], of the same rank, has size 1.
// In[0] may be empty. Float sums keep their accuracy however long the axes are.
type Reduce struct{ Fold Fold }

// ArgReduce sets the Int64 Out[0], which has size 1 on Dim, to the position of the first Max or Min
// along Dim of In[0]. A NaN wins.
type ArgReduce struct {
	Fold Fold
	Dim  int
}

// Scan sets Out[0] to the running Sum or Prod along Dim of In[0], from the far end with Reverse.
type Scan struct {
	Fold    Fold
	Dim     int
	Reverse bool
}

// Softmax sets Out[0] to the softmax along Dim of In[0], or with Log to its logarithm. A lane that
// is -Inf throughout gives 0 (with Log, -Inf). A lane with NaN or +Inf gives NaN. The logarithm of
// a dominant entry keeps its relative accuracy.
type Softmax struct {
	Dim int
	Log bool
}

// SoftmaxGrad sets Out[0] to the gradient of Softmax for the cotangent g = In[0] and the output
// y = In[1]: y·(g - Σ g·y), or with Log, g - exp(y)·Σ g. A lane in which g is zero throughout
// gives zeros, even if y is NaN.
type SoftmaxGrad Softmax

// Finite sets the Bool Out[0], of rank 0, to false if any input holds a NaN or an infinity, and
// otherwise leaves it as it is. The inputs may be empty, and differ in shape and dtype.
type Finite struct{}

// Name implements Spec.
func (Reduce) Name() string { return "Reduce" }

// Name implements Spec.
func (ArgReduce) Name() string { return "ArgReduce" }

// Name implements Spec.
func (Scan) Name() string { return "Scan" }

// Name implements Spec.
func (Softmax) Name() string { return "Softmax" }

// Name implements Spec.
func (SoftmaxGrad) Name() string { return "SoftmaxGrad" }

// Name implements Spec.
func (Finite) Name() string { return "Finite" }
