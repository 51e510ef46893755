package tables

import (
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"arcmeta.dev/arcmeta/engine"
)

func readSheet(t *testing.T, key, text string) (string, error) {
	t.Helper()
	data, _ := json.Marshal(map[string]string{key: text})
	return Read(engine.TableSource{Key: key, IgnoreCase: true}, configMapWith(t, "true", string(data)))
}

func TestASpreadsheetAsPeopleSaveIt(t *testing.T) {
	const want = `{"acme/api":{"team":"web","cost centre":"0420"},"acme/x-*":{"cost centre":"7"}}`
	for name, text := range map[string]string{
		"clean":                       "repository,team,cost centre\nacme/api,web,0420\nacme/x-*,,7\n",
		"a German Excel":              "\ufeffRepository;Team;Cost Centre\r\n;;\r\nacme/api;web;0420\r\nacme/x-*;;7\r\n\r\n",
		"an old Mac":                  "repository,team,cost centre\racme/api,web,0420\racme/x-*,,7",
		"tabs around an empty cell":   "repository\tteam\tcost centre\nacme/api\t \"web\"\t0420\nacme/x-*\t\t7\n",
		"a line for the separator":    "\ufeffsep=|\r\nrepository|team|cost centre\nacme/api|web|0420\nacme/x-*||7\n",
		"spaces in and around quotes": "\"repository\" , \" Team\u00a0\", \"cost\ncentre\"\n \" acme/api \" ,\u00a0web , \"0420\" \nacme/x-*,\" \",7\n",
		"empty columns":               ",,,,,\n,repository,team,,cost centre,,\n,acme/api,web,,0420,,,,\n,acme/x-*,,,7\n",
		"no heading over the names":   ",team,cost centre\nacme/api,web,0420\nacme/x-*,,7\n",
		"a comma in the header":       "Projekt (org, name);team;cost centre\nacme/api;web;0420\nacme/x-*;;7\n",
		"a separator in quotes":       "\"a;b;c;d\",team,cost centre\nacme/api,web,0420\nacme/x-*,,7\n",
	} {
		for _, key := range []string{"owners.csv", "Owners.TSV"} {
			if got, err := readSheet(t, key, text); err != nil || got != want {
				t.Errorf("%s as %s: got %s with the error %v", name, key, got, err)
			}
		}
	}
}

func TestTheCellsOfASpreadsheet(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"decimal commas":          {"repo;rate, net;rate, gross\na/b;1,5;2,5\n", `{"a/b":{"rate, net":"1,5","rate, gross":"2,5"}}`},
		"semicolons in a value":   {"repo,owners\na/b,x;y;z\n", `{"a/b":{"owners":"x;y;z"}}`},
		"a comma in a name":       {"person;team\nDoe, Jo;web\n", `{"Doe, Jo":{"team":"web"}}`},
		"a quoted line break":     {"repo,note\r\na/b,\"x, \"\"y\"\" \r\n \"\"z\"\"\"\r\n", `{"a/b":{"note":"x, \"y\" \n \"z\""}}`},
		"a short row":             {"repo,team,cost\na/b,web\na/c\n", `{"a/b":{"team":"web"},"a/c":{}}`},
		"a single column":         {"allowed\na/b\n\"c,d\"\n", `{"a/b":{},"c,d":{}}`},
		"only a header":           {"repo,team\n", `{}`},
		"a row for the rest":      {"project,team\n*,none\na/b,web\n", `{"*":{"team":"none"},"a/b":{"team":"web"}}`},
		"a row for an owner":      {"repository,team\nacme,all\na/b,web\n", `{"acme":{"team":"all"},"a/b":{"team":"web"}}`},
		"a repository as a field": {"name,repo\nweb,a/b\n", `{"web":{"repo":"a/b"}}`},
		"a slash in the heading":  {"Owner/Repo,team\na/b,web\n", `{"a/b":{"team":"web"}}`},
	} {
		if got, err := readSheet(t, "t.csv", c.text); err != nil || got != c.want {
			t.Errorf("%s: got %s with the error %v, want %s", name, got, err, c.want)
		}
	}
}

func TestABrokenSpreadsheetNamesTheLineAndTheCause(t *testing.T) {
	large := "repo," + strings.Repeat("x", 100_000) + "\n"
	for i := range 50 {
		large += fmt.Sprintf("a/%d,y\n", i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"nothing":                    {"\ufeff,,\n\n", ` is empty`},
		"a title":                    {"Owners in March\nproject,team\nx,web\n", `line 2: .*"Owners in March" on line 1.*title`},
		"a title with a comma":       {"Owners, March\nrepo;team\na/b;web\n", `line 2: .*"Owners, March" on line 1.*title`},
		"a title of two cells":       {"Owners,March\n,\nname,team\nx,web\n", `line 3: .*"Owners,March" on line 1.*title`},
		"one over any heading":       {"Owners,March\nProjekt,Team\na/b,web\n", `line 2: .*"Owners,March" on line 1.*title`},
		"one over a single column":   {"Allowed\nrepository\na/b\n", `line 2: .*"Allowed" on line 1.*title`},
		"a title like a heading":     {"Repositories,March 2026\nRepository,Team\na/b,web\n", `line 2: .*on line 1.*title`},
		"one over other names":       {"Owners,March 2026\nNamespace,Team\nci,web\n", `line 2: .*on line 1.*title`},
		"repositories by URL":        {"Team,Repository URL\nweb,a/b\n", `line 1: .*"Repository URL" is column 2`},
		"two names in a cell":        {"repo,team\n\"a/b, a/c\",web\n", `line 2: .*several rows`},
		"bars":                       {"repo|team\na/b|web\n", `line 2: "a/b\|web" is all in one cell`},
		"no header":                  {"a/b,web\na/c,data\n", `line 1: "a/b,web" looks like a row`},
		"a second header":            {"repo,team,cost\na/b,web,1\nrepo,cost,team\n", `line 3: .*second header`},
		"numbers before the names":   {",repository,team\n0,a/b,web\n", `line 1: .*"repository" is column 2`},
		"the columns swapped":        {"Team,Cost,Repo\nweb,1,a/b\n", `line 1: .*"Repo" is column 3`},
		"a column twice":             {"\nrepo,Team,team \n", `line 2: the header has the column "team" twice`},
		"a column without a heading": {"repo,,team\na/b,x,web\n", `line 2: "x" is in column 2`},
		"a long row":                 {"repo,rate\na/b,1,5\n", `line 2: "5" is in column 3`},
		"a row without a name":       {"sep=;\nrepo;team\na/b;\"x\ny\"\n;web\n", `line 5: the row ",web" has no name`},
		"a row twice":                {"repo,team\na/b,x\n\n A/b ,y\n", `line 4: the row "A/b" is there twice`},
		"a star in the middle":       {"repo,team\n*/api,x\n", `line 2: the row "\*/api" has a \*`},
		"another separator":          {"repo,team\na/b,x\na/c;y\n", `line 3: "a/c;y" is all in one cell`},
		"an open quote":              {"repo;team\na/b;\"x\na/c;y\n", `line 2: a quote is not closed`},
		"a lost byte":                {"repo,team\na/b,B\xfcro\n", `line 2: the text is not UTF-8`},
		"UTF-16":                     {"r\x00,\x00t\x00", `line 1: the text is not UTF-8`},
		"a header that multiplies":   {large, `line 43: .* 4 MiB`},
	} {
		if got, err := readSheet(t, "t.csv", c.text); err == nil || !regexp.MustCompile(`^t\.csv(, )?`+c.want).MatchString(err.Error()) {
			t.Errorf("%s: got %.100s with the error %v, want one like %s", name, got, err, c.want)
		}
	}
}

func TestAFileThatKubectlPutUnderBinaryData(t *testing.T) {
	binary := func(text string) *engine.Object {
		o, err := engine.ParseObject(fmt.Sprintf(`{"binaryData":{"t.csv":%q},"kind":"ConfigMap","metadata":{"labels":{"arcmeta.dev/table":"true"}}}`,
			base64.StdEncoding.EncodeToString([]byte(text))))
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	source, latin1 := engine.TableSource{Key: "t.csv"}, binary("repo,team\na/b,B\xfcro\n")
	if _, err := Read(source, latin1); err == nil || !strings.Contains(err.Error(), "line 2: the text is not UTF-8") {
		t.Errorf("got the error %v", err)
	}
	if _, differs := Compare(source, latin1, binary("repo,team\na/c,B\xfcro\n")); !differs {
		t.Error("an edit of the file does not count")
	}
}

// Any text gives an error with a line, or rows that are the same when a spreadsheet program has saved them again.
func FuzzSpreadsheet(f *testing.F) {
	for _, seed := range []string{"repo,team\na/b,web\n", "\ufeffsep=;\r\nr;t;\r\n \"a*\" ;\"1,5\n\"\"\";\r\n", "Title\n\nr\tt\na\t\tb", ",,\n,r,t\r,a"} {
		f.Add(seed)
	}
	located := regexp.MustCompile(`^t(, line [1-9]\d*: | is empty)`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := rowsOfSheet(text, true, "t")
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("the error has no line: %v", err)
			}
			return
		}
		var decoded map[string]map[string]string
		records, _ := recordsOf(text)
		if err := json.Unmarshal([]byte(rows), &decoded); err != nil || len(decoded) != len(records)-1 {
			t.Fatalf("%d records gave %s: %v", len(records), rows, err)
		}
		var saved strings.Builder
		saved.WriteString("sep=;\r\n")
		writer := csv.NewWriter(&saved)
		writer.Comma, writer.UseCRLF = ';', true
		for _, r := range records {
			_ = writer.Write(r.cells)
		}
		writer.Flush()
		again, err := rowsOfSheet(saved.String(), true, "t")
		if diff := cmp.Diff(rows, again); diff != "" {
			t.Fatalf("saved as %q, it gives the error %v and %s", saved.String(), err, diff)
		}
	})
}
