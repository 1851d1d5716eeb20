// Command local-cluster is behind `make up`, `make down` and `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/demo"
)

func main() {
	commands := map[string]func(ctx context.Context, dir string) error{"up": up, "down": down, "demo": runDemo, serveCommand: serve}
	if len(os.Args) != 3 || commands[os.Args[1]] == nil || os.Args[2] == "" {
		fmt.Fprintln(os.Stderr, "usage: local-cluster up|down|demo DIRECTORY")
		os.Exit(2)
	}
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := commands[os.Args[1]](ctx, os.Args[2])
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "local-cluster %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func runDemo(ctx context.Context, dir string) (err error) {
	release, err := lock(dir)
	if err != nil {
		return err
	}
	defer release()
	defer func() { err = errors.Join(err, cluster.RemoveData(dir)) }()

	fmt.Println("Starting a throwaway cluster: a real control plane, KubeStow from its chart, and six nodes.")
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir, Nodes: cluster.DefaultNodes()})
	if err != nil {
		return err
	}
	defer c.Stop()
	if err := errors.Join(demo.Run(ctx, c, os.Stdout), c.Err()); err != nil {
		return fmt.Errorf("%w\nThe logs are in %s/logs", err, dir)
	}
	return nil
}
