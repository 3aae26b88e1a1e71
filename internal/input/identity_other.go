//go:build !linux && !darwin

package input

import "os"

// Identify returns the zero identity: on this system a file is known by its path and text alone.
func Identify(*os.File) Identity { return Identity{} }
