package main

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/evaluator/usage"
)

type usageFlags struct {
	by, where            []string
	since, until, output string
}

func newUsageCommand() *cobra.Command {
	f := usageFlags{output: "table"}
	cmd := &cobra.Command{
		Use:   "usage FILE...",
		Short: "Sum the jobs in the controller's log, by team, repository or workflow",
		Long: `Sums the records that "arcmeta controller --usage" prints for each job.

A FILE is a log as kubectl or your log store exports it, or - for standard
input. Other lines are skipped, and a job that was printed twice counts once.

A FIELD is namespace, runnerSet, repository, workflow, name or label:KEY.
A label that a record lacks is empty.`,
		Example: `  arcmeta usage march.log --by label:acme.example/team
  arcmeta usage march.log --where label:acme.example/team=unallocated
  arcmeta usage *.log --since 2026-03-01 --until 2026-04-01 -o csv`,
		Args: argumentCount(1, unlimited, "name the logs to sum, or - for standard input"),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.by, "by", []string{"repository"}, "split the sums by this `FIELD`, or by several with commas between them")
	flags.StringArrayVar(&f.where, "where", nil,
		"keep only the records with `FIELD=VALUE`; can be repeated, and a record must then have one of the values for each field")
	flags.StringVar(&f.since, "since", "", "keep only the jobs that finished at or after this date or `TIME`, in UTC unless it has an offset")
	flags.StringVar(&f.until, "until", "", "keep only the jobs that finished before this date or `TIME`")
	choiceFlag(cmd, &f.output, "output", "o", "the output format", "table", "csv", "json")
	return cmd
}

func (f *usageFlags) run(cmd *cobra.Command, paths []string) error {
	query, err := f.query(cmd)
	if err != nil {
		return err
	}
	// The heap is mostly jobs without pointers, so collecting more often costs little time and saves much memory.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	summer := usage.NewSummer(query)
	for _, path := range paths {
		if err := readLog(cmd, summer, path); err != nil {
			return err
		}
	}
	report, err := summer.Report()
	for _, message := range report.Notices {
		notice(cmd, message)
	}
	if err != nil {
		return err
	}
	switch out := cmd.OutOrStdout(); f.output {
	case "json":
		return render.UsageJSON(out, report)
	case "csv":
		return render.UsageCSV(out, report)
	default:
		return render.UsageTable(out, report)
	}
}

func readLog(cmd *cobra.Command, summer *usage.Summer, path string) error {
	if path == "-" {
		return summer.Read("<stdin>", cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return summer.Read(path, file)
}

func (f *usageFlags) query(cmd *cobra.Command) (usage.Query, error) {
	query := usage.Query{Where: map[usage.Field][]string{}}
	if len(f.by) == 0 {
		return query, usageError(cmd, "--by needs a field, such as repository")
	}
	for _, name := range f.by {
		field, err := usage.ParseField(name)
		if err != nil {
			return query, usageError(cmd, "--by: %v", err)
		}
		if !slices.Contains(query.By, field) {
			query.By = append(query.By, field)
		}
	}
	for _, condition := range f.where {
		name, value, hasValue := strings.Cut(condition, "=")
		if !hasValue {
			return query, usageError(cmd, "--where %q: write FIELD=VALUE, such as repository=acme/api", condition)
		}
		field, err := usage.ParseField(name)
		if err != nil {
			return query, usageError(cmd, "--where: %v", err)
		}
		query.Where[field] = append(query.Where[field], value)
	}
	for _, bound := range []struct {
		flag, text string
		time       *time.Time
	}{{"since", f.since, &query.Since}, {"until", f.until, &query.Until}} {
		// An empty value is refused too. It comes from a script's unset variable, and would put every month in one month's report.
		if cmd.Flags().Changed(bound.flag) {
			var err error
			if *bound.time, err = usage.ParseTime(bound.text); err != nil {
				return query, usageError(cmd, "--%s %q: %v", bound.flag, bound.text, err)
			}
		}
	}
	if f.until != "" && !query.Since.Before(query.Until) {
		return query, usageError(cmd, "--since must be before --until, which is not included")
	}
	return query, nil
}
