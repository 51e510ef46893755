package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const declaresOwners = "tables: [{name: owners, configMap: {namespace: finops, name: owners}}]"

func computeTeam(spec, expression string) policy {
	return policy{spec: spec, rule: fmt.Sprintf("annotations: {compute: {team: %q}}", expression)}
}

func TestAKeyFollowsItsTableAndOutlivesABrokenOne(t *testing.T) {
	f := newFixture(t)
	billing := computeTeam(declaresOwners, "tables.owners[?'acme/api'].?team.orValue('unallocated')")

	f.tables = map[string]engine.Table{"owners": engine.NewTable(`{"Acme/API":{"team":"web"}}`, true)}
	f.reconcile(want{Annotations: keys{"team": "web"}}, billing)

	f.tables["owners"] = engine.FailedTable(errors.New("it is broken"))
	plan := f.reconcile(want{Findings: reasons{v1alpha1.EvaluationError}}, billing)
	checkEqual(t, "the message", plan.Findings[0].Message, "tables.owners: it is broken")

	delete(f.tables, "owners")
	f.reconcile(want{Findings: reasons{v1alpha1.EvaluationError}}, billing)

	f.tables["owners"] = engine.NewTable(`{"Acme/API":{"team":"web"}}`, false)
	f.reconcile(want{Annotations: keys{"team": "unallocated"}}, billing)
}

func TestALookUpCostsTheSameInALargeTable(t *testing.T) {
	var rows strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&rows, `,"r%d":"x"`, i)
	}
	f := newFixture(t)
	f.tables = map[string]engine.Table{"owners": engine.NewTable("{"+rows.String()[1:]+"}", false)}
	f.reconcile(want{Annotations: keys{"team": "true"}},
		computeTeam(declaresOwners, "lists.range(1000).all(i, ('r' + string(i)) in tables.owners && tables.owners['r1'] == 'x')"))
}

func TestARowThatEndsInAStarStandsForItsBeginning(t *testing.T) {
	f := newFixture(t)
	f.tables = map[string]engine.Table{"owners": engine.NewTable(`{"Acme/Pay-*":"payments","acme/pay-old":"old","acme/*":"org","x*":"x"}`, true)}
	for expression, value := range map[string]string{
		"tables.owners['acme/pay-old']": "old", "tables.owners['ACME/pay-older']": "payments", "tables.owners['acme/pay-']": "payments",
		"tables.owners['acme/pay']": "org", "tables.owners[?'acme'].orValue('none')": "none", "tables.owners[?'acme/a']": "org",
		"'acme/a' in tables.owners && !('acm' in tables.owners) && has(tables.owners.xy) && !has(tables.owners.y)": "true",
		"tables.owners.map(name, tables.owners[name]).join(' ')":                                                   "payments org old x",
	} {
		checkPlan(t, f.plan(computeTeam(declaresOwners, expression)), want{Annotations: keys{"team": value}})
	}
}

func TestTheRowOfANameIsTheOneThatAPlainSearchFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.MapOf(rapid.StringMatching(`[aéè]{0,4}[a*]`), rapid.Just("v")).Draw(t, "rows")
		var members []string
		for _, row := range rapid.Permutation(slices.Sorted(maps.Keys(rows))).Draw(t, "order") {
			members = append(members, fmt.Sprintf(`%q:"v"`, row))
		}
		name, wanted := rapid.StringMatching(`[aéè]{0,6}`).Draw(t, "name"), ""
		for end := range len(name) + 1 {
			if rows[name[:end]+"*"] != "" {
				wanted = name[:end] + "*"
			}
		}
		if rows[name] != "" {
			wanted = name
		}
		if got := engine.NewTable("{"+strings.Join(members, ",")+"}", false).RowFor(name); got != wanted {
			t.Fatalf("got the row %q, want %q", got, wanted)
		}
	})
}

func TestAPolicyWithTheSameTablesIsTheSamePolicy(t *testing.T) {
	f := newFixture(t)
	f.tables = map[string]engine.Table{"owners": engine.NewTable("{}", false)}
	p := f.compile(computeTeam(declaresOwners, "size(tables.owners)"))
	checkEqual(t, "with the same table", p.WithTables(func(engine.TableUse) engine.Table { return f.tables["owners"] }) == p, true)
	checkEqual(t, "with another", p.WithTables(func(engine.TableUse) engine.Table { return engine.NewTable("{}", false) }) == p, false)
}

func TestMistakesInTables(t *testing.T) {
	for message, p := range map[string]policy{
		"declare it under spec.tables":  computeTeam("", "tables.owners.a"),
		"must name the namespace":       computeTeam("tables: [{name: t, configMap: {name: a}}]", "1"),
		"duplicate table name":          computeTeam("tables: [&t {name: t, configMap: {namespace: a, name: a}}, *t]", "1"),
		"invalid ConfigMap name":        computeTeam("tables: [{name: t, configMap: {namespace: a, name: 'a,b=c'}}]", "1"),
		"only in its own namespace ci,": {namespace: "ci", spec: declaresOwners, rule: setTeam.rule},
	} {
		compiled := newFixture(t).compile(p)
		checkContains(t, compiled.Problems().Line(), message)
		checkEqual(t, "the tables of an invalid policy", len(compiled.Tables()), 0)
	}
}

func TestAnExpressionThatNeedsAnUnknownRunHasNoAnswer(t *testing.T) {
	const variables = "variables: [{name: trusted, expression: \"run.event == 'push' && !run.fork\"}]"
	for _, c := range []struct{ expression, whileUnknown, onceKnown string }{
		{"run.event", "", "push"},
		{"run.event != 'pull_request'", "", "true"},
		{"run.?branch.orValue('main')", "", "fix"},
		{"['push'].all(e, e != run.event)", "", "false"},
		{"{'push': 'a'}[?run.event].orValue('b')", "", "a"},
		{"toJSON(run).contains('fix')", "", "true"},
		{"!variables.trusted", "", "false"},
		{"toJSON(variables)", "", `{"trusted":true}`},
		{"run.known", "false", "true"},
		{"run.fork || !run.known", "true", "false"},
		{"run.known ? run.event : 'pending'", "pending", "push"},
	} {
		t.Run(c.expression, func(t *testing.T) {
			f := newFixture(t)
			wanted := want{}
			if c.whileUnknown != "" {
				wanted.Annotations = keys{"team": c.whileUnknown}
			}
			f.reconcile(wanted, computeTeam(variables, c.expression))
			f.child.Run = engine.Run{Known: true, Event: "push", Branch: "fix"}
			f.reconcile(want{Annotations: keys{"team": c.onceKnown}}, computeTeam(variables, c.expression))
		})
	}
}

func TestWithoutAnAnswerConditionsAreFalseAndChecksAreSkipped(t *testing.T) {
	all := []policy{
		{name: "a", rule: "when: '!run.fork'\nlabels: {set: {when: v}}"},
		{name: "b", spec: "match: '!run.fork'", rule: "labels: {set: {match: v}}"},
		{name: "c", rule: "labels: {computeMap: \"{'map': run.event}\"}"},
		{name: "d", spec: "checks: [{name: c, targets: [All], expression: run.fork}]"},
		{name: "e", rule: "labels: {set: {map: pending}}", spec: "overridable: true"},
	}
	f := newFixture(t)
	f.reconcile(want{Labels: keys{"map": "pending"}}, all...)
	f.child.Run = engine.Run{Known: true, Event: "push"}
	f.reconcile(want{Labels: keys{"when": "v", "match": "v", "map": "push"}, Findings: reasons{v1alpha1.Violation}}, all...)
}

func TestOnlyTheRealRunCountsAsReadingIt(t *testing.T) {
	f := newFixture(t)
	checkEqual(t, "run.known", f.compile(computeTeam("", "run.known")).ReadsRun(), true)
	checkEqual(t, "a loop's variable", f.compile(computeTeam("", "[{'known': true}].all(run, run.known)")).ReadsRun(), false)
}

func TestExpressionsDoNotSeeTheRecordOfTheRun(t *testing.T) {
	f := newFixture(t)
	f.annotateChild(keys{engine.RunAnnotation: "{}"})
	checkEqual(t, "the annotations", f.mustEvaluate("object.metadata.annotations"), "{}")
}

func TestAnOverridablePolicyLosesQuietlyToAnyOther(t *testing.T) {
	fallback := policy{spec: "overridable: true\npriority: 100", rule: "labels: {set: {team: default}}"}
	f := newFixture(t)
	f.reconcile(want{Labels: keys{"team": "default"}}, fallback)
	f.reconcile(want{Labels: keys{"team": "ci"}}, fallback, policy{namespace: "ci", spec: "priority: -1", rule: setTeam.rule})
	f.reconcile(want{Labels: keys{"team": "default"}}, fallback)
}

func TestAnOptionalInAVariableBehavesAsItDoesInline(t *testing.T) {
	for _, row := range []string{"{'a': {'team': 'web'}}[?'a']", "dyn({'a': {'team': 'web'}}.?a)"} {
		spec := fmt.Sprintf("variables: [{name: row, expression: %q}]", row)
		newFixture(t).reconcile(want{Annotations: keys{"team": "web"}}, computeTeam(spec, "variables.row.?team.orValue('x')"))
	}
}

func TestRegexAndHashFunctions(t *testing.T) {
	f := newFixture(t)
	for expression, wanted := range map[string]string{
		`regex.replace('acme/api', '(.*)/(.*)', r'\2.\1')`: `"api.acme"`,
		"regex.replace('a-b-c', '-', '_', 1)":              `"a_b-c"`,
		"regex.extract('pull/42', '([0-9]+)').value()":     `"42"`,
		"regex.extractAll('a1 b22', '[0-9]+')":             `["1","22"]`,
		"sha256('').substring(0, 8)":                       `"e3b0c442"`,
	} {
		checkEqual(t, expression, f.mustEvaluate(expression), wanted)
	}
	f.annotateRunnerSet(keys{"s": strings.Repeat("a", 20_000)})
	for _, costly := range []string{"regex.replace(S, '', S)", "regex.replace(S, 'a*b|a', '', 1)", "regex.extractAll(S, 'a*b|a')", `regex.replace(S, '(a+)', S.replace('a', r'\1'))`} {
		_, err := f.evaluate(strings.ReplaceAll(costly, "S", "runnerSet.metadata.annotations.s"))
		checkContains(t, fmt.Sprint(err), "cost limit")
	}
}

func TestAPatternThatCanMatchOnlyMarksRemovesThem(t *testing.T) {
	f := newFixture(t)
	f.labelChild(keys{"helm.sh/chart": "v"})
	f.reconcile(want{}, policy{rule: "labels: {remove: ['*', 'helm*', '*/chart', '*helm.sh/*']}"})
	f.reconcile(want{Labels: keys{"helm.sh/chart": removed}}, policy{rule: "labels: {remove: ['helm.sh/*']}"})
}

func TestAnOpenedKeyIsWrittenOnlyByNameAndWithdrawnEvenWhenClosed(t *testing.T) {
	const key = "actions.github.com/kind"
	named := policy{rule: "labels: {set: {" + key + ": v}}"}
	f := newFixture(t)
	f.reserved.Openable = func(name string) bool { return name == key }
	checkContains(t, f.compile(named).Problems().Line(), "--allow-reserved-key")

	f.reserved.Opened = []string{key, "runner-pod"}
	checkContains(t, f.compile(policy{rule: "labels: {set: {runner-pod: v}}"}).Problems().Line(), "is reserved")
	f.reconcile(want{Findings: reasons{v1alpha1.ReservedKey}}, policy{rule: "labels: {computeMap: \"{'" + key + "': 'v'}\"}"})
	f.reconcile(want{Labels: keys{key: "v"}}, named)

	f.reserved.Opened = nil
	f.reconcile(want{Labels: keys{key: removed}})
}
