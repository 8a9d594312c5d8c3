package kernel

// CTC sums over the paths through a chain of states. At each step a path stays, moves on by one state,
// or by two where the Bool In[1] [batch, states] holds for the state it reaches. It begins in one of the
// first two states, and ends in one of the last two. In[0] [batch, steps, states] holds the scores of
// being in a state, and the Int64 In[2] and In[3] [batch] how many steps and states an example uses.
//
// Out[0] [batch] gets −log Σ exp(a path's total score), and the optional Out[1] its gradient in In[0],
// which is zero where there is no path. The kernel is optional. Operands are row-major and not empty.
type CTC struct{}

// Name implements Spec.
func (CTC) Name() string { return "CTC" }
