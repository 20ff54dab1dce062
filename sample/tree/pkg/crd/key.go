package crd

import (
	"fmt"

	"example.com/fission-sample/pkg/kube"
)

// CacheKeyURG names one version of one function.
type CacheKeyURG struct {
	UID             string
	ResourceVersion string
	Generation      int64
}

func (key CacheKeyURG) String() string {
	return fmt.Sprintf("%s_%s_%d", key.UID, key.ResourceVersion, key.Generation)
}

func CacheKeyURGFromMeta(meta kube.Meta) CacheKeyURG {
	return CacheKeyURG{meta.UID, meta.ResourceVersion, meta.Generation}
}
