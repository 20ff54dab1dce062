// Package poolmgr keeps warm pods for each Environment, and specializes them for functions.
package poolmgr

import (
	"context"
	"strings"
	"sync"
	"time"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/executor/fscache"
	"example.com/fission-sample/pkg/kube"
	"example.com/fission-sample/pkg/logging"
)

var logger = logging.Named("generic_pool_manager")

type GenericPoolManager struct {
	api       *kube.Client
	pools     *poolController
	functions *kube.Lister[crd.Function]
	cache     fscache.PoolCache

	lock      sync.RWMutex
	podLister map[string]*kube.Lister[kube.Pod] // by namespace
}

// Start returns once what an earlier executor left has been deleted.
func Start(api *kube.Client, instanceID string) (*GenericPoolManager, error) {
	gpm := &GenericPoolManager{
		api:       api,
		pools:     newPoolController(api, instanceID),
		functions: kube.Watch[crd.Function](api, crd.Group+"/functions", "", func() {}),
		podLister: map[string]*kube.Lister[kube.Pod]{},
	}
	for _, namespace := range crd.ConfiguredNamespaces() {
		gpm.addNamespace(namespace)
	}
	if err := gpm.pools.cleanUp(); err != nil {
		return nil, err
	}
	go gpm.pools.run(gpm.addTenant)
	go gpm.reapIdlePods()
	return gpm, nil
}

// addTenant is for a namespace that carries the tenant label.
func (gpm *GenericPoolManager) addTenant(namespace string) {
	logger.Info("adding tenant namespace", "namespace", namespace)
	gpm.addNamespace(namespace)
}

// GetFuncSvcFromCache marks the pod that it returns as busy.
func (gpm *GenericPoolManager) GetFuncSvcFromCache(fn crd.Function) (fscache.FuncSvc, error) {
	key := crd.CacheKeyURGFromMeta(fn.Meta)
	return gpm.cache.GetSvcValue(key, fn.Spec.RequestsPerPod, fn.Spec.Concurrency)
}

// DeleteFuncSvcFromCache leaves the pod itself alone.
func (gpm *GenericPoolManager) DeleteFuncSvcFromCache(fsvc fscache.FuncSvc) {
	gpm.cache.Delete(fsvc)
}

// UnTapService records that one request to the pod at address has ended.
func (gpm *GenericPoolManager) UnTapService(meta kube.Meta, address string) {
	key := crd.CacheKeyURGFromMeta(meta)
	gpm.cache.MarkAvailable(key, address)
}

// IsValid says whether a cached pod is still there, Ready, and at the same address.
func (gpm *GenericPoolManager) IsValid(ctx context.Context, fsvc fscache.FuncSvc) bool {
	namespace := fsvc.Function.Namespace
	gpm.lock.RLock()
	lister := gpm.podLister[namespace]
	gpm.lock.RUnlock()

	pod, found := lister.Get(namespace, fsvc.Pod)
	if !found || !pod.IsReady() || !strings.HasPrefix(fsvc.Address, pod.Status.PodIP+":") {
		return false
	}
	logger.Debug("valid address", "address", fsvc.Address, "function", fsvc.Function.Meta, "executor", "poolmgr")
	return true
}

func (gpm *GenericPoolManager) addNamespace(namespace string) {
	gpm.pools.serve(namespace)
	gpm.lock.Lock()
	defer gpm.lock.Unlock()
	gpm.podLister[namespace] = gpm.pools.pods
}

func (gpm *GenericPoolManager) reapIdlePods() {
	for range time.Tick(time.Second) {
		for _, fsvc := range gpm.cache.TakeIdle(gpm.idleTimeout) {
			logger.Info("release idle function resources",
				"function", fsvc.Function.Name, "address", fsvc.Address, "executor", "poolmgr", "pod", fsvc.Pod)
			if err := gpm.api.Delete(kube.PodPath(fsvc.Function.Namespace, fsvc.Pod)); err != nil {
				logger.Error("error cleaning up pod", err, "pod", fsvc.Pod)
			}
		}
	}
}

// idleTimeout follows the Function as it is now, so an edit also reaches its older pods.
func (gpm *GenericPoolManager) idleTimeout(fsvc fscache.FuncSvc) time.Duration {
	fn, found := gpm.functions.Get(fsvc.Function.Namespace, fsvc.Function.Name)
	if !found {
		fn = fsvc.Function
	}
	return time.Duration(fn.Spec.IdleTimeout) * time.Second
}
