package poolmgr

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/kube"
)

const instanceAnnotation = "executorInstanceId"

// poolController keeps one Deployment of warm pods for each Environment of a served namespace.
type poolController struct {
	api          *kube.Client
	instanceID   string
	pods         *kube.Lister[kube.Pod]
	environments *kube.Lister[crd.Environment]
	tenants      *kube.Lister[kube.Resource]
	changed      chan struct{}
	served       map[string]bool
	pools        map[string]crd.Environment // by the Deployment's name
}

func newPoolController(api *kube.Client, instanceID string) *poolController {
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	return &poolController{
		api:          api,
		instanceID:   instanceID,
		pods:         kube.Watch[kube.Pod](api, "/api/v1/pods", "executorType=poolmgr", func() {}),
		environments: kube.Watch[crd.Environment](api, crd.Group+"/environments", "", notify),
		tenants:      kube.Watch[kube.Resource](api, "/api/v1/namespaces", crd.TenantLabel+"=true", notify),
		changed:      changed,
		served:       map[string]bool{},
		pools:        map[string]crd.Environment{},
	}
}

func (c *poolController) serve(namespace string) { c.served[namespace] = true }

// name changes with the Environment and with the executor, so a pool is replaced and never updated.
func (c *poolController) name(env crd.Environment) string {
	return fmt.Sprintf("poolmgr-%.16s-%.8s-%.4s%d", env.Name, env.UID, c.instanceID, env.Generation)
}

// cleanUp deletes the pools and specialized pods of other executors, whose caches are lost.
func (c *poolController) cleanUp() error {
	foreign := func(meta kube.Meta) bool {
		_, tenant := c.tenants.Get("", meta.Namespace)
		return (tenant || c.served[meta.Namespace]) && meta.Annotations[instanceAnnotation] != c.instanceID
	}
	var deployments struct{ Items []kube.Resource }
	err := c.api.Get(context.Background(), "/apis/apps/v1/deployments?labelSelector=executorType%3Dpoolmgr", &deployments)
	for _, deployment := range deployments.Items {
		if err == nil && foreign(deployment.Meta) {
			logger.Info("cleaning up deployment", "deployment", deployment.Name)
			err = c.api.Delete(kube.DeploymentsPath(deployment.Namespace) + "/" + deployment.Name)
		}
	}
	for _, pod := range c.pods.List() {
		if err == nil && foreign(pod.Meta) && pod.Labels["managed"] == "false" {
			logger.Info("cleaning up pod", "pod", pod.Name)
			err = c.api.Delete(kube.PodPath(pod.Namespace, pod.Name))
		}
	}
	return err
}

func (c *poolController) run(addTenant func(namespace string)) {
	for retry := time.Tick(time.Second); ; {
		for _, tenant := range c.tenants.List() {
			if !c.served[tenant.Name] {
				addTenant(tenant.Name)
			}
		}
		c.reconcile()
		select {
		case <-c.changed:
		case <-retry:
		}
	}
}

func (c *poolController) reconcile() {
	wanted := map[string]crd.Environment{}
	for _, env := range c.environments.List() {
		if c.served[env.Namespace] {
			wanted[c.name(env)] = env
		}
	}
	for name, env := range c.pools {
		if _, keep := wanted[name]; keep {
			continue
		}
		if err := c.destroy(name, env); err != nil {
			logger.Error("error destroying deployment", err, "deployment", name)
			continue
		}
		delete(c.pools, name)
	}
	for name, env := range wanted {
		if _, exists := c.pools[name]; exists {
			continue
		}
		if err := c.api.Write(http.MethodPost, kube.DeploymentsPath(env.Namespace), c.deployment(env)); err != nil {
			logger.Error("error creating deployment", err, "deployment", name)
			continue
		}
		logger.Info("created pool for the environment", "env", env.Name, "namespace", env.Namespace)
		c.pools[name] = env
	}
}

// destroy takes the specialized pods too, which the Deployment no longer owns.
func (c *poolController) destroy(name string, env crd.Environment) error {
	if err := c.api.Delete(kube.DeploymentsPath(env.Namespace) + "/" + name); err != nil {
		return err
	}
	return c.api.Delete("/api/v1/namespaces/" + env.Namespace + "/pods?labelSelector=managed%3Dfalse,environmentUid%3D" + env.UID)
}
