// Duckdb counts the words of a file with DuckDB and writes them sorted, as Hadoop does.
//
//	duckdb IN OUT
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2"
)

const query = `copy (select w, count(*) from (select unnest(string_split(l, ' ')) w
  from read_csv(%s, columns={'l':'varchar'}, delim=E'\x01', quote='', escape='', header=false, auto_detect=false))
  where w <> '' group by w order by w) to %s (delimiter E'\t', header false, quote '')`

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func main() {
	log.SetFlags(0)
	// The database is in memory and is left open: closing it would only add to the peer's time.
	db, err := sql.Open("duckdb", "")
	switch {
	case err != nil:
	case len(os.Args) == 3:
		_, err = db.Exec(fmt.Sprintf(query, literal(os.Args[1]), literal(os.Args[2])))
	case len(os.Args) == 2 && os.Args[1] == "-version":
		var version string
		err = db.QueryRow("select version()").Scan(&version)
		fmt.Println(version)
	default:
		log.Fatal("usage: duckdb IN OUT, or duckdb -version")
	}
	if err != nil {
		log.Fatal(err)
	}
}
