package datasetdir

import (
	"slices"
	"strconv"
	"strings"
)

// NodeKey is the label that has a node's State for a Dataset, and the
// annotation that has the bytes reserved while that is Copying.
func NodeKey(uid string) string { return KeyPrefix + uid }

// The other annotations of an order are NodeKey with these suffixes.
const (
	basesSuffix  = ".bases"
	expectSuffix = ".expect"
)

// State is what the controller wants of a node's copy. Without one, the agent
// leaves whatever is there alone.
type State string

// The states.
const (
	// Copying asks for a staging directory, and for its publication once it is filled.
	// Of a copy that has been damaged since, it asks for a repair in the same way.
	Copying State = "copying"
	// Ready leads consumers to the node.
	Ready State = "ready"
	// Removing is the only thing that makes an agent delete a copy.
	Removing State = "removing"
)

// ExpectContent asks that a copy's files give the content digest that was recorded with them.
const ExpectContent = "content"

// Order is what a Node object says about one Dataset. Orders can be compared.
type Order struct {
	State         State
	ReservedBytes int64
	// Bases has the UIDs, with commas between, of the Datasets whose files the copy may
	// share while it is Copying. They must be of the same namespace.
	Bases string
	// Expect is the tree digest that the copy must have, or ExpectContent, or empty.
	// A copy that fails it is not published, or is reported as damaged.
	Expect string
}

// BaseUIDs returns the UIDs in Bases.
func (o Order) BaseUIDs() []string {
	return slices.DeleteFunc(strings.Split(o.Bases, ","), func(text string) bool { return !IsUID(text) })
}

// Metadata gives the order as the values of a merge patch, in which nil removes a key.
func (o Order) Metadata(uid string) (labels, annotations map[string]*string) {
	value := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	key, reserved := NodeKey(uid), ""
	if o.ReservedBytes > 0 {
		reserved = strconv.FormatInt(o.ReservedBytes, 10)
	}
	return map[string]*string{key: value(string(o.State))},
		map[string]*string{key: value(reserved), key + basesSuffix: value(o.Bases), key + expectSuffix: value(o.Expect)}
}

// OrderOf reads a Node's labels and annotations.
func OrderOf(uid string, labels, annotations map[string]string) Order {
	key := NodeKey(uid)
	order := Order{State: State(labels[key])}
	if order.State == Copying || order.State == Ready {
		order.Expect = annotations[key+expectSuffix]
	}
	if order.State == Copying {
		order.Bases = annotations[key+basesSuffix]
		if bytes, err := strconv.ParseInt(annotations[key], 10, 64); err == nil && bytes > 0 {
			order.ReservedBytes = bytes
		}
	}
	return order
}

// Orders gives all of a Node's orders, by UID.
func Orders(labels, annotations map[string]string) map[string]Order {
	orders := map[string]Order{}
	for key := range labels {
		if uid, ok := strings.CutPrefix(key, KeyPrefix); ok && IsUID(uid) {
			orders[uid] = OrderOf(uid, labels, annotations)
		}
	}
	return orders
}
