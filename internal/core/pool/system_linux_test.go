package pool

import (
	"maps"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestRoomIsTheLeastOfAllLimits(t *testing.T) {
	const mebibyte = 1 << 20
	bytes := func(mebibytes int) string { return strconv.Itoa(mebibytes*mebibyte) + "\n" }
	machine := map[string]string{
		"proc/meminfo":     "MemTotal:        4194304 kB\nMemAvailable:    1048576 kB\nSwapFree:              0 kB\n",
		"proc/self/status": "VmSize:\t  102400 kB\nVmData:\t   51200 kB\n",
		"proc/self/limits": "Max data size             unlimited            unlimited            bytes\n",
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  uint64
	}{
		"the machine": {nil, 1024},
		"a container": {map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": bytes(500), "sys/fs/cgroup/memory.current": bytes(300),
			"sys/fs/cgroup/memory.stat": "anon 1\ninactive_file " + bytes(70) + "active_file " + bytes(30),
		}, 300},
		"a group above": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/memory.max": bytes(200), "sys/fs/cgroup/a/memory.current": bytes(150),
		}, 50},
		"a group with swap": {map[string]string{
			"proc/meminfo":     "MemAvailable: 1048576 kB\nSwapFree: 1048576 kB\n",
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": bytes(100), "sys/fs/cgroup/memory.swap.max": bytes(20),
		}, 120},
		"a container of version 1": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/docker/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": bytes(400), "sys/fs/cgroup/memory/memory.usage_in_bytes": bytes(100),
			"sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file " + bytes(10),
		}, 310},
		"a full group":     {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": bytes(1), "sys/fs/cgroup/memory.current": bytes(2)}, 0},
		"an address limit": {map[string]string{"proc/self/limits": "Max address space         1073741824           unlimited            bytes\n"}, 1024 - 100 - 128},
	} {
		texts, root := maps.Clone(machine), fstest.MapFS{}
		maps.Copy(texts, c.files)
		for path, text := range texts {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		r := roomIn(root)
		assert.Equal(t, c.want*mebibyte, min(r.memory, r.addresses), name)
	}
}
