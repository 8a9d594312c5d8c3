package engine

// ForwardTape is the level of forward mode. It records nothing: each of its layers carries a tangent.
type ForwardTape struct{ Tag }

// NewForwardTape opens a forward tape.
func NewForwardTape() *ForwardTape {
	t := new(ForwardTape)
	t.Open(t)
	return t
}

// Differentiates implements Level.
func (*ForwardTape) Differentiates() bool { return true }

// Hides implements Level.
func (*ForwardTape) Hides() *Hidden { return nil }

// Seed returns x as an input of the tape.
func (t *ForwardTape) Seed(op string, x, tangent *Value) *Value {
	return t.withTangent(t.admit(op, x), tangent)
}

// withTangent leaves v a constant to the tape if the tangent is nil.
func (t *ForwardTape) withTangent(v, tangent *Value) *Value {
	if tangent == nil || !isFloat(v) {
		return v
	}
	layer := t.wrap(v)
	layer.tangent = tangent
	return layer
}

// Tangent returns v's tangent, or nil if that is zero.
func (t *ForwardTape) Tangent(v *Value) *Value {
	layer := t.find(v)
	t.RequireUncut(v)
	if layer != nil {
		return layer.tangent
	}
	return nil
}

// Apply implements Level.
func (t *ForwardTape) Apply(c *Call) {
	n := &Node{op: c.Op, In: make([]*Value, len(c.In))}
	tangents := make([]*Value, len(c.In))
	for i, v := range c.In {
		if v.tag == &t.Tag {
			v, tangents[i] = v.inner, v.tangent
		}
		n.In[i], c.In[i] = v, v
	}
	c.PassOn()
	if !hasDerivative(n.op, c.Out) {
		return
	}
	keepFor(&t.Tag, n.In)
	n.Out = c.Out
	for i, tangent := range pushForward(n, tangents) {
		c.Out[i] = t.withTangent(c.Out[i], tangent)
	}
}

// pushForward returns the tangents of a node's results.
func pushForward(n *Node, tangents []*Value) []*Value {
	op, ok := any(n.op).(Op)
	if !ok {
		return n.op.(JointRules).JVP(n, tangents)
	}
	var sum *Value
	for i, tangent := range tangents {
		if tangent != nil {
			sum = Accumulate(sum, op.JVP(n, i, tangent))
		}
	}
	return append(tangents[:0], sum)
}
