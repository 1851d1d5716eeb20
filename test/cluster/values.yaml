# Chart values of the local cluster.
