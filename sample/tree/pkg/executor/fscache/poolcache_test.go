package fscache

import (
	"testing"

	"example.com/fission-sample/pkg/crd"
)

const address = "192.0.2.1:8888"

var key = crd.CacheKeyURG{UID: "uid", ResourceVersion: "1", Generation: 1}

func withOneBusyPod() *PoolCache {
	cache := &PoolCache{}
	cache.SetSvcValue(key, FuncSvc{Pod: "pod", Address: address})
	return cache
}

func expect(t *testing.T, cache *PoolCache, want error) {
	t.Helper()
	if _, err := cache.GetSvcValue(key, 1, 500); err != want {
		t.Fatalf("the lookup gave %v, want %v", err, want)
	}
}

func TestAPodIsReusedOnceItsRequestHasEnded(t *testing.T) {
	cache := withOneBusyPod()
	expect(t, cache, ErrMiss)
	cache.MarkAvailable(key, address)
	expect(t, cache, nil)
}

func TestARepeatedUntapFreesOneSlotOnly(t *testing.T) {
	cache := withOneBusyPod()
	cache.MarkAvailable(key, address)
	cache.MarkAvailable(key, address)
	expect(t, cache, nil)
	expect(t, cache, ErrMiss)
}
