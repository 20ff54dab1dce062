// Added to a program's main package when lines are counted. It serves Go's coverage counters inside the pod,
// where only a port-forward reaches them, so no pod template has to change.
package main

import (
	pipelineHTTP "net/http"
	pipelineCoverage "runtime/coverage"
)

func init() {
	go pipelineHTTP.ListenAndServe("127.0.0.1:$port", pipelineHTTP.HandlerFunc(
		func(w pipelineHTTP.ResponseWriter, r *pipelineHTTP.Request) {
			write := pipelineCoverage.WriteCounters
			if r.URL.Path == "/meta" {
				write = pipelineCoverage.WriteMeta
			}
			if err := write(w); err != nil {
				pipelineHTTP.Error(w, err.Error(), pipelineHTTP.StatusInternalServerError)
			}
		}))
}
