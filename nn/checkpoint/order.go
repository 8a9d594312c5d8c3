package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
)

// An optimizer keeps its state by the positions of its parameters, which change when a model's fields
// change places. So a checkpoint labels each position, and loading matches them by their labels.

// A label is one of these, then a name.
const (
	inModel      = "model."
	outsideModel = "other."
)

type optimizer interface {
	StateName() string
	Parameters() []*nn.Parameter
}

// trainedBy returns an optimizer's parameters, or nil for any other value.
func trainedBy(value Stateful) []*train.Variable {
	opt, ok := value.(optimizer)
	if !ok || opt.StateName() != "optimizer" && opt.StateName() != "lbfgs" {
		return nil
	}
	return train.Variables(opt.Parameters())
}

func labels(trained []*train.Variable, model map[string]*train.Variable) []string {
	names := map[*train.Variable]string{}
	for _, name := range slices.Sorted(maps.Keys(model)) {
		v := model[name]
		if names[v] == "" || name == v.Name() { // Of a tied weight's names, prefer the one that it knows.
			names[v] = inModel + name
		}
	}
	list := make([]string, len(trained))
	for i, v := range trained {
		if list[i] = names[v]; list[i] == "" {
			list[i] = outsideModel + v.Name()
		}
	}
	return list
}

// stateFor returns a part as the value needs it: an optimizer's is numbered by its present order.
func (c contents) stateFor(part string, value Stateful, model map[string]*train.Variable) (state, error) {
	saved, trained := c.trained[part], trainedBy(value)
	if len(saved) != len(trained) { // The file has no labels, or LoadState will list what does not fit.
		return c.parts[part], nil
	}
	positions, err := presentPositions(saved, trained, model)
	if err != nil || slices.IsSorted(positions) {
		return c.parts[part], err
	}
	if statedict.TakeoverOf(value) == nil || !strings.HasPrefix(part, "optimizer.") {
		return nil, fmt.Errorf("its parameters have changed places, and the state of a %T cannot follow them", value)
	}
	renumbered := state{}
	for name, t := range c.parts[part] {
		number, rest, _ := strings.Cut(name, ".")
		i, err := strconv.Atoi(number)
		if err == nil && i >= 0 && i < len(positions) {
			name = strconv.Itoa(positions[i]) + "." + rest
		}
		renumbered[name] = t
	}
	return renumbered, nil
}

// presentPositions returns where each saved parameter now is among the trained ones. Those that the
// model does not identify fill the remaining places in order.
func presentPositions(saved []string, trained []*train.Variable, model map[string]*train.Variable) ([]int, error) {
	free := map[*train.Variable]int{}
	for i, v := range trained {
		free[v] = i
	}
	positions := make([]int, len(saved))
	var unidentified []int
	for i, label := range saved {
		name, ok := strings.CutPrefix(label, inModel)
		if !ok || model == nil {
			unidentified = append(unidentified, i)
			continue
		}
		if positions[i], ok = free[model[name]]; !ok {
			return nil, fmt.Errorf("it was saved for the parameter %q, which this optimizer does not train", name)
		}
		delete(free, model[name])
	}
	var before, now []string
	remaining := slices.Sorted(maps.Values(free))
	if len(remaining) != len(unidentified) {
		return nil, errors.New("it lists a parameter twice")
	}
	for k, i := range unidentified {
		positions[i] = remaining[k]
		_, name, _ := strings.Cut(saved[i], ".")
		before, now = append(before, name), append(now, trained[positions[i]].Name())
	}
	if isShuffle(before, now) {
		return nil, errors.New("its parameters have changed places; save and load it together with their model, so that they are matched by name")
	}
	return positions, nil
}

// isShuffle reports whether two lists have the same names in another order.
func isShuffle(a, b []string) bool {
	return !slices.Equal(a, b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
