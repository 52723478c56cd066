//! jest, vitest, mocha and node:test, in JavaScript and TypeScript.

use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Project, Run, TOOLS};

const NPM_TEST: &str = "--test-command 'npm test'";

/// The newer major versions, beside those that every test shares.
static NEWER: LazyLock<&str> = LazyLock::new(|| {
    let packages = "jest@30 vitest@4 mocha@11 chai@4 ts-jest@29 typescript@5 @types/jest@30 @types/node@20 pnpm@10";
    let install = format!(
        "mkdir -p node-newer; cd node-newer; exec 9> lock; flock 9; [ \"$(cat installed 2>&1)\" = '{packages}' ] && exit
         echo '{{}}' > package.json; npm install --silent --no-audit --no-fund {packages}; echo '{packages}' > installed"
    );
    assert!(Command::new("bash").args(["-ec", &install]).current_dir(&*TOOLS).status().unwrap().success());
    "node-newer"
});

/// `tools` is the folder whose packages it gets.
fn package(tools: &str, script: &str, files: &str) -> Project {
    let manifest = serde_json::json!({ "name": "shop", "scripts": { "test": script } });
    let project = Project::new(&format!("@ .gitignore\n node_modules\n dist\n@ package.json\n {manifest}\n{files}"));
    project.sh(&format!(
        "[ -z '{tools}' ] || cp -al $TOOLS/{tools}/node_modules . || cp -an $TOOLS/{tools}/node_modules ."
    ));
    project
}

/// Without npm, which takes as long to start as a runner does.
fn directly(script: &str) -> String {
    format!("--test-command 'export PATH=node_modules/.bin:$PATH; {script}'")
}

fn stat(run: &Run, name: &str) -> u64 {
    run.json["stats"][name].as_u64().unwrap()
}

const SHOP: &str = "\
@ src/shop.js
 exports.fee = (total) => {
-  return total > 50 ? 0 : 5;
+  return total >= 50 ? 0 : 5;  #=> guarded
 };
-exports.tax = (total) => total * 0.1;
+exports.tax = (total) => total * 0.2;  #=> unnoticed
";

/// With `it` and `assert` in scope.
fn shop_tests(opening: &str) -> String {
    format!(
        "{SHOP}@ test/shop.test.js
+{opening}
+const assert = require('node:assert'), shop = require('../src/shop');
+it('is free', () => assert.equal(shop.fee(50), 0));
+it('is taxed', () => assert.ok(shop.tax(10) > 0));
"
    )
}

const NODE_TEST: &str = "const { describe, it } = require('node:test');";

/// Undoing each line fails its test, and only some of those failures are assertions.
const FAILURES: &str = "\
@ src/kinds.js
 const assert = require('node:assert');
 exports.exact = () => {
-  return 1;
+  return 2;  #=> guarded
 };
 exports.refuses = () => {
+  throw new Error('no');  #=> guarded
 };
 const checked = (cart) => { assert.ok(cart !== 0); return cart; };
 exports.touch = (cart) => {
-  checked(cart).total;
+  cart?.total;  #=> errored
 };
";

const WITH_ASSERT: &str = "\
+const assert = require('node:assert'), { exact, refuses, touch } = require('../src/kinds');
+describe('kinds', () => {
+  it('exact', () => assert.equal(exact(), 2));
+  it('refuses', () => assert.throws(refuses));
+  it('relayed', () => assert.doesNotThrow(() => touch()));
+  it('rejected', () => assert.doesNotReject(async () => touch()));
+  it('surprised', () => assert.throws(() => { touch(); throw new Error('closed'); }, /closed/));
+  it('checked', () => touch(0));
+  it('caught', () => {
+    try { touch(); } catch { assert.fail('it threw'); }
+  });
+});
";

const WITH_EXPECT: &str = "\
+const { exact, refuses, touch } = require('../src/kinds');
+describe('kinds', () => {
+  it('exact', () => expect(exact()).toMatchInlineSnapshot(`2`));
+  it('refuses', () => expect(refuses).toThrow());
+  it('relayed', () => expect(() => touch()).not.toThrow());
+  it('rejected', () => expect((async () => touch())()).resolves.toBeUndefined());
+  it('surprised', () => expect(() => { touch(); throw new Error('closed'); }).toThrow('closed'));
+  it('counted', () => { expect.assertions(1); touch(); expect(1).toBe(1); });
+  it('checked', () => touch(0));
+  it('caught', () => {
+    try { touch(); } catch {
+      expect(true).toBe(false);
+    }
+  });
+});
";

#[track_caller]
fn tells_assertions_from_crashes(tools: &str, script: &str, tests: &str) {
    let project = package(tools, "", &format!("{FAILURES}@ test/kinds.test.js\n{tests}"));
    project.assert_verdicts(&directly(script)).exits(1).says("test/kinds.test.js::kinds > ");
}

#[test]
fn jest_29_failures() {
    tells_assertions_from_crashes("node", "jest --bail -u", WITH_EXPECT);
}

#[test]
fn jest_30_failures() {
    tells_assertions_from_crashes(&NEWER, "NODE_OPTIONS=--no-warnings jest --coverage", WITH_EXPECT);
}

#[test]
fn vitest_3_failures() {
    tells_assertions_from_crashes("node", "vitest --globals --pool=threads -u", WITH_EXPECT);
}

#[test]
fn vitest_4_failures() {
    tells_assertions_from_crashes(&NEWER, "vitest run --globals --bail=1", WITH_EXPECT);
}

#[test]
fn mocha_failures() {
    tells_assertions_from_crashes("node", "mocha --bail --check-leaks", WITH_ASSERT);
}

#[test]
fn node_test_failures() {
    tells_assertions_from_crashes("", "node --test", &format!("+{NODE_TEST}\n{WITH_ASSERT}"));
}

#[test]
fn workers_report_their_tests() {
    for script in ["jest --maxWorkers=2", "mocha --parallel --jobs 2"] {
        let project =
            package(&NEWER, script, &format!("{}@ test/other.test.js\n it('runs', () => {{}});", shop_tests("")));
        project.assert_verdicts(&format!("{NPM_TEST} --exhaustive"));
    }
}

#[test]
fn linters_thresholds_and_a_first_runner_do_not_end_a_compound_script() {
    let script =
        "oxlint -D eqeqeq src && node --test test/first.js && c8 --check-coverage --lines 100 mocha test/*.test.js";
    let first = format!(
        "@ test/first.js\n {NODE_TEST}\n it('is not dear', () => {{ if (require('../src/shop').fee(50)) throw 1; }});"
    );
    package("node", script, &(shop_tests("").replace("> 50", "> 50 == true") + &first)).assert_verdicts(NPM_TEST);
}

#[test]
fn a_snapshot_that_was_never_stored_guards_nothing() {
    let tests = "@ test/shop.test.js
+const shop = require('../src/shop');
+it('is free', () => expect(shop.fee(50)).toMatchSnapshot());
+it('is taxed', () => expect(shop.tax(10)).toMatchSnapshot());
@ test/__snapshots__/shop.test.js.snap
+// Jest Snapshot v1, https://goo.gl/fbAQLP
+
+exports[`is free 1`] = `0`;";
    package("node", "jest --ci=false -u", &format!("{SHOP}{tests}")).assert_verdicts(NPM_TEST);
}

#[test]
fn a_missing_export_is_not_an_assertion() {
    let files = "@ src/limits.ts
-const LIMIT: number = 5;
+export const LIMIT: number = 5;  #=> errored
@ src/limits.test.ts
+import { expect, it } from 'vitest';
+import { LIMIT } from './limits';
+
+interface Erased {}
+it('is there', () => expect(LIMIT).toBeDefined());";
    package("node", "vitest run", files).assert_verdicts(NPM_TEST);
}

const TYPED_SHOP: &str = r#"@ tsconfig.json
 {"compilerOptions": {"strict": true, "noUnusedLocals": true, "noEmitOnError": true, "target": "es2020",
   "module": "commonjs", "outDir": "dist", "types": ["node"], "skipLibCheck": true}, "include": ["src"]}
@ src/unused.ts
+export const spare = (): number => 1;  #=> unnoticed
@ src/shop.ts
 export function fee(total: number): number {
+  const limit = 50;
-  return total > 50 ? 0 : 5;
+  return total >= limit ? 0 : 5;  #=> guarded
 }
@ src/shop.test.ts
+import { equal } from 'node:assert';
+import { fee } from './shop';
+declare const it: (title: string, body: () => void) => void;
+it('is free', () => equal(fee(50), 0));
"#;

#[test]
fn type_errors_do_not_hide_an_assertion_from_ts_jest() {
    package(&NEWER, "jest --preset ts-jest", TYPED_SHOP).assert_verdicts(NPM_TEST);
}

#[test]
fn a_build_counts_only_when_the_command_redoes_it() {
    let project = package("node", "mocha dist/*.test.js", TYPED_SHOP);
    project.sh("npx tsc");
    project.check(NPM_TEST).exits(2).says("npm run build");
    project.assert_verdicts("--test-command 'npx tsc && npm test'");
}

#[test]
fn of_several_stale_files_the_one_built_from_the_change_is_named() {
    let project = package("", "", &shop_tests(NODE_TEST).replace("../src/shop", "../dist/shop"));
    project.sh("mkdir dist; touch dist/other.js; (cat src/shop.js; echo 'require(\"./other\");') > dist/shop.js");
    project.check(&format!("--only src/shop.js:2 {}", directly("node --test test/"))).exits(2).says("`dist/shop.js`");
}

#[test]
fn a_stale_bundle_cannot_be_judged_and_an_unused_one_does_no_harm() {
    let project = package("", "node --test test/", &shop_tests(NODE_TEST).replace("../src/shop", "../dist/bundle"));
    project.sh("mkdir dist; cp src/shop.js dist/bundle.js");
    project.check(NPM_TEST).exits(2).says("dist/bundle.js");

    let project =
        package("", "node --test test/", &(shop_tests(NODE_TEST) + "@ src/a.js\n-f(1);\n+f(2);  #=> unnoticed"));
    project.sh("mkdir dist; cp src/a.js dist");
    project.assert_verdicts(NPM_TEST);
}

#[test]
fn pnpm_workspaces_resolve_inside_the_scratch_tree() {
    let files = r#"@ pnpm-workspace.yaml
 packages: [src, test]
@ src/package.json
 {"name": "prices", "main": "shop.js"}
@ test/package.json
 {"name": "app", "dependencies": {"prices": "workspace:*"}, "scripts": {"test": "node --test shop.test.js"}}
"#;
    let project = package("", "", &(files.to_owned() + &shop_tests(NODE_TEST).replace("../src/shop", "prices")));
    let pnpm = format!("$TOOLS/{}/node_modules/.bin/pnpm", *NEWER);
    project.sh(&format!("{pnpm} install --offline --store-dir $OUT/store"));
    project.assert_verdicts(&format!("--test-command \"{pnpm} -r test\""));
}

#[test]
fn only_the_tests_that_reach_a_change_run_again_even_through_a_child_process() {
    let tests = "@ test/many.test.js
 const { execFileSync } = require('node:child_process');
 const fee = () => execFileSync(process.execPath, ['-p', 'require(`./src/shop`).fee(50)'], { env: {} });
 for (let n = 0; n < 200; n++) it(`counts ${n}`, () => {});
 it('is free', () => require('node:assert').equal(fee(), '0\\n'));";
    for (opening, script) in [("", "jest"), ("", "mocha"), ("", "vitest --globals"), (NODE_TEST, "node --test")] {
        let project = package("node", script, &format!("{SHOP}{}", tests.replacen("\n ", &format!("\n {opening}"), 1)));
        let run = project.check(&format!("{NPM_TEST} --only src/shop.js:2"));
        assert!((201..210).contains(&stat(run.exits(0), "tests_executed")), "{script}: {}", run.output);
    }
}

#[test]
fn a_verdict_is_remembered_until_a_file_that_was_read_changes() {
    let files = "@ src/rate.mjs
 import { readFileSync } from 'node:fs';
 import { scale } from './scale.mjs';
-export const rate = () => scale(1) * readFileSync('factor.txt');
+export const rate = () => scale(2) * readFileSync('factor.txt');
@ src/scale.mjs
 export const scale = (n) => n;
@ src/apart.mjs
 export const apart = 1;
@ factor.txt
 1
@ test/rate.test.mjs
 import { equal } from 'node:assert';
 import { rate } from '../src/rate.mjs';
 const it = globalThis.it ?? (await import('node:test')).it;
 it('is even', () => equal(rate() % 2, 0));";
    let jest = "NODE_OPTIONS=--experimental-vm-modules jest";
    for script in [jest, "vitest --globals", "mocha", "node --test"] {
        let (project, arguments) = (package(&NEWER, "", files), directly(script));
        let verdict = || project.check(&arguments).verdict_at("src/rate.mjs", 3);
        assert_eq!(verdict(), "guarded", "{script}");
        project.sh(
            "git checkout -q main; echo notes > NOTES.md; echo // >> src/apart.mjs; git add -A; git commit -qm more
                    git checkout -q pr; git rebase -q main",
        );
        assert_eq!(stat(&project.check(&arguments), "test_runs"), 0, "{script}");
        for (edit, expected) in
            [("echo 2 > factor.txt", "unnoticed"), ("sed -i 's|=> n|=> n / 2|' src/scale.mjs", "guarded")]
        {
            project.sh(edit);
            assert_eq!(verdict(), expected, "{script} after {edit}");
        }
    }
}

#[test]
fn another_program_makes_every_file_count() {
    let project = package("", "cat note.txt && node --test", &(shop_tests(NODE_TEST) + "@ note.txt\n one"));
    project.check(NPM_TEST);
    project.sh("echo two > note.txt");
    assert_ne!(stat(&project.assert_verdicts(NPM_TEST), "test_runs"), 0);
}

const INITIALS: &str = "@ src/names.js
 exports.initials = (name) => {
   if (!name) return '?';
   return name[0];
 };
@ test/names.test.js
 const { initials } = require('../src/names');
";

#[test]
fn a_skipped_test_and_a_weaker_assertion_lose_their_guards() {
    let tests = "-it.each([null])('stands in for %s', (name) => expect(initials(name)).toBe('?'));
+it.skip.each([null])('stands in for %s', (name) => expect(initials(name)).toBe('?'));
-it('abbreviates', () => expect(initials('Ada')).toBe('A'));
+it('abbreviates', () => expect(initials('Ada')).toBeTruthy());
+it('runs', () => { initials('Bo'); });";
    let run = package("node", "jest", &format!("{INITIALS}{tests}")).check(NPM_TEST);
    run.exits(1).says("stands in for null");
    for rule in ["guard-lost", "test-disabled", "assertion-weakened", "test-without-assertion"] {
        assert!(run.rules().contains(&rule), "no {rule} in:\n{}", run.output);
    }
}

#[test]
fn tests_that_become_a_table_lose_nothing() {
    let tests = " const { it } = require('node:test'), { equal } = require('node:assert');
-it('stands in', () => equal(initials(null), '?'));
-it('abbreviates', () => equal(initials('Ada'), 'A'));
+for (const [name, short] of [[null, '?'], ['Ada', 'A']]) {
+  it(short, () => equal(initials(name), short));
+}";
    let run = package("", "node --test", &format!("{INITIALS}{tests}")).check(NPM_TEST);
    assert_eq!(run.exits(0).rules(), [""; 0], "{}", run.output);
}

#[test]
fn the_assert_module_asserts_under_any_name() {
    let tests = " const { it } = require('node:test');
 const a = require('node:assert/strict');
+it('abbreviates', () => a.equal(initials('Ada'), 'A'));
+it('only runs', () => { initials('Bo'); });";
    let run = package("", "node --test", &format!("{INITIALS}{tests}")).check("");
    assert_eq!(run.says("only runs").rules(), ["test-without-assertion"], "{}", run.output);
}

#[test]
fn each_member_of_an_object_and_each_subtest_stands_alone() {
    let files = "@ src/tools.js
+const path = require('node:path');  #=> needed
+function spare(n) {
+  return n;  #=> unnoticed
+}
 module.exports = {
+  spare,  #=> needed
+  name: (file) => path.basename(file),  #=> guarded
+  up(text) {
+    return text + '^';  #=> unnoticed
+  },
   size: 1
 };
@ test/tools.js
+const tools = require('../src/tools');
+require('node:test')('tools', async (t) => {
+  await t.test('up', () => { tools.up('a'); });
+  await t.test('name', () => require('node:assert').equal(tools.name('a/b'), 'b'));
+});";
    let run = package("", "node --test", files).assert_verdicts(NPM_TEST);
    assert!(run.json["changes"].to_string().contains("test/tools.js::tools > name"));
}

#[test]
fn types_layout_and_debug_calls_need_no_test() {
    let project = Project::new(
        r#"@ src/view.tsx
-import { a, b } from './lib'
+import { b, a, type Shape } from "./lib";
+export interface Props { shape?: Shape }
-export const id = x => x
+export const id = <T,>(x: T): T => x as T;
-export const table = { 'a': a, b }
+export const table = { a: a, b, } as const;
 export class Box {
+  private declared?: string;
-  size() { let n = 1; return n }
+  public size(): number { debug("size"); const n = 1; return n!; }
 }
-export const View = () => <p title='t'>one two</p>
+export const View = () => (
+  <p title="t">
+    {/* a remark */}
+    one
+    two
+  </p>
+);
-export function total(xs, fn) { return xs.map(x => fn(x)) }
+export function total(xs, price) { return xs.map((item) => price(item)); }
@ src/old.js
-const { x, y } = require('./x'), fs = require('fs')
+const { y, x } = require("./x");
 exports.sum = x + y;"#,
    );
    assert_eq!(stat(project.check("--test-command false").exits(0), "test_runs"), 0);
}
