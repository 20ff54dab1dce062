// Package fscache remembers the specialized pods, and how many requests each is serving.
package fscache

import (
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/logging"
)

var (
	ErrMiss = errors.New("no pod is free")
	ErrFull = errors.New("the function's concurrency limit is reached")

	logger = logging.Named("generic_pool_manager.function_service_cache")
)

// FuncSvc is a pod that has a function loaded.
type FuncSvc struct {
	Function crd.Function
	Pod      string
	Address  string
}

type entry struct {
	FuncSvc
	key            crd.CacheKeyURG
	activeRequests int
	lastUsed       time.Time
}

func (e *entry) debug(msg string) {
	logger.Debug(msg, "function", e.key.String(), "address", e.Address, "activeRequests", e.activeRequests)
}

type PoolCache struct {
	lock    sync.Mutex
	entries []*entry
}

// GetSvcValue takes a request slot, which MarkAvailable gives back.
func (c *PoolCache) GetSvcValue(key crd.CacheKeyURG, requestsPerPod, concurrency int) (FuncSvc, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	busy := 0
	for _, e := range c.entries {
		if e.key != key {
			continue
		}
		if e.activeRequests < requestsPerPod {
			e.activeRequests++
			e.lastUsed = time.Now()
			e.debug("Increase active requests with getValue")
			return e.FuncSvc, nil
		}
		busy++
	}
	logger.Info("Not found in Cache")
	if busy >= concurrency {
		return FuncSvc{}, ErrFull
	}
	return FuncSvc{}, ErrMiss
}

// SetSvcValue adds a pod, busy with the request that it was specialized for.
func (c *PoolCache) SetSvcValue(key crd.CacheKeyURG, fsvc FuncSvc) {
	c.lock.Lock()
	defer c.lock.Unlock()
	e := &entry{fsvc, key, 1, time.Now()}
	c.entries = append(c.entries, e)
	e.debug("Increase active requests with setValue")
}

// MarkAvailable says nothing about a key or an address that it does not know.
func (c *PoolCache) MarkAvailable(key crd.CacheKeyURG, address string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, e := range c.entries {
		if e.key == key && e.Address == address && e.activeRequests > 0 {
			e.activeRequests--
			e.debug("Decrease active requests")
		}
	}
}

func (c *PoolCache) Delete(fsvc FuncSvc) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e.Pod == fsvc.Pod })
}

// TakeIdle removes the pods that serve no request and have gone unused for their timeout.
func (c *PoolCache) TakeIdle(timeout func(FuncSvc) time.Duration) (idle []FuncSvc) {
	c.lock.Lock()
	defer c.lock.Unlock()
	var kept []*entry
	for _, e := range c.entries {
		e.debug("Reading active requests")
		if e.activeRequests == 0 && time.Since(e.lastUsed) >= timeout(e.FuncSvc) {
			idle = append(idle, e.FuncSvc)
		} else {
			kept = append(kept, e)
		}
	}
	c.entries = kept
	return idle
}
