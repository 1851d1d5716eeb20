package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// find returns what the pattern's group matches in a file of the repository.
func find(t *testing.T, file, pattern string) []string {
	t.Helper()
	text, err := os.ReadFile("../../../../" + file)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s", file, pattern)
	}
	return found
}

func TestDockerfileAndChartAgreeWithMakeImage(t *testing.T) {
	const inputFlags = `bin/make-image (-license \S+ -notices \S+)`
	packages := strings.NewReplacer("qemu-img", "qemu-utils=qemu-img", "xz", "xz-utils=xz").Replace(strings.Join(programs, " "))
	uid, gid, _ := strings.Cut(user, ":")
	for _, tc := range []struct {
		file, pattern string
		want          []string
	}{
		{"Dockerfile", `^FROM scratch\n((?s).*)`, []string{"COPY --from=assemble /src/rootfs /\nENV " + searchPath + "\nUSER " + user + "\n"}},
		{"Dockerfile", `ca-certificates (.*)$`, []string{regexp.MustCompile(`=\S+`).ReplaceAllString(packages, "")}},
		{"hack/make/image.mk", `^IMAGE_PACKAGES := (.*)`, []string{packages}},
		{"Dockerfile", inputFlags, find(t, "hack/make/image.mk", inputFlags)},
		{"Dockerfile", `TARGETARCH make (\S+)$`, find(t, "hack/make/image.mk", `^image: image-host (\S+) ##`)},
		{"Dockerfile", `golang:(\S+)`, find(t, "go.mod", `^go (\d+\.\d+)`)},
		{"manifests/chart/templates/_helpers.tpl", `runAs(?:User|Group): (\d+)`, []string{uid, gid}},
		{"manifests/chart/values.yaml", `^  repository: (\S+)`, find(t, "hack/make/image.mk", `^IMAGE \?= (\S+):\$\(VERSION\)`)},
		{"manifests/chart/Chart.yaml", `^appVersion: (\S+)`, find(t, "Makefile", `^VERSION .* echo (\S+)\)`)},
	} {
		if diff := cmp.Diff(tc.want, find(t, tc.file, tc.pattern)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.file, diff)
		}
	}
}

func TestCARootsLeaveOutWhatTheAdminAdded(t *testing.T) {
	host := fstest.MapFS{}
	if _, err := caRoots(host); err == nil {
		t.Error("a host with no roots gave no error")
	}
	for _, step := range []struct{ file, content, want string }{
		{"etc/ssl/certs/ca-certificates.crt", "b a private", "b a private\n"},
		{"usr/share/ca-certificates/mozilla/B.crt", "b", "b\n"},
		{"usr/share/ca-certificates/mozilla/A.crt", "a", "a\nb\n"},
	} {
		host[step.file] = &fstest.MapFile{Data: []byte(step.content)}
		if roots, err := caRoots(host); err != nil || string(roots.Data) != step.want {
			t.Errorf("with %s: got %q, %v, want %q", step.file, roots.Data, err, step.want)
		}
	}
}
