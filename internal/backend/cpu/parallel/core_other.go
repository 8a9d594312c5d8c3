//go:build !linux

package parallel

func yieldCore() {}

func noteCallersCore() {}

func (*worker) avoidCallersCore() {}
