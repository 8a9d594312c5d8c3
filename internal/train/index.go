package train

import "slices"

// index numbers variables in the order they were added. A short list is searched: for a small model
// a map would cost more than the arithmetic.
type index struct {
	variables []*Variable
	positions map[*Variable]int
}

const longestSearched = 32

func (x *index) find(v *Variable) (position int, ok bool) {
	if x.positions != nil {
		position, ok = x.positions[v]
		return position, ok
	}
	position = slices.Index(x.variables, v)
	return position, position >= 0
}

func (x *index) add(v *Variable) {
	x.variables = append(x.variables, v)
	x.catchUp()
}

// catchUp enters new variables in the map, once there is to be one.
func (x *index) catchUp() {
	if x.positions == nil && len(x.variables) > longestSearched {
		x.positions = make(map[*Variable]int, cap(x.variables))
	}
	for i := len(x.positions); x.positions != nil && i < len(x.variables); i++ {
		x.positions[x.variables[i]] = i
	}
}
