package engine

import "github.com/adjoint-go/adjoint/internal/core/raw"

// Observe has the coming Backward report the cotangent of each leaf as soon as it is complete, rather
// than when all are. The leaves were watched by one reverse tape, which has finished recording y.
// A leaf that nothing has used is reported at once, with nil; one whose uses lead nowhere, never.
func Observe(y *Value, leaves []*Value, report func(leaf int, cotangent *Value)) {
	if len(leaves) == 0 {
		return
	}
	t := leaves[0].tag.level.(*Tape)
	unused := make(map[int32]int, len(leaves))
	for i, leaf := range leaves {
		unused[leaf.slot] = i
	}
	t.mu.Lock()
	records := make([]record, 0, len(t.lists.records)+len(leaves))
	for _, r := range t.lists.records {
		for _, slot := range r.inputs {
			// Backward visits a leaf's first use last, and then this node, whose result is the leaf itself.
			if i, ok := unused[slot]; ok {
				delete(unused, slot)
				node := Node{op: observer{i, report}, In: leaves[i : i+1], Out: leaves[i : i+1]}
				records = append(records, record{Node: node, inputs: []int32{slot}, first: slot, mark: r.mark})
			}
		}
		records = append(records, r)
	}
	t.lists.records = records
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
func (observer) JVP(*Node, []*Value) []*Value { return nil }

func (o observer) VJP(_ *Node, g []*Value, _ []bool) []*Value {
	o.report(o.leaf, g[0])
	return nil
}

func (observer) CotangentType(_ *Node, offered raw.DType) raw.DType { return offered }
