// Package races holds only tests. They run mappers and reducers together on a
// real server, and force each race and each kind of damage that the design must survive.
package races
