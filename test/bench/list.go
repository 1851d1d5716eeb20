package main

import "kubestow.io/kubestow/test/bench/download"

// otherBenchmarks are all but the scheduler's.
var otherBenchmarks = []benchmark{
	{name: "webhook", measure: webhookLatency},
	{name: "agent-idle", measure: agentIdle},
	{name: "manager-memory", measure: managerMemory},
	{name: "import-object", measure: withRig(download.Loopback, importObject)},
	{name: "import-throttled", measure: withRig(download.Distant, importThrottled)},
	{name: "import-model", measure: withRig(download.Distant, importModel)},
	{name: "import-small-objects", measure: withRig(download.Loopback, importSmallObjects)},
	{name: "import-unpack", measure: withRig(download.Loopback, importUnpack)},
	{name: "import-qcow2", measure: withRig(download.Distant, importDisk("qcow2", "compression_type=zlib"))},
	{name: "import-vmdk", measure: withRig(download.Distant, importDisk("vmdk", "subformat=streamOptimized"))},
	{name: "import-tenfold", measure: withRig(download.Loopback, importTenfold)},
	{name: "dataset-fan-out", measure: withBucket(linkRate, datasetFanOut)},
	{name: "dataset-version", measure: withBucket(linkRate, datasetVersion)},
	{name: "dataset-memory", measure: withBucket(0, datasetMemory)},
	{name: "sync-tree", measure: syncTree},
	{name: "sync-tenfold", measure: syncTenfold},
	{name: "sync-pages", measure: syncPages},
	{name: "sync-rename", measure: syncRename},
	{name: "sync-promote", measure: syncPromote},
	{name: "sync-memory", measure: syncDistantMemory},
}
