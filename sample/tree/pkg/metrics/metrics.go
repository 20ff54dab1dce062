// Package metrics keeps counters and gauges, and serves them in Prometheus's text format.
package metrics

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

var (
	lock   sync.Mutex
	values = map[string]map[string]int{}
)

// Inc takes the labels as alternating names and values. A series is absent until its first count.
func Inc(name string, labels ...string) { Add(1, name, labels...) }

func Add(change int, name string, labels ...string) {
	var pairs []string
	for i := 0; i+1 < len(labels); i += 2 {
		pairs = append(pairs, fmt.Sprintf("%s=%q", labels[i], labels[i+1]))
	}
	lock.Lock()
	defer lock.Unlock()
	if values[name] == nil {
		values[name] = map[string]int{}
	}
	values[name][strings.Join(pairs, ",")] += change
}

func Serve(address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		for name, series := range values {
			kind := "gauge"
			if strings.HasSuffix(name, "_total") {
				kind = "counter"
			}
			fmt.Fprintf(w, "# TYPE %s %s\n", name, kind)
			for labels, count := range series {
				fmt.Fprintf(w, "%s{%s} %d\n", name, labels, count)
			}
		}
	})
	return http.ListenAndServe(address, mux)
}
