// Package signals ends the process when Kubernetes asks.
package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// ExitOnTerm drains nothing, so that a roll is quick.
func ExitOnTerm() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-stop
		os.Exit(0)
	}()
}
