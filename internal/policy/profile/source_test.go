package profile

import (
	"strings"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestAllowsSource(t *testing.T) {
	spec := &v1alpha1.ProfileSpec{Importer: v1alpha1.ImporterSettings{AllowedSources: []v1alpha1.SourcePrefix{
		"https://images.example", "http://Mirror.example:80/pub/", "https://files.example:8443/linux", "http://[::1]:81/",
		"s3://datasets/", "gs://models/open/", "https://s3.example/datasets/",
		"hf://org/", "hf://other/model", "hf://datasets/org/set@v1", "az://account/open", "oci://r.example:5000/models/", "oci://r.example/disk:1",
	}}}
	for _, c := range []struct {
		url, endpoint string
		allowed       bool
	}{
		{"https://images.example/a.img", "", true},
		{"HTTPS://IMAGES.example:443/a..b?sig=SECRET/../", "", true},
		{"https://user:SECRET@images.example/a", "", true},
		{"http://mirror.example/%70ub/100%25.img", "", true},
		{"https://files.example:8443/linux", "", true},
		{"https://files.example:8443/linux/a%2Fb", "", true},
		{"http://[::1]:81/a", "", true},
		{"s3://datasets", "", true},
		{"s3://datasets/a/", "https://S3.example:443/", true},
		{"gs://models/open/a", "", true},
		{"S3://datasets/a", "", true},
		{"hf://models/org/any@refs/pr/1/", "", true},
		{"hf://other/model@v2/file", "", true},
		{"hf://datasets/org/set@v1/", "", true},
		{"az://account/open/a", "", true},
		{"oci://R.example:5000/models/llama:3", "", true},
		{"oci://r.example/disk:1", "", true},

		{"https://images.example.evil/a?sig=SECRET", "", false},
		{"https://images.example:SECRET@evil.example/a", "", false},
		{"https://user:12/SECRET@evil.example/a", "", false},
		{"https://user:SECRET%zz@evil.example/a", "", false},
		{"https://evil.example#@images.example/SECRET", "", false},
		{"https://evil.example/https://images.example/", "", false},
		{"https://İmages.example/a", "", false},
		{"http://images.example/a", "", false},
		{"https://images.example:80/a", "", false},
		{"https://files.example/linux/a", "", false},
		{"https://files.example:8443/linux-private/a", "", false},
		{"https://files.example:8443/linux%2Fa", "", false},
		{"http://mirror.example/PUB/a", "", false},
		{"http://mirror.example/pub/../a", "", false},
		{"http://mirror.example/pub/%2e%2E/a", "", false},
		{"http://mirror.example/pub/..%2fa", "", false},
		{"http://mirror.example/pub/%252e%252e/a", "", false},
		{"http://mirror.example/pub/%25252525252e%25252525252e/a", "", false},
		{"http://mirror.example/pub/..;x/a", "", false},
		{`http://mirror.example/pub/..\a`, "", false},
		{"s3://datasets-private/a?SECRET", "", false},
		{"s3://key:SECRET@datasets/a", "", false},
		{"s3://datasets/../private/a", "", false},
		{"gs://datasets/a", "", false},
		{"gs://models/open", "", false},
		{"s3://datasets/a", "https://evil.example?SECRET", false},
		{"s3://datasets/a", "http://s3.example", false},
		{"s3://private/a", "https://images.example", false},
		{"S3://datasets/a", "https://evil.example", false},
		{"hf://org-private/any", "", false},
		{"hf://other/model-2", "", false},
		{"hf://org/any/../../evil/model/", "", false},
		{"hf://datasets/org/any", "", false},
		{"hf://datasets/org/set", "", false},
		{"az://account/open-not/a", "", false},
		{"oci://r.example/models/llama:3", "", false},
		{"oci://r.example/disk:1@sha256:00", "", false},
		{"oci://user:SECRET@r.example/disk:1", "", false},
		{"file:///etc/passwd", "", false},
		{"", "", false},
	} {
		err := AllowsSource(spec, c.url, c.endpoint)
		if (err == nil) != c.allowed || err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s at %q: got %v, want allowed: %t", c.url, c.endpoint, err, c.allowed)
		}
		if err := AllowsSource(&v1alpha1.ProfileSpec{}, c.url, c.endpoint); err != nil {
			t.Errorf("%s with no list: %v", c.url, err)
		}
	}
}
