package profile

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxNamedSources keeps a refusal short enough for an event.
const maxNamedSources = 5

// AllowsSource says why a Profile's allowedSources rule a source out, or returns
// nil. s3Endpoint is the source's own, if it has one. The Profile's mode is the
// caller's to apply. The error shows no user, password or query string.
func AllowsSource(spec *v1alpha1.ProfileSpec, rawURL, s3Endpoint string) error {
	allowed := spec.Importer.AllowedSources
	if len(allowed) == 0 {
		return nil
	}
	source, err := parseLocation(moverapi.TrimURL(rawURL))
	if err != nil {
		return fmt.Errorf("the URL %w, so the Profile's importer.allowedSources cannot allow it", err)
	}
	if !source.within(allowed) {
		return notAllowed("the source", source, allowed)
	}
	if source.scheme != "s3" || s3Endpoint == "" {
		return nil
	}
	// A bucket's name says nothing about whose server answers for it.
	endpoint, err := parseLocation(s3Endpoint)
	if err != nil {
		return fmt.Errorf("the S3 endpoint %w, so the Profile's importer.allowedSources cannot allow it", err)
	}
	object := endpoint
	object.path = strings.TrimSuffix(endpoint.path, "/") + "/" + source.host + source.path
	if !object.within(allowed) {
		return notAllowed("the S3 endpoint", endpoint, allowed)
	}
	return nil
}

// EndpointBounds is for moverapi.ImportSpec.AllowedSources. It is empty unless the
// source's Secret can name a server, which only the mover can then check.
func EndpointBounds(spec *v1alpha1.ProfileSpec, source v1alpha1.Source) (bounds []string) {
	scheme, _ := moverapi.CutScheme(source.URL)
	if spec.Mode == v1alpha1.ModeWarn || source.SecretRef == nil || scheme != moverapi.SchemeHub && scheme != "az" {
		return nil
	}
	for _, entry := range spec.Importer.AllowedSources {
		bounds = append(bounds, string(entry))
	}
	return bounds
}

func notAllowed(what string, l location, allowed []v1alpha1.SourcePrefix) error {
	var names []string
	for _, prefix := range allowed[:min(len(allowed), maxNamedSources)] {
		names = append(names, fmt.Sprintf("%.100s", prefix))
	}
	list := strings.Join(names, ", ")
	if more := len(allowed) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Errorf("%s %.150q is not under the Profile's importer.allowedSources (%s); use one of those, or have it added", what, l.shown, list)
}

// location is a URL in a form that can be compared.
type location struct {
	// host has the port, unless that is the scheme's own. path starts with a slash.
	scheme, host, path string
	// revision is the branch, tag or digest, if the URL names one.
	revision string
	shown    string
}

// urlFault completes a sentence about a URL without repeating any of it.
type urlFault string

func (f urlFault) Error() string { return string(f) }

const (
	errDotSegment urlFault = `has "." or ".." in its path`
	errEncoding   urlFault = "has a path that is percent-encoded too many times"
)

var errMalformed = urlFault("is malformed or does not start with " + moverapi.SchemesInWords())

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func parseLocation(raw string) (location, error) {
	scheme, rest := moverapi.CutScheme(raw)
	shown, _, _ := strings.Cut(raw, "?")
	if first, _, _ := strings.Cut(rest, "/"); moverapi.HasRevisions(raw) && strings.Contains(first, "@") {
		return location{}, errMalformed
	}
	if hub, ok := moverapi.SplitHubURL(raw); ok {
		path := strings.TrimSuffix("/"+hub.Repository, "/") + "/" + hub.Path
		return location{scheme, hub.Kind, path, hub.Revision, shown}, checkSegments(path + "/" + hub.Revision)
	}
	if scheme == moverapi.SchemeRegistry {
		registry, repository, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
		var revision string
		if i := strings.IndexAny(repository, ":@"); i >= 0 {
			repository, revision = repository[:i], repository[i:]
		}
		return location{scheme, strings.Map(lowerASCII, registry), "/" + repository, revision, shown}, checkSegments(repository)
	}
	if bucket, key, ok := moverapi.SplitBucketURL(raw); ok {
		// As in the mover, a key is literal and a bucket's case matters.
		if bucket == "" || strings.ContainsAny(bucket, ":@?#") {
			return location{}, errMalformed
		}
		return location{scheme, bucket, "/" + key, "", shown}, checkSegments(key)
	}
	u, err := moverapi.ParseWebURL(raw)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" {
		return location{}, errMalformed
	}
	host := strings.Map(lowerASCII, strings.TrimSuffix(strings.TrimSuffix(u.Host, ":"+defaultPorts[u.Scheme]), ":"))
	// An encoded slash stays as it is, since servers disagree on whether it separates.
	segments := strings.Split(cmp.Or(u.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		if segment, err = url.PathUnescape(segment); err != nil {
			return location{}, errMalformed
		}
		segments[i] = slashEscaper.Replace(segment)
	}
	l := location{u.Scheme, host, strings.Join(segments, "/"), "", u.Scheme + "://" + host + u.EscapedPath()}
	// A password with an unescaped slash is parsed as a port and a path.
	if strings.Contains(raw, "@") && u.User == nil {
		l.shown = u.Scheme + "://..."
	}
	return l, checkSegments(u.Path)
}

var slashEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// lowerASCII leaves alone the letters whose lower case is another host's name.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// climbDecoder undoes one round of encoding, of the characters that can spell "../".
var climbDecoder = strings.NewReplacer(
	"%25", "%", "%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%5c", `\`, "%5C", `\`, "%3b", ";", "%3B", ";")

// checkSegments refuses what any server or proxy may read as a step up: behind a
// backslash, before a ";parameter", or after decoding once more.
func checkSegments(path string) error {
	const maxRounds = 4
	for range maxRounds {
		decoded := climbDecoder.Replace(path)
		if decoded != path {
			path = decoded
			continue
		}
		for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
			if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
				return errDotSegment
			}
		}
		return nil
	}
	return errEncoding
}

// within compares whole segments: /linux covers /linux/a, and not /linux-private.
// An entry that names a revision covers no other.
func (l location) within(allowed []v1alpha1.SourcePrefix) bool {
	return slices.ContainsFunc(allowed, func(entry v1alpha1.SourcePrefix) bool {
		prefix, err := parseLocation(string(entry))
		return err == nil && l.scheme == prefix.scheme && l.host == prefix.host && (prefix.revision == "" || l.revision == prefix.revision) &&
			(l.path == prefix.path || strings.HasPrefix(l.path, strings.TrimSuffix(prefix.path, "/")+"/"))
	})
}
