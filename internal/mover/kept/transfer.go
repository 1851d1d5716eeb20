package kept

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// serveFor ends a server whose command was cut off before it could remove it.
	serveFor = 30 * time.Minute
	dialFor  = time.Minute
)

var errNothing = errors.New("nothing matches that path; kubectl stow kept lists what was kept")

// tlsConfig trusts only the holder of the same key.
func tlsConfig(dir string) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(dir, moverapi.KeyTLSCert), filepath.Join(dir, moverapi.KeyTLSKey))
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(own.Leaf)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, ServerName: keptapi.ServerName,
		RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// Serve answers one Fetch with the selected files of dir, and then returns.
func Serve(ctx context.Context, listener net.Listener, tlsDir, dir string, s Selection) error {
	config, err := tlsConfig(tlsDir)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	unasked, served := time.NewTimer(serveFor), make(chan error, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !unasked.Stop() {
			http.Error(w, "the files have been served", http.StatusGone)
			return
		}
		// A tar that ends early can look whole, so the trailer has the last word.
		w.Header().Set("Trailer", outcomeTrailer)
		err, outcome := pack(w, root, s), outcomeComplete
		if err != nil {
			outcome = err.Error()
		}
		w.Header().Set(outcomeTrailer, url.QueryEscape(outcome))
		served <- err
	})
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }() // It ends with Shutdown.
	select {
	case err = <-served:
	case <-unasked.C:
		err = errors.New("nobody has come for the files")
	case <-ctx.Done():
	}
	return errors.Join(err, server.Shutdown(ctx), ctx.Err())
}

const outcomeTrailer, outcomeComplete = "Kubestow-Outcome", "complete"

// pack names each entry by its path from the selected one, which is ".". The directories above that are "..", "../.." and so on.
func pack(w io.Writer, root *os.Root, s Selection) error {
	archive, found := tar.NewWriter(w), false
	err := s.each(root, func(place, name string, info fs.FileInfo) (err error) {
		var link string
		var content io.Reader = strings.NewReader("")
		switch {
		case info.Mode().IsRegular():
			file, err := root.Open(place)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			content = file
		case info.Mode().Type() == fs.ModeSymlink:
			if link, err = root.Readlink(place); err != nil {
				return err
			}
		case !info.IsDir():
			// A socket, a pipe or a device has no data.
			return nil
		}
		header, err := tar.FileInfoHeader(info, link)
		if err == nil {
			header.Name, err = filepath.Rel(s.Path, name)
			header.Format, found = tar.FormatPAX, found || filepath.IsLocal(header.Name)
		}
		if err == nil {
			err = archive.WriteHeader(header)
		}
		if err == nil {
			_, err = io.Copy(archive, content)
		}
		return err
	})
	if err == nil && !found {
		return errNothing
	} else if err != nil {
		return err
	}
	return archive.Close()
}

// Fetch puts what a server has at the clean path to in dir. A file that exists stays, unless overwrite is set.
func Fetch(ctx context.Context, address, tlsDir, dir, to string, overwrite bool) (Tally, error) {
	config, err := tlsConfig(tlsDir)
	if err != nil {
		return Tally{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Tally{}, err
	}
	defer func() { _ = root.Close() }()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address, nil)
	if err != nil {
		return Tally{}, err
	}
	transport := &http.Transport{TLSClientConfig: config, DialContext: dialPatiently, DisableKeepAlives: true, DisableCompression: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Tally{}, fmt.Errorf("cannot reach the pod that has the files, for which a NetworkPolicy must admit port %d: %w", moverapi.SyncPort, err)
	}
	defer func() { _ = response.Body.Close() }()
	u := &unpacker{root: root, to: to, overwrite: overwrite}
	err = u.unpack(tar.NewReader(response.Body))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return u.Tally, err
	}
	_, _ = io.Copy(io.Discard, response.Body) // A failure leaves no trailer.
	if outcome, _ := url.QueryUnescape(response.Trailer.Get(outcomeTrailer)); outcome != outcomeComplete {
		err = errors.New(cmp.Or(outcome, "the transfer was cut off"))
	}
	return u.Tally, err
}

// dialPatiently allows for a server that has only just started.
func dialPatiently(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialFor)
	defer cancel()
	for {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			return conn, nil
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(200 * time.Millisecond):
		}
	}
}
