package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// addDevices takes the flag --devices. For a driver that the config file has, it changes only the count.
func (p *Plan) addDevices(counts map[string]string) error {
	for _, driver := range slices.Sorted(maps.Keys(counts)) {
		origin := "--devices " + usertext.Quote(driver)
		count, err := strconv.Atoi(strings.TrimSpace(counts[driver]))
		if err != nil {
			return fmt.Errorf("%s: %s is no count; write it like gpu.example.com=8", origin, usertext.Quote(counts[driver]))
		}
		for _, i := range p.served {
			group := &p.Config.Groups[i]
			index := slices.IndexFunc(group.Devices, func(d config.Devices) bool { return d.Driver == driver })
			if index < 0 {
				index = len(group.Devices)
				group.Devices = append(group.Devices, config.Devices{Driver: driver})
				p.origins[config.Path{"groups", i, "devices", index}.String()] = origin
			}
			group.Devices[index].Count = &count
			p.origins[config.Path{"groups", i, "devices", index, "count"}.String()] = origin
		}
	}
	return nil
}
