// Package executor tells the router which pod is to serve a request.
package executor

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"

	"example.com/fission-sample/pkg/executor/executortype/poolmgr"
	"example.com/fission-sample/pkg/kube"
	"example.com/fission-sample/pkg/logging"
)

var logger = logging.Named("executor")

type Executor struct {
	gpm *poolmgr.GenericPoolManager
}

func Serve(api *kube.Client, address string) error {
	random := make([]byte, 4)
	if _, err := rand.Read(random); err != nil {
		return err
	}
	instanceID := hex.EncodeToString(random)
	logger.Info("Starting executor", "instanceID", instanceID)
	gpm, err := poolmgr.Start(api, instanceID)
	if err != nil {
		return err
	}
	executor, mux := &Executor{gpm}, http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/v2/getServiceForFunction", counted(executor.getServiceForFunctionAPI))
	mux.HandleFunc("/v2/unTapService", counted(executor.unTapService))
	return http.ListenAndServe(address, mux)
}
