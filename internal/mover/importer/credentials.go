package importer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const credentialsPoll = 500 * time.Millisecond

// credentialsStamp changes when a file of the credentials does. Kubelet rewrites a
// mounted Secret only if its content has changed.
func credentialsStamp(dir string) string {
	var stamp strings.Builder
	// A directory that cannot be read has the empty stamp, until it can.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() {
			fmt.Fprintln(&stamp, entry.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// awaitCredentials spends the pause after a refusal in the pod, as only there can a
// corrected Secret be seen. It asks the source nothing, and returns how much of the
// pause is over: all of it, once the credentials are no longer those with this stamp.
func (im *Importer) awaitCredentials(ctx context.Context, refused string) time.Duration {
	im.phase.Store(moverapi.PhaseAwaitingSecret)
	began, pause := time.Now(), im.spec.AwaitCredentials
	poll := time.NewTicker(credentialsPoll)
	defer poll.Stop()
	for time.Since(began) < pause && credentialsStamp(im.spec.CredentialsDir) == refused {
		select {
		case <-ctx.Done():
			return time.Since(began)
		case <-poll.C:
		}
	}
	return pause
}
