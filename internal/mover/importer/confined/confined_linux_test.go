package confined

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func bash(ctx context.Context, t *testing.T, script string, c Command) (string, error) {
	t.Helper()
	p, err := Find("bash")
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	c.Args, c.Stdout, c.Memory = []string{"-ec", script}, &out, 64<<20
	err = p.Run(ctx, c)
	return out.String(), err
}

func TestAProgramReachesOnlyItsOwnFiles(t *testing.T) {
	refused := make(chan error)
	go func() {
		runtime.LockOSThread()
		refused <- confineThread("/", Command{})
	}()
	if err := <-refused; err != nil {
		t.Skipf("NOT TESTED: %v", err)
	}
	dir := t.TempDir()
	create := func(name string) *os.File {
		f, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	c := Command{Input: create("in"), Output: create("out")}
	other := create("other").Name()
	if _, err := bash(t.Context(), t, "cat "+InputPath+" >"+OutputPath, c); err != nil {
		t.Error(err)
	}
	for _, script := range []string{"cat " + other, "echo >" + other, "echo >" + InputPath, "echo >" + dir + "/new"} {
		if _, err := bash(t.Context(), t, script, c); err == nil || !strings.Contains(err.Error(), "Permission denied") {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestAProgramHasNoEnvironmentAndBoundedMemory(t *testing.T) {
	t.Setenv("SECRET", "value")
	// The limit is set just after the start.
	got, err := bash(t.Context(), t, `until [[ $(ulimit -d) != unlimited ]] || ((SECONDS > 30)); do :; done; echo "$SECRET$(ulimit -d)"`, Command{})
	if got != "65536\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHowAProgramEnds(t *testing.T) {
	_, err := bash(t.Context(), t, `printf 'bad\n\033input %01000d' 0 >&2; exit 3`, Command{})
	if refusal, ok := errors.AsType[*Refusal](err); !ok || !strings.HasPrefix(refusal.Message, "bad input 0") || len(refusal.Message) > 500 {
		t.Errorf("a refusal gave %v", err)
	}
	_, err = bash(t.Context(), t, `kill -KILL $$`, Command{})
	if _, refused := errors.AsType[*Refusal](err); err == nil || refused {
		t.Errorf("a kill gave %v", err)
	}
	late := errors.New("late")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, late)
	defer cancel()
	if _, err = bash(ctx, t, `exec sleep 600`, Command{}); !errors.Is(err, late) {
		t.Errorf("a deadline gave %v", err)
	}
}
