package source

import (
	"net/http"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestHubTokenOfTheEnvironmentGoesOnlyToItsEndpoint(t *testing.T) {
	logins := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		logins <- r.Header.Get("Authorization")
		_, _ = w.Write([]byte("<html>Please log in</html>"))
	})
	t.Setenv(moverapi.KeyHubEndpoint, server.URL)
	t.Setenv(moverapi.KeyHubToken, "hf_platform\n")
	for want, keys := range map[string]map[string]string{
		"Bearer hf_platform": nil,
		"Bearer hf_tenant":   {moverapi.KeyHubToken: "hf_tenant"},
		"":                   {moverapi.KeyHubEndpoint: server.URL},
	} {
		_, err := open(t, moverapi.ImportSpec{URL: "hf://org/model", CredentialsDir: secretDir(t, keys)}).Resolve(t.Context(), "")
		if got := <-logins; got != want || err == nil || !strings.Contains(err.Error(), "does not answer as the Hub does") {
			t.Errorf("with %v it sent %q and gave %v, want %q", keys, got, err, want)
		}
	}
}

func TestAllowedSourcesBoundTheEndpointOfASecret(t *testing.T) {
	for endpoint, allowed := range map[string]bool{
		"https://Mirror.example:443/hub/": true, "https://mirror.example/hub/a": true,
		"https://mirror.example": false, "https://mirror.example/hub2": false, "https://mirror.example/hub/../a": false, "http://mirror.example/hub": false,
	} {
		// Open sends no request.
		_, err := Open(t.Context(), moverapi.ImportSpec{
			URL: "hf://org/model", AllowedSources: []string{"hf://org/", "https://mirror.example/hub"},
			CredentialsDir: secretDir(t, map[string]string{moverapi.KeyHubEndpoint: endpoint}),
		}, &Redactor{}, nil)
		if (err == nil) != allowed {
			t.Errorf("%s: got %v, want allowed: %t", endpoint, err, allowed)
		}
	}
}

func FuzzNextPageStaysOnTheEndpoint(f *testing.F) {
	f.Add(`<https://other.example/a?x=1>; rel="prev", <https://other.example/b?cursor=2>; rel="next"`)
	f.Fuzz(func(t *testing.T, link string) {
		const address = "https://hub.example/api/tree?"
		if next := nextPage(address+"recursive=true", http.Header{"Link": {link}}); next != "" && !strings.HasPrefix(next, address) {
			t.Errorf("%q leads to %q", link, next)
		}
	})
}
