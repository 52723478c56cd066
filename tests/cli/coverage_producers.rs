//! Reports that real coverage tools have just written.

use crate::support::Project;

const BILL: &str = r#"
@ .gitignore
 __pycache__/
 .coverage*
@ pyproject.toml
 [tool.coverage.report]
 exclude_also = ["raise NotImplementedError"]
@ bill.py
+def bill(total, late):
+    """A docstring."""
+    fee: int
+    if late and any(part for part in [total]):
+        fee = max(
+            total, 1,
+        )
+    else:
+        fee = min(
+            1, 2)
+    if total < 0:  # pragma: no cover
+        fee = 0
+    for _ in range(2):
+        fee += 1
+    return fee
+
+@staticmethod
+def later():
+    raise NotImplementedError
@ test_bill.py
 from bill import bill
 assert bill(1, False)
"#;
const BILL_STATES: &str = "1 9 10 13 14 15 17 18 | 5 6 7 | 4";

#[test]
fn every_format_of_coverage_py_agrees() {
    let project = Project::new(BILL);
    project.sh("printf '[lcov]\\nline_checksums = true\\n[report]\\nexclude_also =\\n  raise NotImpl\\n' > $OUT/rc
                coverage run --branch test_bill.py; coverage lcov -q --rcfile $OUT/rc -o $OUT/lcov
                coverage xml -qo $OUT/xml; coverage json -qo $OUT/json");
    for arguments in ["--coverage $OUT/xml", "--coverage $OUT/json", "--coverage $OUT/lcov", "--coverage .coverage", ""]
    {
        project.check(arguments).exits(0).measures("bill.py", BILL_STATES);
    }
    project.sh("sed -i s/min/max/ bill.py; head -c 9000 .coverage > $OUT/cut");
    project.check("--coverage $OUT/lcov").exits(2).explains("checksum");
    project.check("--coverage $OUT/cut").exits(2).explains("cut off");
}

#[test]
fn the_data_files_of_parallel_runs_merge() {
    let project = Project::new(BILL);
    project.sh("coverage run -p test_bill.py");
    project.check("").measures("bill.py", "1 4 9 10 13 14 15 17 18 | 5 6 7 |");
    project.sh("rm .coverage.*; coverage run --branch -p test_bill.py
                echo 'import bill; bill.bill(1, True)' > $OUT/late.py; PYTHONPATH=. coverage run --branch -p $OUT/late.py");
    project.check("").measures("bill.py", "1 4 5 6 7 9 10 13 14 15 17 18 | |");
}

#[test]
fn the_settings_of_coverage_py_apply_to_its_data_file() {
    let project = Project::new(BILL);
    project
        .write("setup.cfg", "[coverage:report]\nexclude_lines =\n    # Not the pragma.\n    def later\n    if late\n");
    project.sh("coverage run test_bill.py");
    project.check("").measures("bill.py", "1 9 10 11 13 14 15 | 12 |");
}

#[test]
fn a_report_that_the_test_command_writes_wins_over_the_checkouts() {
    let project = Project::new(
        "@ .gitignore\n coverage.xml\n@ ship.py\n def free(total):\n-    return total > 50\n+    return total >= 50\n\
         @ test_ship.py\n from ship import free\n def test_free():\n     assert free(50)",
    );
    project.write("coverage.xml", "<coverage>");
    for arguments in ["", "--coverage coverage.xml"] {
        let run = project.check(&format!("--test-command 'pytest --cov=. --cov-report=xml' {arguments}"));
        run.exits(0).measures("ship.py", "2 | |");
    }
}

#[test]
fn every_format_of_jest_and_c8_agrees() {
    let project = Project::new(
        "@ package.json\n {}\n@ main.js\n exports.fee = (late) => {\n+  // A comment.\n+  const base = Math.max(\n+    1,\n+  );\n\
         \x20  if (late) {\n+    return [\n+      base,\n+    ];\n+  }\n+  return base;\n };\n\
         @ main.test.js\n (globalThis.test ?? ((_, run) => run()))('fee', () => { require('./main').fee(false); });",
    );
    project.sh("PATH=$TOOLS/node/node_modules/.bin:$PATH; formats='json lcovonly clover cobertura'
                jest --no-cache --coverage --coverageDirectory $OUT/jest --coverageReporters $formats
                c8 -o $OUT/c8 $(printf -- '-r %s ' $formats) node main.test.js");
    for tool in ["jest", "c8"] {
        for report in ["coverage-final.json", "lcov.info", "clover.xml", "cobertura-coverage.xml"] {
            project.check(&format!("--coverage $OUT/{tool}/{report}")).measures("main.js", "3 4 5 11 | 7 8 9 |");
        }
    }
}

#[test]
fn go_test_writes_a_profile() {
    let project = Project::new(
        "@ api/go.mod\n module example.com/shop/v2\n go 1.19\n@ api/fee.go\n package shop\n func Fee(n int) int {\n\
         +\tif n > 99 {\n+\t\t// A comment.\n+\t\treturn 2\n+\t}\n+\treturn 5\n }\n\
         @ api/fee_test.go\n package shop\n import \"testing\"\n func TestFee(t *testing.T) { Fee(1) }",
    );
    project.sh("cd api; go test -coverprofile=cover.out ./...");
    project.check("").measures("api/fee.go", "3 7 | 5 |");
}
