package moverapi

import (
	"errors"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// HubURL is hf://[KIND/]ORG/NAME[@REVISION][/PATH], on the Hugging Face Hub.
type HubURL struct {
	// Kind is "models", "datasets" or "spaces".
	Kind string
	// Repository is ORG/NAME.
	Repository string
	// Revision is empty if the URL names none.
	Revision string
	// Path is a file, or a folder with its slash, or empty. It is literal.
	Path string
}

// HubModels is the kind of a URL that names none.
const HubModels = "models"

var (
	hubKinds = []string{HubModels, "datasets", "spaces"}
	hubHosts = []string{"huggingface.co", "www.huggingface.co", "hf.co"}

	// A revision ends at a slash, unless it is a whole ref. KServe puts a colon before it.
	hubLocation   = regexp.MustCompile(`(?s)^([^/@:]*(?:/[^/@:]+)?)(?:[@:](refs/[^/]+/[^/]+|[^/]+))?/?(.*)$`)
	hubRepository = regexp.MustCompile(`^\w[-.\w]{0,95}/\w[-.\w]{0,95}$`)
	hubDownload   = regexp.MustCompile(`^/api/|/(resolve|raw)/`)
)

// SplitHubURL splits any URL with the scheme hf, also one that stops after the
// organization. ImportSpec.Validate says whether it can be fetched.
func SplitHubURL(raw string) (HubURL, bool) {
	scheme, rest := CutScheme(raw)
	if scheme != SchemeHub {
		return HubURL{}, false
	}
	u := HubURL{Kind: HubModels}
	if kind, after, _ := strings.Cut(rest, "/"); slices.Contains(hubKinds, kind) {
		u.Kind, rest = kind, after
	}
	parts := hubLocation.FindStringSubmatch(strings.ToValidUTF8(rest, "\x00"))
	u.Repository, u.Revision, u.Path = parts[1], parts[2], parts[3]
	// The Hub's own tools write a slash in a branch's name as %2F.
	if decoded, err := url.PathUnescape(u.Revision); err == nil {
		u.Revision = decoded
	}
	return u, true
}

func (u HubURL) validate() error {
	org, _, _ := strings.Cut(u.Repository, "/")
	isPath := func(p string) bool { return p == "" || p != "." && fs.ValidPath(p) && !strings.ContainsRune(p, 0) }
	switch {
	case slices.Contains(hubHosts, strings.ToLower(org)):
		return errors.New("an hf:// URL has no host: write hf://ORG/MODEL")
	case !hubRepository.MatchString(u.Repository) || u.Path == "@" || u.Path == ":" || strings.HasPrefix(u.Path, "@/") || strings.HasPrefix(u.Path, ":/"):
		return errors.New("the URL must be like hf://ORG/MODEL, hf://ORG/MODEL@REVISION/FILE or hf://datasets/ORG/NAME")
	case !isPath(u.Revision) || !isPath(strings.TrimSuffix(u.Path, "/")) || u.Path == "/":
		return errors.New(`the URL's revision and path must be UTF-8, with no empty, "." or ".." element`)
	}
	return nil
}

// isHubPage knows the addresses that a browser shows. Each gives HTML with the status 200.
func isHubPage(u *url.URL) bool {
	return slices.Contains(hubHosts, strings.ToLower(u.Hostname())) && !hubDownload.MatchString(u.Path)
}
