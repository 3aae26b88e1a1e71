package roster

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAssignIsEvenAndMovesFew(t *testing.T) {
	const items = 64
	r := rand.New(rand.NewPCG(1, 0))
	var (
		members      []Member
		before       []uint64
		moved, least int
	)
	for n := 1; n <= 12; n++ {
		members = append(members, Member{ID: r.Uint64() | 1})
		owners, load := Assign(members, "job", items), map[uint64]int{}
		for item, owner := range owners {
			if load[owner]++; before != nil && before[item] != owner {
				moved++
			}
		}
		shares := slices.Collect(maps.Values(load))
		if len(load) != n || load[0] != 0 || slices.Max(shares)-slices.Min(shares) > 1 {
			t.Fatalf("%d members get %v", n, load)
		}
		if before = owners; n > 1 {
			least += items / n
		}
	}
	if moved > 2*least {
		t.Errorf("%d moves, where %d are needed", moved, least)
	}
}

func TestLeavingMembersGetNothing(t *testing.T) {
	if got := Assign([]Member{{ID: 1, Leaving: true}, {ID: 3}}, "job", 2); !slices.Equal(got, []uint64{3, 3}) {
		t.Errorf("got %v", got)
	}
	if got := Assign([]Member{{ID: 1, Leaving: true}}, "job", 2); !slices.Equal(got, []uint64{0, 0}) {
		t.Errorf("got %v", got)
	}
}
