package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	// maxReasonBytes is how much of an error's body is read.
	maxReasonBytes = 32 << 10
	maxQuotedRunes = 200
)

// serverReason is what a server says about a refusal.
type serverReason struct {
	// code is a word such as NoSuchKey.
	code    string
	message string
	// region is where an S3 store says that the bucket is.
	region string
}

var errorCode = regexp.MustCompile(`^[A-Za-z_]{1,50}$`)

// parseReason takes only the code and the message of a structured error: S3 echoes keys and signatures in the rest.
func parseReason(header http.Header, body []byte) serverReason {
	var r serverReason
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case !strings.HasPrefix(http.DetectContentType(body), "text/"):
	case bytes.HasPrefix(body, []byte("{")):
		r = jsonReason(body)
	case bytes.Contains(body, []byte("<Error")):
		var reply struct{ Code, Message, Region string }
		_ = xml.Unmarshal(body, &reply) // What came before a fault is still of use.
		r = serverReason{reply.Code, reply.Message, reply.Region}
	default:
		r.message = visibleText(body)
	}
	r.code = cmp.Or(r.code, header.Get("X-Error-Code"))
	r.message = cmp.Or(header.Get("X-Error-Message"), r.message)
	r.region = cmp.Or(header.Get(regionHeader), r.region)
	if !errorCode.MatchString(r.code) {
		r.code = ""
	}
	return r
}

// jsonReason knows the replies of Google, registries, Hugging Face, OAuth and RFC 9457.
func jsonReason(body []byte) serverReason {
	var reply struct {
		Message, Detail, Title string
		Description            string `json:"error_description"`
		Error                  json.RawMessage
		Errors                 []struct{ Code, Message string }
	}
	var plain string
	var nested struct{ Message string }
	// A field of another type stays empty, and the others are still filled.
	_ = json.Unmarshal(body, &reply)
	_ = json.Unmarshal(reply.Error, &plain)
	_ = json.Unmarshal(reply.Error, &nested)
	if len(reply.Errors) > 0 {
		return serverReason{code: reply.Errors[0].Code, message: reply.Errors[0].Message}
	}
	return serverReason{message: cmp.Or(reply.Message, reply.Description, nested.Message, plain, reply.Detail, reply.Title)}
}

// visibleText is what a browser would show of a page. Plain text comes back as it is.
func visibleText(page []byte) string {
	var parts []string
	hidden := false
	for tokens := html.NewTokenizer(bytes.NewReader(page)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return strings.Join(parts, " ")
		case html.StartTagToken:
			// The tokenizer gives the inside of these as one text, markup and all.
			name, _ := tokens.TagName()
			hidden = strings.Contains(" script style noscript iframe noembed noframes textarea xmp plaintext ", " "+string(name)+" ")
		case html.TextToken:
			// A heading often repeats the title.
			if text := strings.TrimSpace(string(tokens.Text())); !hidden && text != "" && (len(parts) == 0 || text != parts[0]) {
				parts = append(parts, text)
			}
		default:
			hidden = false
		}
	}
}

// withoutMarkup leaves nothing that could end a quotation, or pass for a tag.
var withoutMarkup = strings.NewReplacer(`"`, "'", "`", "'", "<", " ", ">", " ")

// quotable returns the start of a server's text, on one line. It hides secrets
// before it cuts, since half of one would no longer be found.
func quotable(text string, req *http.Request, redactor *Redactor) string {
	// A server may echo whatever it was sent.
	var sent Redactor
	for _, hop := range hops(req) {
		sent.Add(hop.URL.RawQuery)
		for parameter := range strings.SplitSeq(hop.URL.RawQuery, "&") {
			_, value, _ := strings.Cut(parameter, "=")
			decoded, _ := url.QueryUnescape(value)
			sent.Add(value, decoded)
		}
		for _, cookie := range hop.Cookies() {
			sent.Add(cookie.Value)
		}
		_, login, _ := strings.Cut(hop.Header.Get("Authorization"), " ")
		sent.Add(login)
	}
	text = redactor.hide(sent.hide(text))
	text = sent.Clean(strings.Join(strings.Fields(text), " "))
	text = strings.Join(strings.Fields(withoutMarkup.Replace(text)), " ")
	if utf8.RuneCountInString(text) > maxQuotedRunes {
		return string([]rune(text)[:maxQuotedRunes]) + "…"
	}
	return text
}

func isHTML(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/html")
}
