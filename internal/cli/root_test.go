package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var check func(*cobra.Command)
	check = func(command *cobra.Command) {
		if path := command.CommandPath(); !strings.Contains(command.Example, path) || !strings.Contains(string(manual), "`"+strings.TrimPrefix(path, "jetcount ")) {
			t.Errorf("%s lacks an example, or a place in docs/commands.md", path)
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !regexp.MustCompile("--" + flag.Name + "[^a-z-]").Match(manual) {
				t.Errorf("docs/commands.md lacks --%s", flag.Name)
			}
		})
		for _, child := range command.Commands() {
			check(child)
		}
	}
	check(new(app).rootCommand())
}
