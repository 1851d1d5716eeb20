package source

import (
	"net/url"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// checkEndpoint refuses a server that the Secret names under key, unless it is
// under one of spec.AllowedSources. A repository's name says nothing about whose
// server answers for it, and whoever judged the URL could not read the Secret.
func checkEndpoint(spec moverapi.ImportSpec, key string, endpoint *url.URL) error {
	if len(spec.AllowedSources) == 0 {
		return nil
	}
	path := strings.TrimSuffix(endpoint.EscapedPath(), "/") + "/"
	covers := func(entry string) bool {
		allowed, err := url.Parse(entry)
		return err == nil && originOf(allowed) == originOf(endpoint) && strings.HasPrefix(path, strings.TrimSuffix(allowed.EscapedPath(), "/")+"/")
	}
	// A server may read either as a step up.
	if strings.Contains(path, "..") || strings.Contains(path, "%") || !slices.ContainsFunc(spec.AllowedSources, covers) {
		return badCredentials("the server in %s, %s, is not under the Profile's importer.allowedSources; have it added", key, originOf(endpoint))
	}
	return nil
}
