package moverapi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestArgsRoundTripEveryFieldAsText(t *testing.T) {
	for _, text := range []string{"plain", "--overwrite", "-", "a=b, \"c\"\n$(HOME)"} {
		want := ImportSpec{
			Include: []string{text, "b"}, Exclude: []string{text}, Revision: text, ResolveOnly: true, AllowedSources: []string{text},
			URL: text, Dir: text, Path: text, Device: text, Overwrite: true, AnyUser: true, Checksum: text, Unpack: true,
			MaxSize: 1<<60 + 1, BandwidthLimit: 1000, AwaitCredentials: time.Minute, IdleTimeout: 1500 * time.Millisecond, Connections: 3,
			S3: S3Options{Endpoint: text, Region: text, PathStyle: true}, CredentialsDir: text, Owner: text,
			ExpectDigest: text, RejectVersion: text, Init: true, StatusAddress: text, ManagerCert: text, ResultFile: text,
			MeasureOnly: true, Peers: PeerOptions{Address: text, KeyDir: text, File: text, BaseDir: text},
		}
		for field, value := range reflect.ValueOf(want).Fields() {
			if value.IsZero() {
				t.Fatalf("this test does not set %s", field.Name)
			}
		}
		got, err := ParseImportArgs(want.Args())
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	got := EscapeForKubelet(ImportSpec{URL: "$(A)$$", Dir: "d"}.Args())
	if diff := cmp.Diff([]string{"import", "--", "$$(A)$$$$", "d"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"1Gi": 1 << 30, "1.5Mi": 3 << 19, "2G": 2e9, "1e3": 1000, "0": 0,
		"-1": -1, "100m": -1, "1GB": -1, "": -1, "1e999999999": -1, "99E": -1,
	} {
		spec, err := ParseImportArgs([]string{"import", "u", "d", "--max-size", text})
		if (err != nil) != (want < 0) || err == nil && spec.MaxSize != want {
			t.Errorf("%q: got %d, %v", text, spec.MaxSize, err)
		}
	}
}

func TestValidate(t *testing.T) {
	const sum = "md5:9A0364B9E99BB480DD25E1F0284C8555"
	for i, c := range []struct {
		spec ImportSpec
		want string
	}{
		{ImportSpec{URL: "https://h/a?secret", Checksum: sum, Path: "a/b/"}, ""},
		{ImportSpec{URL: "gs://b"}, ""},
		{ImportSpec{URL: "ftp://h/a?secret"}, "must be well formed"},
		{ImportSpec{URL: "https://u:secret@h:port/"}, "must be well formed"},
		{ImportSpec{URL: "s3://u:secret@b/k"}, "bucket"},
		{ImportSpec{URL: "https://h/100% ü/"}, ""},
		{ImportSpec{URL: "s3://b/p/", Checksum: sum}, "content digest"},
		{ImportSpec{URL: "S3://b/p/", Checksum: strings.Repeat("Ab", 32) + "\n", Include: []string{"*.json"}}, ""},
		{ImportSpec{URL: "s3://b/k", Exclude: []string{"*.json"}}, "names one"},
		{ImportSpec{URL: "s3://b/p/", Include: []string{" "}}, "include: the pattern"},
		{ImportSpec{URL: "s3://b/p/", Revision: strings.Repeat("a", 40)}, "has revisions"},
		{ImportSpec{URL: "az://account/container", Include: []string{"a"}}, ""},
		{ImportSpec{URL: "az://account/"}, "CONTAINER"},
		{ImportSpec{URL: "oci://[::1]:5000/a/b:1@sha256:ab", Include: []string{"a"}, Unpack: true, Device: "d"}, ""},
		{ImportSpec{URL: "oci://u:secret@registry/a"}, "REGISTRY"},
		{ImportSpec{URL: "hf://org/model", Revision: "main"}, "goes in the URL"},
		{ImportSpec{URL: "hf://gpt2"}, "ORG/MODEL"},
		{ImportSpec{URL: "hf://org/model@/"}, "ORG/MODEL"},
		{ImportSpec{URL: "hf://user:secret@org/model"}, "ORG/MODEL"},
		{ImportSpec{URL: "hf://huggingface.co/org/model"}, "no host"},
		{ImportSpec{URL: "hf://org/model@%2E%2E/a"}, "element"},
		{ImportSpec{URL: "hf://org/model/../../other/model/a"}, "element"},
		{ImportSpec{URL: "https://huggingface.co/org/model"}, "web page"},
		{ImportSpec{URL: "https://hf.co/org/model/blob/main/config.json"}, "web page"},
		{ImportSpec{URL: "https://huggingface.co/org/model/resolve/main/config.json?download=true"}, ""},
		{ImportSpec{URL: "s3://b/p/", Unpack: true}, "one object"},
		{ImportSpec{URL: "s3://b/p/", Device: "d"}, "block device"},
		{ImportSpec{URL: "s3://b/k", Checksum: "sha256:abc"}, "64 hex digits"},
		{ImportSpec{URL: "s3://b/k", Path: "a/../../b"}, "inside the volume"},
		{ImportSpec{URL: "s3://b/k", Path: "/a"}, "inside the volume"},
		{ImportSpec{URL: "s3://b/k", Path: "./.kubestow/a"}, "reserved"},
		{ImportSpec{URL: "s3://b/k", S3: S3Options{Endpoint: "s3.example"}}, "endpoint"},
	} {
		c.spec.Dir = "dir"
		err := c.spec.Validate()
		if got := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
			t.Errorf("%d: got %v, want %q", i, err, c.want)
		}
	}
}

func TestResultFitsATerminationMessage(t *testing.T) {
	data := Result{Reason: ReasonNetwork, Message: strings.Repeat("<é", 5000), SourceVersion: "v"}.Encode()
	got, err := ParseResult(string(data))
	if err != nil || len(data) >= MaxResultBytes || got.SourceVersion != "v" || !strings.HasPrefix(got.Message, "<é<é") {
		t.Errorf("%d bytes gave %+v, %v", len(data), got, err)
	}
	for _, text := range []string{"", "panic: x", `{"version":2,"succeeded":true}`, `{"version":1}`} {
		if _, err := ParseResult(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestReadMarker(t *testing.T) {
	good := `{"version":1,"owner":"me","path":"data","contentDigest":"sha256:` + strings.Repeat("0", 64) + `"}`
	with := func(old, new string) func(string) error {
		return func(name string) error { return os.WriteFile(name, []byte(strings.Replace(good, old, new, 1)), 0o644) }
	}
	for want, create := range map[string]func(name string) error{
		"<nil>":             with("", ""),
		"another owner":     with(`"me"`, `"you"`),
		"version is 2":      with(":1", ":2"),
		"inside the volume": with("data", "../data"),
		"longer than":       with("{", strings.Repeat(" ", maxMarkerBytes)+"{"),
		"mode p":            func(name string) error { return syscall.Mkfifo(name, 0o644) },
		"mode L":            func(name string) error { return os.Symlink("other", name) },
	} {
		dir := t.TempDir()
		root, err := os.OpenRoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := ReadMarker(root, "me"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an empty volume gave %v", err)
		}
		if err := errors.Join(root.Mkdir(StateDir, 0o755), create(filepath.Join(dir, MarkerPath("me")))); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadMarker(root, "me"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		_ = root.Close()
	}
}
