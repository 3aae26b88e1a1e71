package roster

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

// Assign shares n lanes or partitions of a job among the members that are not
// leaving, and returns the owner of each, or 0 where there is none. Shares differ
// by at most one, and a change of members moves few: every item prefers members
// in an order fixed by hash, and the strongest preferences are met first.
func Assign(members []Member, key string, n int) []uint64 {
	type preference struct {
		weight, member uint64
		item           int
	}
	var preferences []preference
	load := map[uint64]int{}
	for _, member := range members {
		if member.Leaving {
			continue
		}
		load[member.ID] = 0
		for item := range n {
			weight := xxh3.HashStringSeed(key, member.ID+uint64(item)*0x9e3779b97f4a7c15)
			preferences = append(preferences, preference{weight, member.ID, item})
		}
	}
	owners := make([]uint64, n)
	if len(load) == 0 {
		return owners
	}
	slices.SortFunc(preferences, func(a, b preference) int { return cmp.Compare(a.weight, b.weight) })
	share, extras := n/len(load), n%len(load)
	for _, p := range preferences {
		switch held := load[p.member]; {
		case owners[p.item] != 0, held > share, held == share && extras == 0:
			continue
		case held == share:
			extras--
		}
		owners[p.item] = p.member
		load[p.member]++
	}
	return owners
}

// Servers returns the members that serve one lane or partition of a job.
func Servers(members []Member, key string, item int) []Member {
	var servers []Member
	for _, member := range members {
		if slices.Contains(member.Jobs[key].Serving, item) {
			servers = append(servers, member)
		}
	}
	return servers
}
