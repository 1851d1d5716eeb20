package kubelet

import (
	"testing"

	"kubestow.io/kubestow/test/cluster/process"
)

func TestExpand(t *testing.T) {
	env := map[string]string{"A": "$(B)", "B": "b", "EMPTY": ""}
	for text, want := range map[string]string{
		"$(A)-$(B)$(EMPTY)": "$(B)-b",
		"$$(B) $$$(B) $$$$": "$(B) $b $$",
		"$(UNSET) $B $(B $": "$(UNSET) $B $(B $",
		"$(B $$":            "$(B $",
	} {
		if got := expand(text, env); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	mounts := mountTable{"/data": "/x", "/data/in": "/y"}
	for name, want := range map[string]string{
		"/data": "/x", "/data/": "/x/", "/data/inner": "/x/inner", "/data/in/a": "/y/a", "/database": "", "data": "", "": "", "http://h/data": "",
	} {
		if got, _ := mounts.resolve(name); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	}
}

func TestPodsShareTheOnlyLoopbackAddress(t *testing.T) {
	var first, second network
	for _, n := range []*network{&first, &second} {
		n.open(func() string { return "127.0.0.256" })
		defer n.ports.Release()
	}
	port, err := first.ports.Reserve(nodeIP)
	if err != nil {
		t.Fatal(err)
	}
	first.ports.Release()
	a, errA := first.listen(port)
	b, errB := second.listen(port)
	if errA != nil || errB != nil || second.ip != nodeIP || a != process.Address(nodeIP, port) || b == a {
		t.Errorf("for port %d they listen on %s (%v) and %s (%v)", port, a, errA, b, errB)
	}
}
