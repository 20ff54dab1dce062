// Package metrics keeps counters, and serves them in Prometheus's text format.
package metrics

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

var (
	lock     sync.Mutex
	counters = map[string]map[string]int{}
)

// Inc takes the labels as alternating names and values. A series is absent until its first count.
func Inc(name string, labels ...string) {
	var pairs []string
	for i := 0; i+1 < len(labels); i += 2 {
		pairs = append(pairs, fmt.Sprintf("%s=%q", labels[i], labels[i+1]))
	}
	lock.Lock()
	defer lock.Unlock()
	if counters[name] == nil {
		counters[name] = map[string]int{}
	}
	counters[name][strings.Join(pairs, ",")]++
}

func Serve(address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		for name, series := range counters {
			fmt.Fprintf(w, "# TYPE %s counter\n", name)
			for labels, count := range series {
				fmt.Fprintf(w, "%s{%s} %d\n", name, labels, count)
			}
		}
	})
	return http.ListenAndServe(address, mux)
}
