package manager

import "context"

func setupCluster(context.Context, *inner) error { return nil }

func setupKubeconfig(context.Context, *inner) error { return nil }
