package kernel

// Indices are Int64 and in range. One that is broadcast along the other axes picks whole slices,
// which is how an embedding looks up its rows.

// Gather sets Out[0] to the elements of In[0] at the positions In[1] along Dim. In[1] has the
// output's shape, and so does In[0], except on Dim.
type Gather struct{ Dim int }

// Scatter writes In[0] into Out[0] at the positions In[1] along Dim, in ascending order of the
// source, or with Add adds it there. The rest of Out[0] stays. In[0] and In[1] have one shape,
// which may be empty, and so does Out[0], except on Dim.
type Scatter struct {
	Dim int
	Add bool
}

// Sort sets the Int64 Out[0] to the positions that sort In[0] along Dim, stably. NaN is greatest.
// With Descending, Out[0] may be shorter on Dim, and gets the first of those positions.
type Sort struct {
	Dim        int
	Descending bool
}

// Name implements Spec.
func (Gather) Name() string { return "Gather" }

// Name implements Spec.
func (Scatter) Name() string { return "Scatter" }

// Name implements Spec.
func (Sort) Name() string { return "Sort" }
