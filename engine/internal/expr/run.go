package expr

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// Run evaluates the expressions of one policy on one child. It remembers the values of the policy's variables, and
// enforces the policy's limits on cost and time. The zero Run is ready for Start. It is not safe for concurrent use.
type Run struct {
	ctx context.Context
	// timeout counts from the first look at the clock, and then becomes a part of deadline.
	timeout  time.Duration
	deadline time.Time

	input  *Input
	policy PolicyValues
	// values holds the variables that have been evaluated so far.
	values map[string]ref.Val

	// spent is the cost that has been charged so far. When it passes expressionLimit, the current expression is over its
	// limit. When it passes nextTimeCheck, it is time to look at the clock.
	spent, expressionLimit, nextTimeCheck uint64
	isLate                                bool
}

// PolicyValues are what a policy declares for its expressions to read.
type PolicyValues struct {
	Variables Variables
	Tables    Tables
}

// timeCheckInterval is the cost between two looks at the clock. Most policies finish before the first.
const timeCheckInterval = 128

// Start prepares the run for an input. It may go on for the timeout, but not beyond the deadline, unless that is zero.
//
// A run may be started again with other input. It then forgets the values of the variables but keeps the cost spent so
// far, because the limit applies to all the work of a policy on one child.
func (r *Run) Start(ctx context.Context, timeout time.Duration, deadline time.Time, input *Input, policy PolicyValues) {
	*r = Run{
		ctx: ctx, timeout: timeout, deadline: deadline, input: input, policy: policy,
		spent: r.spent, nextTimeCheck: r.spent + timeCheckInterval,
	}
}

// Stop lets go of the variables' values. Otherwise those of all the policies of a child would be in memory at once.
func (r *Run) Stop() { r.values = nil }

// Charge adds the cost of some work, and returns an error if the policy is now over its limit or out of time. The engine
// also calls it for work that is not CEL.
func (r *Run) Charge(cost uint64) error {
	r.spent += cost
	if r.spent > policyCostLimit {
		return errPolicyCost
	}
	if r.spent > r.nextTimeCheck {
		r.checkTime()
	}
	if r.isLate {
		return ErrDeadline
	}
	return nil
}

func (r *Run) checkTime() {
	r.nextTimeCheck = r.spent + timeCheckInterval
	now := time.Now()
	if end := now.Add(r.timeout); r.deadline.IsZero() || end.Before(r.deadline) {
		r.deadline = end // Only the first call can get here, because later ones give a later end.
	}
	r.isLate = now.After(r.deadline) || r.ctx.Err() != nil
}

// stopped is the value of the panic that ends an expression at a limit. An ordinary CEL error would not do, because an
// expression such as "costly || true" ignores it.
type stopped struct{ cause error }

// spend charges for the next step of an expression. It does not return if that step must not run.
func (r *Run) spend(cost uint64) {
	if cost > r.expressionLimit-r.spent {
		// The step does not run, so it is not charged in full. But the whole limit is, or a policy could try many such steps.
		r.spent = r.expressionLimit
		panic(stopped{cause: errExpressionCost})
	}
	if err := r.Charge(cost); err != nil {
		panic(stopped{cause: err})
	}
}

func (r *Run) eval(p *Program) (value ref.Val, err error) {
	if r.ctx.Err() != nil {
		return nil, ErrDeadline
	}
	frame, err := interpreter.NewExecutionFrame((*activation)(r))
	if err != nil {
		return nil, err
	}
	// A variable is evaluated in the middle of another expression. It has a limit of its own, and uses up none of that one's.
	outerRoom := r.expressionLimit - min(r.spent, r.expressionLimit)
	r.expressionLimit = r.spent + expressionCostLimit
	defer func() {
		frame.Close()
		r.expressionLimit = r.spent + outerRoom
		switch cause := recover().(type) {
		case nil:
		case stopped:
			value, err = nil, cause.cause
		default:
			value, err = nil, fmt.Errorf("internal error: %v", cause)
		}
	}()
	r.spend(p.cost)
	value = p.steps.Exec(frame)
	switch v := value.(type) {
	case *types.Err:
		return nil, v
	case *types.Unknown:
		return nil, ErrNoAnswer
	}
	return value, nil
}

// wrongType is the error for a result whose type the compiler could not know, such as a field of spec.
func wrongType(value ref.Val, want string) error {
	return fmt.Errorf("the expression gave a %s, not %s", value.Type().TypeName(), want)
}

// Condition evaluates an expression that must give a bool.
func (r *Run) Condition(p *Program) (bool, error) {
	value, err := r.eval(p)
	if err != nil {
		return false, err
	}
	if holds, ok := value.(types.Bool); ok {
		return bool(holds), nil
	}
	return false, wrongType(value, "a bool")
}

// Text evaluates an expression that must give a string, bool, int or uint, and returns that as text. If the expression
// gives null or an empty optional, present is false and there is no error.
func (r *Run) Text(p *Program) (text string, present bool, err error) {
	value, err := r.eval(p)
	if err != nil {
		return "", false, err
	}
	if optional, ok := value.(*types.Optional); ok {
		if !optional.HasValue() {
			return "", false, nil
		}
		value = optional.GetValue()
	}
	if text, ok := scalarText(value); ok {
		return r.detached(text), true, nil
	}
	if value.Type() == types.NullType {
		return "", false, nil
	}
	return "", false, wrongType(value, "a string, bool, int or uint")
}

// Message evaluates an expression that should give a string. It returns "" if the expression fails or gives anything else.
func (r *Run) Message(p *Program) string {
	value, _ := r.eval(p)
	text, _ := value.(types.String)
	return string(text)
}

// detached returns a copy of a result that may be a small part of a large text, which it would keep in memory. A cheap run
// cannot have built a large text.
func (r *Run) detached(text string) string {
	const cheap = 500
	if r.spent <= cheap {
		return text
	}
	return strings.Clone(text)
}

// Entry is one key of the map that TextMap returns, with its value.
type Entry struct{ Key, Value string }

// TextMap evaluates an expression that must give a map of strings, and returns its entries sorted by key.
func (r *Run) TextMap(p *Program) ([]Entry, error) {
	value, err := r.eval(p)
	if err != nil {
		return nil, err
	}
	m, ok := value.(traits.Mapper)
	if !ok {
		return nil, wrongType(value, "a map(string, string)")
	}
	m = converted(m)
	var entries []Entry
	for _, key := range sortedKeys(m) {
		name, isName := key.(types.String)
		text, isText := m.Get(key).(types.String)
		if !isName {
			return nil, fmt.Errorf("the map has a key of type %s, not string", key.Type().TypeName())
		}
		if !isText {
			return nil, fmt.Errorf("the value of %q is a %s: convert it with string()", string(name), m.Get(key).Type().TypeName())
		}
		// An expression can return a large map at almost no cost, but the engine then has to handle every entry.
		if err := r.Charge(shallowCost(name) + shallowCost(text)); err != nil {
			return nil, err
		}
		entries = append(entries, Entry{Key: r.detached(string(name)), Value: r.detached(string(text))})
	}
	return entries, nil
}

// JSON evaluates an expression and returns its value as toJSON would write it, under the same limit on size.
func (r *Run) JSON(p *Program) (string, error) {
	value, err := r.eval(p)
	if err != nil {
		return "", err
	}
	if deepCost(value) > expressionCostLimit {
		return "", errExpressionCost
	}
	text, err := appendJSON(nil, value)
	return string(text), err
}
