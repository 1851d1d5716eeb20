//go:build servers

package servers

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/cluster/process"
)

// nginxConfig serves the same files under each location. Its arguments are the
// ports for plain HTTP, for TLS with HTTP/2, and for a second host.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	log_format brief '$status $request_uri';
	access_log access.log brief;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	limit_conn_zone $uri zone=connections:1m;
	limit_req_zone $uri zone=requests:1m rate=1r/m;
	default_type application/octet-stream;
	absolute_redirect off;
	server {
		listen 127.0.0.1:%[1]d;
		listen 127.0.0.1:%[2]d ssl http2;
		listen 127.0.0.1:%[3]d;
		ssl_certificate tls.crt;
		ssl_certificate_key tls.key;
		location /plain/ { alias files/; autoindex on; }
		location /slow/ { alias files/; limit_rate 4m; }
		location /one-connection/ { alias files/; limit_rate 16m; limit_conn connections 1; }
		location /two-connections/ { alias files/; limit_rate 16m; limit_conn connections 2; limit_conn_status 429; }
		location /one-request/ { alias files/; limit_rate 16m; limit_req zone=requests; }
		location /no-ranges/ { alias files/; limit_rate 16m; max_ranges 0; }
		location /no-etag/ { alias files/; etag off; }
		location /no-length/ { alias files/; sub_filter_types *; sub_filter "never found" ""; }
		location /gzip/ { alias files/; gzip on; gzip_types *; }
		location /always-gzip/ { alias files/; gzip_static always; }
		location /private/ { alias files/; auth_basic files; auth_basic_user_file users; }
		location /signed/ {
			alias files/;
			limit_rate 4m;
			secure_link $arg_md5,$arg_expires;
			secure_link_md5 "$secure_link_expires$uri key";
			if ($secure_link = "") { return 403; }
			if ($secure_link = "0") { return 410; }
		}
		location = /moved/disk.img { return 301 "../plain/a disk ü.img"; }
		location = /mirror/disk.img { return 302 http://127.0.0.1:%[3]d/slow/disk.img; }
		location = /ticket/disk.img { add_header Set-Cookie "ticket=1; Path=/"; return 302 /members/disk.img; }
		location /members/ { alias files/; if ($cookie_ticket != 1) { return 403; } }
		location = /portal/disk.img { return 302 /login; }
		location = /login { default_type text/html; return 200 "<html><title>Please sign in</title></html>"; }
	}
}`

type nginx struct {
	// plain and secure are URLs with no path.
	plain, secure string
	dir, ca       string
	content       files
}

func startNginx(t *testing.T) nginx {
	ca, err := peercert.NewAuthority("nginx-ca", 0)
	must(t, err)
	pair, err := ca.Issue(peercert.Request{Hosts: []string{loopback}})
	must(t, err)
	disk, text := noise(t, 1, 24<<20), strings.Repeat("a line of text\n", 1<<16)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = io.WriteString(packer, text)
	must(t, err)
	must(t, packer.Close())
	plain, secure := freePort(t), freePort(t)
	n := nginx{
		plain: "http://" + process.Address(loopback, plain), secure: "https://" + process.Address(loopback, secure),
		ca: string(ca.Cert), content: files{"disk.img": disk},
	}
	n.dir = files{
		"nginx.conf": fmt.Sprintf(nginxConfig, plain, secure, freePort(t)), "users": "me:{PLAIN}pass word\n",
		"ca.crt": n.ca, "tls.crt": string(pair.Cert), "tls.key": string(pair.Key),
		"files/disk.img": disk, "files/a disk ü.img": disk, "files/empty": "", "files/text": text, "files/text.gz": packed.String(),
	}.write(t)
	startServer(t, n.dir, plain, "nginx", "-p", n.dir+"/", "-c", "nginx.conf", "-e", "stderr")
	return n
}

// curl returns a directory with what curl makes of a URL.
func (n nginx) curl(t *testing.T, url string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	name, _, _ := strings.Cut(path.Base(url), "?")
	_, err := process.Output(command(t, nil, "curl", append(flags,
		"--fail", "--location", "--cookie", "", "--cacert", filepath.Join(n.dir, "ca.crt"), "--output", filepath.Join(dir, name), url)...))
	must(t, err)
	return dir
}

func (n nginx) signedLink(expires time.Time) string {
	sum := md5.Sum(fmt.Appendf(nil, "%d/signed/disk.img key", expires.Unix()))
	return fmt.Sprintf("%s/signed/disk.img?md5=%s&expires=%d", n.plain, base64.RawURLEncoding.EncodeToString(sum[:]), expires.Unix())
}

// requests counts the finished requests whose status and URI start so.
func (n nginx) requests(t *testing.T, start string) int {
	log, err := os.ReadFile(filepath.Join(n.dir, "access.log"))
	must(t, err)
	return strings.Count("\n"+string(log), "\n"+start)
}

func TestNginxGivesUsWhatItGivesCurl(t *testing.T) {
	n := startNginx(t)
	for _, name := range []string{
		"plain/disk.img", "plain/empty", "one-connection/disk.img", "two-connections/disk.img", "no-ranges/disk.img", "no-etag/disk.img",
		"no-length/disk.img", "gzip/text", "always-gzip/text", "moved/disk.img", "ticket/disk.img",
	} {
		t.Run(name, func(t *testing.T) {
			for _, url := range []string{n.plain + "/" + name, n.secure + "/" + name} {
				(&importRun{url: url, secret: files{moverapi.KeyCA: n.ca}}).run(t).wantSameAs(n.curl(t, url))
			}
		})
	}
	t.Run("password", func(t *testing.T) {
		r := importRun{url: n.plain + "/private/disk.img"}
		r.run(t).wantFailure(moverapi.ReasonUnauthorized, "401", "had no credentials")
		r.secret = files{moverapi.KeyUsername: "me", moverapi.KeyPassword: "wrong word"}
		r.run(t).wantFailure(moverapi.ReasonUnauthorized, "401", "check that the credentials")
		r.secret[moverapi.KeyPassword] = "pass word"
		r.run(t).wantSameAs(n.curl(t, r.url, "--user", "me:pass word"))
	})
}

func TestNginxWithLimitsAndLinks(t *testing.T) {
	n := startNginx(t)
	t.Run("one request a minute", func(t *testing.T) {
		(&importRun{url: n.plain + "/one-request/disk.img"}).run(t).wantFiles(n.content)
	})
	t.Run("a redirector is asked once, and its mirror for ranges", func(t *testing.T) {
		(&importRun{url: n.plain + "/mirror/disk.img"}).run(t).wantFiles(n.content)
		if asked, ranges := n.requests(t, "302 /mirror/"), n.requests(t, "206 /slow/"); asked != 1 || ranges < 2 {
			t.Errorf("the redirector was asked %d times, and the mirror for %d ranges", asked, ranges)
		}
	})
	t.Run("a link that expires on the way", func(t *testing.T) {
		// The download takes twice as long as the link lasts.
		(&importRun{url: n.signedLink(time.Now().Add(4 * time.Second)), flags: []string{"--bandwidth-limit", "3Mi"}}).run(t).wantFiles(n.content)
	})
	t.Run("an expired link", func(t *testing.T) {
		(&importRun{url: n.signedLink(time.Now().Add(-time.Hour))}).run(t).wantFailure(moverapi.ReasonNotFound, "410", "get a new one")
	})
	t.Run("a login page", func(t *testing.T) {
		(&importRun{url: n.plain + "/portal/disk.img"}).run(t).wantFailure(moverapi.ReasonUnauthorized, `"Please sign in"`)
	})
	t.Run("a directory", func(t *testing.T) {
		(&importRun{url: n.plain + "/plain/"}).run(t).wantFailure(moverapi.ReasonInvalidSpec, "cannot list")
	})
	for _, location := range []string{"plain", "no-ranges"} {
		t.Run("resume from "+location, func(t *testing.T) {
			r := importRun{url: n.plain + "/" + location + "/disk.img"}
			r.interrupt(t)
			r.run(t).wantFiles(n.content).wantResumed()
		})
	}
}
