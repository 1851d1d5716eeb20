package source

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const hubErrorCode = "X-Error-Code"

// advise says what to do about the refusals that the Hub's own client tells apart.
// It leaves the rest as they are, such as a spent quota and those of the CDN.
func (h *hubStore) advise(err error) error {
	r, refused := errors.AsType[refusal](err)
	if _, passing := errors.AsType[transient](err); !refused || passing && r.header.Get(hubErrorCode) == "" {
		return err
	}
	reason, advice := moverapi.ReasonUnauthorized, ""
	switch code := r.header.Get(hubErrorCode); {
	case code == "RevisionNotFound":
		reason, advice = moverapi.ReasonNotFound, "the repository has no such branch, tag or commit; write a slash in a branch's name as %2F"
	case code == "EntryNotFound":
		reason, advice = moverapi.ReasonNotFound, "this revision has no such path; end a folder with a slash, and put a revision after @"
	case code == "GatedRepo" && h.token == "":
		advice = fmt.Sprintf("the repository is gated, so accept its terms at %s/%s and give that account's token as %s", h.endpoint, h.name(), moverapi.KeyHubToken)
	case code == "GatedRepo":
		advice = fmt.Sprintf("the repository is gated, so accept its terms at %s/%s with the account of %s, wait for approval, and check that the token is current and may read gated repositories",
			h.endpoint, h.name(), moverapi.KeyHubToken)
	case strings.Contains(r.message, "resource is disabled"):
		advice = "the Hub has disabled the repository, so use another"
	case r.status == http.StatusUnauthorized && h.token != "":
		advice = moverapi.KeyHubToken + " is wrong, expired or revoked, so make a new one"
	case r.status == http.StatusUnauthorized, code == "RepoNotFound":
		// The Hub does not tell a private repository from one that is not there.
		advice = fmt.Sprintf("the repository does not exist or is private, so check its name (a dataset's starts with hf://datasets/), and give a token that may read it as %s", moverapi.KeyHubToken)
		if r.status == http.StatusNotFound {
			reason = moverapi.ReasonNotFound
		}
	default:
		return err
	}
	text := fmt.Sprintf("%d %s", r.status, http.StatusText(r.status))
	if r.message != "" {
		text += `: "` + r.message + `"`
	}
	return failure.New(reason, "%s; %s", text, advice)
}
