package engine

// Observe has the coming Backward report the cotangent of each leaf as soon as it is complete, rather
// than when all are. The leaves were watched by one reverse tape, which has finished recording y.
// A leaf that nothing has used is reported at once, with nil; one whose uses lead nowhere, never.
func Observe(y *Value, leaves []*Value, report func(leaf int, cotangent *Value)) {
	if len(leaves) == 0 {
		return
	}
	t := leaves[0].tape
	unused := make(map[int32]int, len(leaves))
	for i, leaf := range leaves {
		unused[leaf.slot] = i
	}
	t.mu.Lock()
	nodes := make([]*Node, 0, len(t.nodes)+len(leaves))
	for _, n := range t.nodes {
		for _, slot := range n.slots {
			// Backward visits a leaf's first use last, and then this node, whose output is the leaf itself.
			if i, ok := unused[slot]; ok {
				delete(unused, slot)
				leaf := leaves[i : i+1]
				nodes = append(nodes, &Node{multi: observer{i, report}, In: leaf, Out: leaf, slots: []int32{slot}, first: slot, mark: n.mark})
			}
		}
		nodes = append(nodes, n)
	}
	t.nodes = nodes
	t.mu.Unlock()
	for _, i := range unused {
		if layer := t.find(y); layer == nil || layer.slot != leaves[i].slot {
			report(i, nil)
		}
	}
}

type observer struct {
	leaf   int
	report func(int, *Value)
}

func (observer) Name() string                 { return "Observe" }
func (observer) Forward([]*Value) []*Value    { return nil }
func (observer) JVP(*Node, []*Value) []*Value { return nil }

func (o observer) VJP(_ *Node, g []*Value, _ []bool) []*Value {
	o.report(o.leaf, g[0])
	return nil
}
