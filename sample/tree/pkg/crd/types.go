// Package crd has the fields of the fission.io/v1 kinds that are used here.
package crd

import (
	"os"
	"strings"

	"example.com/fission-sample/pkg/kube"
)

const (
	Group = "/apis/fission.io/v1"
	// TenantLabel, set to "true" on a namespace, has it served without a restart.
	TenantLabel = "fission.io/tenant"
)

type Ref struct{ Name, Namespace string }

type Environment struct {
	kube.Resource
	Spec struct {
		Version, Poolsize, TerminationGracePeriod int
		Runtime                                   struct{ Image string }
		Resources                                 kube.Object
		ImagePullSecret                           string
	}
}

type Package struct {
	Spec struct{ Deployment struct{ Literal []byte } }
}

// Function gets its defaults from its CRD.
type Function struct {
	kube.Resource
	Spec struct {
		Environment                 Ref
		Package                     struct{ PackageRef Ref }
		IdleTimeout                 int
		FunctionTimeout             int
		Concurrency, RequestsPerPod int
		OnceOnly                    bool
	}
}

type HTTPTrigger struct {
	kube.Resource
	Spec struct {
		RelativeURL string
		Methods     []string
		FunctionRef Ref
	}
}

func Path(kind, namespace, name string) string {
	return Group + "/namespaces/" + namespace + "/" + kind + "/" + name
}

// ConfiguredNamespaces are the ones that the chart names.
func ConfiguredNamespaces() []string {
	return strings.Split(os.Getenv("FISSION_RESOURCE_NAMESPACES"), ",")
}
