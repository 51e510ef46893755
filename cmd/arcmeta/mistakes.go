package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"arcmeta.dev/arcmeta/internal/suggest"
)

// usageError returns the error for a mistake on the command line. It ends by saying where to find help.
func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s\nSee \"%s --help\"", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// flagError turns an error from parsing the flags into a usage error. For a misspelt flag it suggests the right one.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if closest := suggest.Closest(unknown.GetSpecifiedName(), names); closest != "" {
			return usageError(cmd, "%v; did you mean --%s?", err, closest)
		}
	}
	return usageError(cmd, "%v", err)
}

// unlimited is the maximum for a command that takes any number of arguments.
const unlimited = math.MaxInt

// argumentCount checks the number of a command's arguments. Unlike cobra.RangeArgs, which only states the numbers, its
// error is advice on what to type.
func argumentCount(minimum, maximum int, advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minimum || len(args) > maximum {
			return usageError(cmd, "%s", advice)
		}
		return nil
	}
}

// noArguments refuses any argument. The usual cause is a command line like "-f a.yaml b.yaml", so the error says how
// to pass several values.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(cmd, "unexpected argument %q; to give a flag several values, repeat the flag", args[0])
	}
	return nil
}
