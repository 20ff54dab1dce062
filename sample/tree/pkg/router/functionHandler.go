package router

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"example.com/fission-sample/pkg/crd"
)

const attempts = 5

// A deleted pod's address may never answer, so the dial is short.
var pods = &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}

// invoke asks for another pod when one cannot be dialled.
func (rt router) invoke(r *http.Request, fn crd.Function) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	caller := http.Client{Transport: pods, Timeout: time.Duration(fn.Spec.FunctionTimeout) * time.Second}
	for attempt := 1; ; attempt++ {
		address, err := rt.executor.GetServiceForFunction(r.Context(), fn)
		if err != nil {
			return nil, err
		}
		// Not before the last attempt has ended, or the executor would hand out a dead address again.
		// Not after the reply, as in Fission, or the next call could find the pod still busy.
		defer rt.unTapService(fn, address)

		request, err := http.NewRequestWithContext(r.Context(), r.Method, "http://"+address+"/", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.URL.RawQuery = r.URL.RawQuery
		request.Header = r.Header.Clone()
		request.Header.Set("X-Fission-Function-Name", fn.Name)
		reply, err := caller.Do(request)
		var failure *net.OpError
		if attempt == attempts || !errors.As(err, &failure) || failure.Op != "dial" {
			return reply, err
		}
		logger.Debug("request errored out - backing off before retrying", "url", address, "error", err.Error())
	}
}

func (rt router) unTapService(fn crd.Function, address string) {
	logger.Debug("UnTapService Called")
	if err := rt.executor.UnTapService(fn.Meta, address); err != nil {
		logger.Error("error from UnTapService", err, "function", fn.Meta)
	}
}
