package deploy

// The parts of a Kubernetes pod that the tests act on.
type deployment struct {
	Spec struct {
		Template struct {
			Metadata struct{ Labels map[string]string }
			Spec     pod
		}
	}
}

type pod struct {
	InitContainers []container `yaml:"initContainers"`
	Containers     []container
	Volumes        []volume
	GraceSeconds   int `yaml:"terminationGracePeriodSeconds"`
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	RestartPolicy string `yaml:"restartPolicy"`
	Startup       *probe `yaml:"startupProbe"`
	Liveness      *probe `yaml:"livenessProbe"`
	Readiness     *probe `yaml:"readinessProbe"`
	Lifecycle     struct {
		PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
	}
}

type probe struct {
	Exec    struct{ Command []string }
	HTTPGet struct{ Path, Port, Scheme string } `yaml:"httpGet"`
}

type volume struct {
	Name   string
	Secret struct {
		Name  string `yaml:"secretName"`
		Items []struct{ Key, Path string }
	}
	ConfigMap struct{ Name string } `yaml:"configMap"`
}
