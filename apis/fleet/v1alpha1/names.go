package v1alpha1

// KubeconfigSecretName is the Secret that holds a Cluster's kubeconfig.
func KubeconfigSecretName(cluster string) string { return cluster + "-kubeconfig" }

// DeliverySecretName is the Secret that holds what a cluster needs to join.
func DeliverySecretName(cluster string) string { return cluster + "-delivery" }
