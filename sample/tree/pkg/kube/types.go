package kube

type Meta struct {
	Name              string            `json:"name"`
	GenerateName      string            `json:"generateName,omitempty"`
	Namespace         string            `json:"namespace"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Generation        int64             `json:"generation"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
}

// Resource is what every kind has.
type Resource struct {
	Meta `json:"metadata"`
}

func (r Resource) key() string { return r.Namespace + "/" + r.Name }

type Pod struct {
	Resource
	Status struct {
		PodIP      string
		Conditions []struct{ Type, Status string }
	}
}

func (p Pod) IsReady() bool {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "Ready" {
			return condition.Status == "True" && p.Status.PodIP != "" && p.DeletionTimestamp == ""
		}
	}
	return false
}

func PodPath(namespace, name string) string {
	return "/api/v1/namespaces/" + namespace + "/pods/" + name
}

func DeploymentsPath(namespace string) string {
	return "/apis/apps/v1/namespaces/" + namespace + "/deployments"
}
