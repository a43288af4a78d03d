package nodespec

import (
	"strconv"
	"strings"
)

// ProviderIDPattern is a provider ID in which {name}, {group}, {index}, {zone} and {id} stand for what is a Node's own.
type ProviderIDPattern string

// instanceIDLength is that of the hexadecimal part of an EC2 instance's ID.
const instanceIDLength = 17

// ProviderIDOf returns the provider ID of a Node that the group makes, or "".
func (s *Shape) ProviderIDOf(name string) string {
	if s.ProviderID == "" {
		return ""
	}
	index, _ := s.Index(name)
	id := machineID(machineUUID(name))[:instanceIDLength]
	return strings.NewReplacer(
		"{name}", name, "{group}", s.Group, "{index}", strconv.Itoa(index), "{zone}", s.zoneOf(name), "{id}", id,
	).Replace(string(s.ProviderID))
}
