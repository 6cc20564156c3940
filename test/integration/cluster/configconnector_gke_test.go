package cluster_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// googleCluster is a GKE cluster as Google holds it.
type googleCluster struct {
	// initialNodeCount is 0 for a cluster that was created from node pools.
	initialNodeCount int64
}

// googleNodePool is a node pool as Google holds it.
type googleNodePool struct {
	initialNodeCount, nodeCount int64
	// maxNodeCount is 0 while autoscaling is off.
	maxNodeCount int64
}

func specNumber(obj *unstructured.Unstructured, path string) (value int64, found bool) {
	value, found, _ = unstructured.NestedInt64(obj.Object, strings.Split("spec."+path, ".")...)
	return value, found
}

// checkInitialNodeCount accepts an absent field, which keeps its live value.
func checkInitialNodeCount(obj *unstructured.Unstructured, live int64) error {
	if wanted, found := specNumber(obj, "initialNodeCount"); found && wanted != live {
		return fmt.Errorf("cannot make changes to immutable field(s): [Field Name: initialNodeCount, Got: %d, Wanted: %d]", wanted, live)
	}
	return nil
}

func (c *fakeConnector) applyCluster(obj *unstructured.Unstructured) error {
	if c.gkeCluster == nil {
		count, _ := specNumber(obj, "initialNodeCount")
		if count == 0 {
			return errors.New("error applying desired state: googleapi: Error 400: Cluster.initial_node_count must be greater than zero., badRequest")
		}
		c.gkeCluster = &googleCluster{initialNodeCount: count}
	}
	if err := checkInitialNodeCount(obj, c.gkeCluster.initialNodeCount); err != nil {
		return err
	}
	c.setStatus(obj, "192.0.2.7", "endpoint")
	c.setStatus(obj, base64.StdEncoding.EncodeToString(c.hub.CA.CertPEM), "observedState", "masterAuth", "clusterCaCertificate")
	return nil
}

func (c *fakeConnector) applyNodePool(obj *unstructured.Unstructured) error {
	if parent := c.google("ContainerCluster", field(obj, "spec.clusterRef.name")); c.get(parent) != nil || !configconnector.ReadinessOf(parent).Ready {
		return errDependencyNotReady
	}
	initial, _ := specNumber(obj, "initialNodeCount")
	count, hasCount := specNumber(obj, "nodeCount")
	maximum, hasAutoscaling := specNumber(obj, "autoscaling.maxNodeCount")
	if c.nodePool == nil {
		if initial > 0 && count > 0 {
			return errors.New("error applying desired state: Cannot set both initial_node_count and node_count on node pool tender")
		}
		// Config Connector creates a pool with autoscaling enabled whenever the field is there, even with a maximum of 0.
		if hasAutoscaling && maximum == 0 {
			return errors.New("error applying desired state: googleapi: Error 400: the autoscaling limits are not valid, badRequest")
		}
		c.nodePool = &googleNodePool{initialNodeCount: initial + count, nodeCount: initial + count}
	}
	if err := checkInitialNodeCount(obj, c.nodePool.initialNodeCount); err != nil {
		return err
	}
	// A field that is absent keeps its live value.
	if hasAutoscaling {
		c.nodePool.maxNodeCount = maximum
	}
	if hasCount {
		c.nodePool.nodeCount = count
	}
	c.setStatus(obj, []any{"instanceGroups/tender"}, "instanceGroupUrls")
	return nil
}
