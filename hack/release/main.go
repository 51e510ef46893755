// Release packages arcmeta. Run it from the root of the checkout:
//
//	go run ./hack/release dist            archives of the CLI, with checksums
//	go run ./hack/release image           the container image, as tarballs or pushed
//	go run ./hack/release check-version   whether the version is the chart's
//	go run ./hack/release publish         a whole release, pushed and signed
//
// The archives and the image are reproducible: the same source, version and Go release always give the same bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"time"
)

// fixedTime is the timestamp of every file and image, so that the output does not depend on when it was built. It is
// the earliest time that a zip file can store.
var fixedTime = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// validVersion allows only the characters that are safe in a file name and in a linker flag.
var validVersion = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*$`)

var errUsage = errors.New("usage: go run ./hack/release dist|image|check-version|publish [flags]; -h lists the flags")

// release holds the settings that the commands share.
type release struct {
	// root is the folder of the checkout, and out the folder to write to.
	root, out string
	version   string
	platforms []platform
	stdout    io.Writer
	// checksums has a line for each file that has been written, in the format that "sha256sum --check" reads.
	checksums []byte
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, ".", os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// run runs one command line on the checkout in the folder root.
func run(ctx context.Context, root string, args []string, stdout io.Writer) error {
	if len(args) == 0 {
		return errUsage
	}
	r := release{root: root, stdout: stdout}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.StringVar(&r.out, "out", "dist", "the `folder` to write into")
	flags.StringVar(&r.version, "version", defaultVersion(ctx, root), "the version that the binary reports")

	var command func(context.Context) error
	platforms := "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
	switch args[0] {
	case "dist":
		command = r.dist
	case "image":
		tag := flags.String("tag", "", "the image's `name:tag` (default: the one that the chart uses)")
		push := flags.Bool("push", false, "push to the registry that -tag names, instead of writing tarballs")
		command = func(ctx context.Context) error { return r.image(ctx, *tag, *push) }
		platforms = "linux/amd64,linux/arm64"
	case "check-version":
		command = func(context.Context) error { return r.checkVersion() }
	case "publish":
		repository := flags.String("repository", os.Getenv("REPOSITORY"), "the `REGISTRY/PATH` of the image; the chart goes to charts/arcmeta below it")
		command = func(ctx context.Context) error { return r.publish(ctx, *repository) }
	default:
		return errUsage
	}
	flags.StringVar(&platforms, "platforms", platforms, "os/arch pairs, separated by commas")

	err := flags.Parse(args[1:])
	switch {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !validVersion.MatchString(r.version):
		return fmt.Errorf("the version %q may hold only letters, digits and ._+-", r.version)
	}
	r.platforms, err = parsePlatforms(platforms)
	if err != nil {
		return err
	}
	return command(ctx)
}

// defaultVersion returns the version that "make build" would use: $VERSION, or else what "git describe" says.
func defaultVersion(ctx context.Context, root string) string {
	if version := os.Getenv("VERSION"); version != "" {
		return version
	}
	described, err := exec.CommandContext(ctx, "git", "-C", root, "describe", "--tags", "--always", "--dirty").Output()
	if err != nil {
		return "dev"
	}
	return strings.TrimSpace(string(described))
}
