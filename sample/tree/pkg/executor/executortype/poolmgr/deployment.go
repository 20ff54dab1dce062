package poolmgr

import (
	"maps"
	"os"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/kube"
)

func (c *poolController) deployment(env crd.Environment) kube.Object {
	labels := map[string]string{}
	maps.Copy(labels, env.Labels)
	maps.Copy(labels, map[string]string{
		"executorType":         "poolmgr",
		"environmentName":      env.Name,
		"environmentNamespace": env.Namespace,
		"environmentUid":       env.UID,
		"managed":              "true",
	})
	replicas := 3
	if env.Spec.Version >= 3 {
		replicas = env.Spec.Poolsize
	}
	return kube.Object{
		"metadata": kube.Object{
			"name":        c.name(env),
			"labels":      labels,
			"annotations": kube.Object{instanceAnnotation: c.instanceID},
			// So that the pool also goes with its Environment while no executor runs.
			"ownerReferences": []kube.Object{
				{"apiVersion": "fission.io/v1", "kind": "Environment", "name": env.Name, "uid": env.UID},
			},
		},
		"spec": kube.Object{
			"replicas": replicas,
			"selector": kube.Object{"matchLabels": labels},
			"template": kube.Object{"metadata": kube.Object{"labels": labels}, "spec": podSpec(env)},
		},
	}
}

func podSpec(env crd.Environment) kube.Object {
	mounts := []kube.Object{{"name": "userfunc", "mountPath": "/userfunc"}}
	spec := kube.Object{
		"automountServiceAccountToken":  false,
		"terminationGracePeriodSeconds": env.Spec.TerminationGracePeriod,
		"volumes":                       []kube.Object{{"name": "userfunc", "emptyDir": kube.Object{}}},
		"containers": []kube.Object{{
			"name":            env.Name,
			"image":           env.Spec.Runtime.Image,
			"imagePullPolicy": os.Getenv("RUNTIME_IMAGE_PULL_POLICY"),
			"resources":       env.Spec.Resources,
			"volumeMounts":    mounts,
		}, {
			"name":            "fetcher",
			"image":           os.Getenv("FETCHER_IMAGE"),
			"imagePullPolicy": os.Getenv("FETCHER_IMAGE_PULL_POLICY"),
			"command":         []string{"/fetcher"},
			"resources": kube.Object{
				"requests": kube.Object{"cpu": "10m", "memory": "16Mi"},
				"limits":   kube.Object{"cpu": "500m", "memory": "64Mi"},
			},
			"volumeMounts": mounts,
		}},
	}
	if env.Spec.ImagePullSecret != "" {
		spec["imagePullSecrets"] = []kube.Object{{"name": env.Spec.ImagePullSecret}}
	}
	return spec
}
