package webhook

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/time/rate"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
)

func TestConnectionsAreKeptOnlyUnderLoad(t *testing.T) {
	server := hangUp(webhookserver.NewServer(webhookserver.Options{}))
	server.closes = rate.NewLimiter(0, 1)
	server.Register("/hook", http.NotFoundHandler())
	for i, want := range []string{"close", ""} {
		answer := httptest.NewRecorder()
		server.WebhookMux().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/hook", nil))
		if got := answer.Header().Get("Connection"); got != want {
			t.Errorf("call %d has Connection: %q, want %q", i, got, want)
		}
	}
}
