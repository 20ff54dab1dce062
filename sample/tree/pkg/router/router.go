// Package router passes each request to a pod of the function that its path names.
package router

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/executor/client"
	"example.com/fission-sample/pkg/kube"
	"example.com/fission-sample/pkg/logging"
	"example.com/fission-sample/pkg/metrics"
)

var logger = logging.Named("router")

type router struct {
	api      *kube.Client
	executor client.Client
}

func Serve(api *kube.Client, address, executorURL string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/router-healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("/", router{api, client.Client{URL: executorURL}})
	return http.ListenAndServe(address, mux)
}

func (rt router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	labels := []string{"method", r.Method, "path", r.URL.Path}
	metrics.Add(1, "http_requests_in_flight", labels...)
	defer metrics.Add(-1, "http_requests_in_flight", labels...)

	trigger, fn, err := rt.resolve(r.Context(), r.URL.Path)
	switch {
	case errors.Is(err, kube.ErrNotFound):
		http.NotFound(w, r)
		return
	case err != nil:
		logger.Error("error resolving the route", err, "path", r.URL.Path)
		http.Error(w, "error resolving the route", http.StatusServiceUnavailable)
		return
	case !slices.Contains(trigger.Spec.Methods, r.Method):
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	reply, err := rt.invoke(r, fn)
	if err != nil {
		logger.Error("error sending request to function", err, "function", fn.Meta)
		http.Error(w, "error sending request to function", http.StatusInternalServerError)
		return
	}
	defer reply.Body.Close()
	metrics.Inc("fission_function_calls_total", "code", strconv.Itoa(reply.StatusCode),
		"function_name", fn.Name, "function_namespace", fn.Namespace, "method", r.Method, "path", r.URL.Path)
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.StatusCode)
	_, _ = io.Copy(w, reply.Body)
}

// resolve asks the API server on every request, so a new route or an edit shows at once.
func (rt router) resolve(ctx context.Context, path string) (trigger crd.HTTPTrigger, fn crd.Function, err error) {
	var triggers struct{ Items []crd.HTTPTrigger }
	if err := rt.api.Get(ctx, crd.Group+"/httptriggers", &triggers); err != nil {
		return trigger, fn, err
	}
	for _, trigger := range triggers.Items {
		if trigger.Spec.RelativeURL == path && rt.serves(ctx, trigger.Namespace) {
			err = rt.api.Get(ctx, crd.Path("functions", trigger.Namespace, trigger.Spec.FunctionRef.Name), &fn)
			return trigger, fn, err
		}
	}
	return trigger, fn, kube.ErrNotFound
}

func (rt router) serves(ctx context.Context, name string) bool {
	if slices.Contains(crd.ConfiguredNamespaces(), name) {
		return true
	}
	var namespace kube.Resource
	return rt.api.Get(ctx, "/api/v1/namespaces/"+name, &namespace) == nil && namespace.Labels[crd.TenantLabel] == "true"
}
