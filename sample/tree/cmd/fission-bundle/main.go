// One binary that runs as the router or as the executor.
package main

import (
	"flag"
	"log"

	"example.com/fission-sample/pkg/executor"
	"example.com/fission-sample/pkg/kube"
	"example.com/fission-sample/pkg/metrics"
	"example.com/fission-sample/pkg/router"
	"example.com/fission-sample/pkg/signals"
)

func main() {
	routerPort := flag.String("routerPort", "", "run the router on this port")
	executorPort := flag.String("executorPort", "", "run the executor on this port")
	executorURL := flag.String("executorUrl", "http://executor.fission", "where the router finds the executor")
	flag.Parse()
	signals.ExitOnTerm()

	api, err := kube.InCluster()
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(metrics.Serve(":8080")) }()
	switch {
	case *routerPort != "":
		log.Fatal(router.Serve(api, ":"+*routerPort, *executorURL))
	case *executorPort != "":
		log.Fatal(executor.Serve(api, ":"+*executorPort))
	default:
		log.Fatal("pass --routerPort or --executorPort")
	}
}
