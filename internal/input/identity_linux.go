package input

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Identify returns an open file's identity.
func Identify(file *os.File) (id Identity) {
	var extended unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &extended) != nil {
		var plain unix.Stat_t
		_ = unix.Fstat(int(file.Fd()), &plain) // on failure the inode stays unknown
		return Identity{Inode: plain.Ino}
	}
	id.Inode = extended.Ino
	if extended.Mask&unix.STATX_BTIME != 0 && extended.Btime.Sec > 0 {
		id.Birth = time.Unix(extended.Btime.Sec, int64(extended.Btime.Nsec))
	}
	return id
}
