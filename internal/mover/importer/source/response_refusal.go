package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A refusal is a response that is no success, with what a store needs to judge it for itself.
type refusal struct {
	error
	status int
	header http.Header
	// origin is whose answer it is, which differs from the request's if redirected.
	origin     string
	redirected bool
	serverReason
	// account is the status and the server's words, with no advice.
	account string
}

func (r refusal) Unwrap() error { return r.error }

// saying gives a refusal a store's own reason and advice, and makes it final.
func (r refusal) saying(reason moverapi.Reason, advice string) refusal {
	r.error = failure.New(reason, "%s; %s", r.account, advice)
	return r
}

// redirectedAttempts gives a redirector a few chances to pick another mirror, or to sign a new link.
const redirectedAttempts = 4

// refusalOf reads a response that is no success, and says what to do about it.
func refusalOf(resp *http.Response, redactor *Redactor) refusal {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReasonBytes))
	r := refusal{status: resp.StatusCode, header: resp.Header, serverReason: parseReason(resp.Header, body)}
	if r.status == http.StatusRequestedRangeNotSatisfiable {
		r.error = errBadRange
		return r
	}
	status := strings.TrimSpace(fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)))
	text := status
	if r.code != "" {
		text += " (" + r.code + ")"
	}
	redirected := resp.Request.Response != nil
	if redirected {
		text += " from " + resp.Request.URL.Host + ", after a redirect"
	}
	// Many pages only repeat the status.
	if r.message = quotable(r.message, resp.Request, redactor); !strings.Contains(strings.ToLower(status), strings.ToLower(r.message)) {
		text += `: "` + r.message + `"`
	}
	r.account, r.origin, r.redirected = text, originOf(resp.Request.URL), redirected
	reason, advice, passing := r.judge(resp.Request)
	var after time.Duration
	if passing {
		if after = r.pause(time.Now()); after > 0 {
			advice = fmt.Sprintf("the server asks for a pause of %s", after)
		}
	}
	if advice != "" {
		text += "; " + advice
	}
	r.error = failure.New(reason, "%s", text)
	switch {
	case passing:
		r.error = transient{error: r.error, after: after}
	case redirected && (r.status == http.StatusForbidden || reason == moverapi.ReasonNotFound):
		r.error = transient{error: r.error, attempts: redirectedAttempts}
	}
	return r
}

// isArchived knows the codes of S3 and of Azure.
func isArchived(err error) bool {
	refused, _ := errors.AsType[refusal](err)
	return refused.code == "InvalidObjectState" || refused.code == "BlobArchived"
}

const renewLink = "the link may have expired or been used up, so get a new one"

// judge returns the reason, what the user can do, and whether the trouble may pass by itself.
func (r refusal) judge(req *http.Request) (reason moverapi.Reason, advice string, passing bool) {
	if isArchived(r) {
		return moverapi.ReasonNotFound, "the object is archived, so restore it in its store first, which can take hours", false
	}
	// These are the codes of S3, and of the stores that imitate it.
	switch r.code {
	case "RequestTimeTooSkewed":
		return moverapi.ReasonUnauthorized, "this node's clock differs from the store's, so correct the clock", false
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "IllegalLocationConstraintException", "InvalidRegion":
		return moverapi.ReasonNetwork, "set the bucket's region, and an endpoint in that region", false
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		return moverapi.ReasonUnauthorized, "renew the temporary credentials, or the link that they signed", false
	case "InvalidAccessKeyId":
		return moverapi.ReasonUnauthorized, "check the access key, and set the endpoint if the store is not AWS", false
	case "SignatureDoesNotMatch":
		return moverapi.ReasonUnauthorized, "check the secret key, or that a signed link was copied whole", false
	case "NoSuchBucket":
		return moverapi.ReasonNotFound, "check the bucket's name, and set the endpoint if the store is not AWS", false
	case "RequestTimeout":
		return moverapi.ReasonNetwork, "", true
	}
	hasLogin, hasQuery := req.Header.Get("Authorization") != "", req.URL.RawQuery != ""
	switch status := r.status; {
	case status == http.StatusNetworkAuthenticationRequired:
		return moverapi.ReasonUnauthorized, "the network wants a login at its portal, so have this node let through, or set HTTPS_PROXY", false
	case status == http.StatusProxyAuthRequired:
		return moverapi.ReasonUnauthorized, "put the proxy's user and password in HTTP_PROXY and HTTPS_PROXY", false
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && r.header.Get("X-Ratelimit-Remaining") == "0":
		return moverapi.ReasonNetwork, "the server limits requests, so try later, or with credentials that have a larger quota", true
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return moverapi.ReasonNetwork, "", true
	case status == http.StatusGone && hasQuery:
		return moverapi.ReasonNotFound, renewLink, false
	case status == http.StatusNotFound, status == http.StatusGone:
		return moverapi.ReasonNotFound, "", false
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
		return moverapi.ReasonNetwork, "", false
	case hasLogin:
		return moverapi.ReasonUnauthorized, "check that the credentials are current and may read this", false
	case hasQuery && looksSigned.MatchString(req.URL.RawQuery), strings.Contains(strings.ToLower(r.message), "expired"):
		return moverapi.ReasonUnauthorized, renewLink, false
	case leftOrigin(req):
		return moverapi.ReasonUnauthorized, "credentials are not sent on to another host, so if that one needs them, use its URL", false
	default:
		return moverapi.ReasonUnauthorized, "the request had no credentials, so give some if this is private", false
	}
}

var (
	looksSigned = regexp.MustCompile(`(?i)(sig|signature|token|ticket|expires|md5|hmac)=`)
	// rateLimitReset finds the seconds in `"api";r=0;t=55`, and in the earlier draft's `remaining=0, reset=55`.
	rateLimitReset = regexp.MustCompile(`\b(?:t|reset)=(\d+)`)
)

// pause is how long the server asks to be left alone, or zero.
func (r refusal) pause(now time.Time) time.Duration {
	// A date is by the server's clock.
	if date, err := http.ParseTime(r.header.Get("Date")); err == nil {
		now = date
	}
	text := r.header.Get("Retry-After")
	// The headers of a quota come with every response, and so explain only a refusal for that quota.
	if text == "" && r.status < http.StatusInternalServerError {
		text = cmp.Or(r.header.Get("Ratelimit-Reset"), r.header.Get("X-Ratelimit-Reset"))
		if match := rateLimitReset.FindStringSubmatch(r.header.Get("Ratelimit")); match != nil {
			text = match[1]
		}
	}
	until, err := http.ParseTime(text)
	if err != nil {
		whole, _, _ := strings.Cut(text, ".")
		seconds, err := strconv.ParseUint(whole, 10, 32)
		if err != nil {
			return 0
		}
		// No pause lasts for decades, so such a number is a Unix time.
		if seconds < 1e9 {
			return time.Duration(seconds) * time.Second
		}
		until = time.Unix(int64(seconds), 0)
	}
	return max(until.Sub(now), 0).Round(time.Second)
}
