package executor

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/executor/client"
	"example.com/fission-sample/pkg/executor/fscache"
	"example.com/fission-sample/pkg/metrics"
)

// counted counts a request whose handler panics as a 200, as Fission does.
func counted(handler func(*http.Request) (int, string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		code, text := http.StatusOK, ""
		defer func() {
			metrics.Inc("http_requests_total", "code", strconv.Itoa(code), "method", r.Method, "path", r.URL.Path)
		}()
		code, text = handler(r)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, text)
	}
}

func (executor *Executor) getServiceForFunctionAPI(r *http.Request) (int, string) {
	var fn crd.Function
	if err := decode(r, &fn); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	logger.Debug("checking for cached function service", "function_name", fn.Name, "function_namespace", fn.Namespace)
	if !fn.Spec.OnceOnly {
		fsvc, err := executor.gpm.GetFuncSvcFromCache(fn)
		switch {
		case errors.Is(err, fscache.ErrFull):
			logger.Error("error getting service for function", err, "function_name", fn.Name)
			return http.StatusTooManyRequests, err.Error()
		case err != nil:
			logger.Debug("cache miss", "function_name", fn.Name)
		case executor.gpm.IsValid(r.Context(), fsvc):
			logger.Debug("served from cache", "name", fsvc.Pod, "address", fsvc.Address)
			return http.StatusOK, fsvc.Address
		default:
			logger.Debug("deleting cache entry for invalid address",
				"function_name", fn.Name, "function_namespace", fn.Namespace, "address", fsvc.Address)
			executor.gpm.DeleteFuncSvcFromCache(fsvc)
		}
	}
	fsvc, err := executor.gpm.GetFuncSvc(r.Context(), fn)
	if err == nil && r.Context().Err() != nil {
		executor.gpm.UnTapService(fn.Meta, fsvc.Address) // the router has left, and will send no untap
		err = r.Context().Err()
	}
	if err != nil {
		logger.Error("error getting service for function", err, "function", fn.Name)
		return http.StatusInternalServerError, err.Error()
	}
	return http.StatusOK, fsvc.Address
}

func (executor *Executor) unTapService(r *http.Request) (int, string) {
	var request client.TapServiceRequest
	if err := decode(r, &request); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	executor.gpm.UnTapService(request.FnMetadata, request.ServiceURL)
	return http.StatusOK, ""
}

// decode reads to the end: only then does net/http notice a caller that leaves.
func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
