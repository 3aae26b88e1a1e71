package input

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Identify returns an open file's identity.
func Identify(file *os.File) Identity {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return Identity{}
	}
	return Identity{Inode: stat.Ino, Birth: time.Unix(stat.Btim.Unix())}
}
