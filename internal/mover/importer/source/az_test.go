package source

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
)

func TestAzureSettingsAsPeoplePasteThem(t *testing.T) {
	const public, sas = "https://acct.blob.core.windows.net", "sig=a%2Bb%3D&sp=rl"
	t.Setenv(moverapi.KeyAzureKey, "of-the-environment")
	for _, test := range []struct {
		named, key, value string
		want              azureAccount
		refusal           string
	}{
		{named: "acct", want: azureAccount{endpoint: public, key: "of-the-environment", mayUseIdentity: true}},
		{named: "Acct.dfs.core.chinacloudapi.cn", key: moverapi.KeyAzureKey, value: `"a2V5"`, want: azureAccount{endpoint: "https://acct.blob.core.chinacloudapi.cn", key: "a2V5"}},
		{named: "acct", key: moverapi.KeyAzureSAS, value: "?sp=rl&sig=a%2Bb%3D", want: azureAccount{endpoint: public, sas: sas}},
		{named: "acct", key: moverapi.KeyAzureSAS, value: public + "/c?sp=rl&sig=a+b=", want: azureAccount{endpoint: public, sas: sas}},
		{named: "acct", key: moverapi.KeyAzureConnection, value: "DefaultEndpointsProtocol=https; accountname=acct;AccountKey=a2V5==;", want: azureAccount{endpoint: public, key: "a2V5=="}},
		{named: "acct", key: moverapi.KeyAzureConnection, value: "BlobEndpoint=" + public + ";SharedAccessSignature=" + sas, want: azureAccount{endpoint: public, sas: sas}},
		{named: "acct", key: moverapi.KeyAzureConnection, value: "BlobEndpoint=https://own.example", want: azureAccount{endpoint: "https://own.example"}},
		{named: "other", key: moverapi.KeyAzureConnection, value: "AccountName=acct;AccountKey=a2V5", refusal: "is for the account"},
		{named: "other", key: moverapi.KeyAzureConnection, value: "BlobEndpoint=" + public, refusal: "is for the account"},
		{named: "acct", key: moverapi.KeyAzureConnection, value: "a2V5==", refusal: "neither"},
		{named: "acct", key: moverapi.KeyAzureSAS, value: "sv=2024-11-04", refusal: "single quotes"},
		{named: "my-container", refusal: "az://ACCOUNT/CONTAINER"},
		{named: "acct.blob.example", refusal: "no storage account"},
	} {
		got, err := findAzureAccount(test.named, secret{test.key: test.value})
		if test.want.name = "acct"; test.refusal == "" && (err != nil || got != test.want) || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%s with %s: got %+v, %v", test.named, test.value, got, err)
		}
	}
}

func azureSpec(t *testing.T, server *httptest.Server, key string) moverapi.ImportSpec {
	return moverapi.ImportSpec{URL: "az://acct/c/" + key, CredentialsDir: secretDir(t, map[string]string{moverapi.KeyAzureConnection: "BlobEndpoint=" + server.URL})}
}

// listAsAzure lists files and a marker for each directory, in pages of a few. With
// a hierarchical namespace a slash sorts lowest.
func listAsAzure(names []string, isDir map[string]bool, hierarchical bool, pageSize int) http.HandlerFunc {
	names = slices.Clone(names)
	if hierarchical {
		slices.SortFunc(names, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var entries []string
		shallow := r.FormValue("delimiter") != ""
		for _, name := range names {
			rest, under := strings.CutPrefix(name, r.FormValue("prefix"))
			size, kind := 1, "file"
			if isDir[name] {
				size, kind = 0, "directory"
			}
			properties := fmt.Sprintf("<Content-Length>%d</Content-Length>", size)
			if hierarchical {
				properties += "<ResourceType>" + kind + "</ResourceType>"
			}
			switch {
			case !under, shallow && strings.Contains(rest, "/"):
			case shallow && isDir[name]:
				entries = append(entries, "<BlobPrefix><Name>"+name+"/</Name></BlobPrefix>")
			default:
				entries = append(entries, fmt.Sprintf("<Blob><Name>%s</Name><Properties>%s</Properties><Metadata><hdi_isfolder>%t</hdi_isfolder></Metadata></Blob>", name, properties, isDir[name]))
			}
		}
		from, _ := strconv.Atoi(r.FormValue("marker"))
		to, next := min(from+pageSize, len(entries)), ""
		if to < len(entries) {
			next = strconv.Itoa(to)
		}
		_, _ = fmt.Fprintf(w, "<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", strings.Join(entries[from:to], ""), next)
	}
}

func TestAzureListingAscends(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	elements := []string{"a", "a b", "a-b", "a.txt", "a0", "b"}
	for round := range 40 {
		isDir := map[string]bool{}
		for range 1 + random.IntN(30) {
			name := "set"
			for range 1 + random.IntN(3) {
				isDir[name] = true
				name = path.Join(name, elements[random.IntN(len(elements))])
			}
			isDir[name] = isDir[name] || random.IntN(5) == 0
		}
		var want []string
		for name, dir := range isDir {
			if dir {
				name += "/"
			}
			want = append(want, name)
		}
		slices.Sort(want)
		server := serve(t, listAsAzure(slices.Sorted(maps.Keys(isDir)), isDir, round%2 == 0, 1+random.IntN(12)))
		// The store's own pages, which no later sorting has mended.
		store, got := open(t, azureSpec(t, server, "set/")).store.(lister), []string{"set/"}
		for p, first := (page{}), true; first || p.next != ""; first = false {
			var err error
			p, err = store.list(t.Context(), "set/", p.next)
			must(t, err)
			for _, object := range p.objects {
				got = append(got, object.Key)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("round %d (-want +got):\n%s", round, diff)
		}
	}
}

func TestAzureTakesNoOtherReplyForTheLastPage(t *testing.T) {
	for _, reply := range []string{"", "<html><body>Sign in</body></html>", "<EnumerationResults><Blobs><Blob></Blob></Blobs></EnumerationResults>", "<EnumerationResults><Blobs>"} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
		if p, err := open(t, azureSpec(t, server, "")).store.(lister).list(t.Context(), "", ""); err == nil {
			t.Errorf("%q: got %+v", reply, p)
		}
	}
}

func TestAzuresRefusals(t *testing.T) {
	for code, test := range map[string]struct {
		status int
		reason moverapi.Reason
		want   string
	}{
		"BlobArchived":             {409, moverapi.ReasonNotFound, "set-tier"},
		"PublicAccessNotPermitted": {409, moverapi.ReasonUnauthorized, moverapi.KeyAzureSAS},
		"ResourceNotFound":         {404, moverapi.ReasonUnauthorized, "private or does not exist"},
		"BlobNotFound":             {404, moverapi.ReasonNotFound, "end the URL with a slash"},
		"ServerBusy":               {503, moverapi.ReasonNetwork, "ServerBusy"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>"+code+"</Code></Error>", test.status)
		})
		wantFailure(t, azureSpec(t, server, "file"), test.reason, test.want)
	}
	wantFailure(t, moverapi.ImportSpec{URL: "az://acct/c/file?sv=1&sig=secret"}, moverapi.ReasonInvalidSpec, moverapi.KeyAzureSAS)
}

func TestAzureEndpointIsBoundedByAllowedSources(t *testing.T) {
	for connection, allowed := range map[string]bool{
		"AccountName=acct;AccountKey=a2V5":                                  true,
		"BlobEndpoint=https://listed.example/acct":                          true,
		"BlobEndpoint=https://other.example":                                false,
		"AccountName=acct;EndpointSuffix=other.example":                     false,
		"AccountName=acct;BlobEndpoint=https://other.blob.core.windows.net": false,
	} {
		_, err := Open(t.Context(), moverapi.ImportSpec{
			URL: "az://acct/c/", AllowedSources: []string{"az://acct/", "https://listed.example/"},
			CredentialsDir: secretDir(t, map[string]string{moverapi.KeyAzureConnection: connection}),
		}, &Redactor{}, func(error) {})
		if (err == nil) != allowed {
			t.Errorf("%s: got %v", connection, err)
		}
	}
}

func TestAzureWorkloadIdentity(t *testing.T) {
	useAzureIdentity(t)
	through := func(spec moverapi.ImportSpec) *Source {
		return openThrough(t, httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch token := r.Header.Get("Authorization"); {
			case r.Host == "entra.example":
				serveEntra(w, r)
			case r.Host == "acct.blob.core.windows.net" && token == "Bearer for-https://storage.azure.com/.default", r.Host == "own.example" && token == "":
				_, _ = io.WriteString(w, "content")
			default:
				t.Errorf("%s was asked with %q", r.Host, token)
			}
		})), spec)
	}
	spec := moverapi.ImportSpec{URL: "az://acct/c/file"}
	must(t, readContent(t, through(spec)))
	t.Setenv("AZURE_CLIENT_ID", "another")
	wantRefusal(t, readContent(t, through(spec)), moverapi.ReasonUnauthorized, "AADSTS700213", "federated credential")
	spec.CredentialsDir = secretDir(t, map[string]string{moverapi.KeyAzureConnection: "BlobEndpoint=https://own.example"})
	must(t, readContent(t, through(spec)))
}

// FuzzStoreSettings gives one text to each parser of the registries' and Azure's.
func FuzzStoreSettings(f *testing.F) {
	for _, seed := range []string{
		"r.example:5000/a/b:1", "AccountName=acct;AccountKey=a2V5;EndpointSuffix=x", "BlobEndpoint=https://a/b;SharedAccessSignature=sig=a",
		`{"auths":{"https://*.example/v1/":{"auth":"YTpi"}}}`, string(images.Artifact(images.File("a", "1"), images.File("b/c", "2")).Data),
		string(images.Index(images.Image().For("linux/amd64")).Data), string(images.Image(images.Layer()).Data),
	} {
		f.Add(seed)
	}
	known, _ := parseImageReference("oci://r.example/a")
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := parseImageReference("oci://" + text); err == nil && (!fs.ValidPath(ref.Repository) || strings.ContainsAny(ref.Repository+ref.Reference, "?#%")) {
			t.Errorf("the reference %+v is not safe in a URL", ref)
		}
		if login, doubt, err := loginFromConfig("config", text, known); err == nil && login.Password != "" && doubt != "" {
			t.Errorf("a login with the doubt %q", doubt)
		}
		for _, key := range azureScheme.loginKeys {
			if a, err := findAzureAccount("acct", secret{key: text}); err == nil && (strings.ContainsAny(a.endpoint, "?#") || strings.ContainsAny(a.sas, "# \r\n") || a.mayUseIdentity && text != "") {
				t.Errorf("the account %+v is not safe", a)
			}
		}
		m, err := parseManifest([]byte(text))
		if err != nil {
			return
		}
		_, _ = pickManifest(m.Manifests, "amd64")
		blobs, _ := blobsOf(m, m.hasImageConfig(), moverapi.Selection{})
		objects, _ := arrange(blobs, false)
		for i, object := range objects {
			if !fs.ValidPath(object.Key) || !moverapi.IsRevision(object.Digest) || i > 0 && objects[i-1].Key >= object.Key {
				t.Errorf("bad objects: %+v", objects)
			}
		}
	})
}
