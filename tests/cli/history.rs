//! `audit` and `scan`.

use crate::support::{PYTEST, Project, Run, SHOP};

#[test]
fn an_audit_follows_a_renamed_file_and_lets_rewritten_code_go() {
    let project = Project::new(SHOP);
    project.sh(
        "git mv shop.py store.py; sed -i '1i import os\\n' store.py; sed -i 's/import shop/import store as shop/' test_shop.py; git commit -qam 'move it'
         echo 'LIMIT = os.sep' >> store.py; git commit -qam 'fix: a limit'; sed -i 's/os.sep/os.linesep/' store.py; git commit -qam later",
    );
    let run = project.run(&format!("$WOULDFAIL audit main..pr --grep '^fix' {PYTEST} --json $OUT/report.json"));
    assert_eq!([4, 9].map(|line| run.exits(1).verdict_at("store.py", line)), ["guarded", "unnoticed"]);
    let commits =
        run.json["commits"].as_array().unwrap().iter().map(|it| format!("{} {}", it["subject"], it["rewritten"]));
    assert_eq!(commits.collect::<Vec<_>>(), ["\"fix: a limit\" 1", "\"fix: the change\" 0"]);
    project.run(&format!("$WOULDFAIL audit nowhere {PYTEST}")).exits(2).says("`nowhere` is not a commit");
}

#[test]
fn a_scan_ranks_files_and_evaluates_only_what_changed() {
    let project = Project::new(
        "\
@ a.py
 def a(n):
     return n * 3
@ b.py
 import a
 def b(n):
     return n + 2
@ test_a.py
 import a
 def test_a():
     assert a.a(2) == 6
@ test_b.py
 import b
 def test_b():
     assert b.b(5) > 0
",
    );
    let scan = || project.run(&format!("$WOULDFAIL scan {PYTEST} --json $OUT/report.json"));
    let scores = |run: &Run| {
        let line = |it: &serde_json::Value| {
            format!(
                "{} {} {}",
                it["path"].as_str().unwrap(),
                it["total"]["survived"],
                it["evaluated_because"].is_string()
            )
        };
        run.exits(0).json["scores"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    assert_eq!(scores(&scan()), ["b.py 3 true", "a.py 0 true"]);
    let unchanged = scan();
    assert_eq!(
        (scores(&unchanged), &unchanged.json["stats"]["test_runs"]),
        (vec!["b.py 3 false".to_owned(), "a.py 0 false".to_owned()], &0.into())
    );
    project.sh("sed -i 's/> 0/== 7/' test_b.py");
    assert_eq!(scores(scan().says("test_b.py")), ["a.py 0 false", "b.py 0 true"]);
    project.sh("sed -i 's/n \\* 3/3 * n/' a.py");
    assert_eq!(scores(&scan()), ["a.py 0 true", "b.py 0 false"]);
}

#[test]
fn an_audit_does_not_put_deleted_lines_back_where_their_function_has_gone() {
    let project = Project::new(
        "@ m.py\n def f(n):\n     n += 1\n \n-    print(n)\n \n def g():\n     return 1\n@ test_m.py\n import m\n def test_g():\n     assert m.g() == 1\n",
    );
    project.sh("sed -i 's/^def f(n):/f = abs/; /n += 1/d' m.py; git commit -qam later");
    let run = project.run(&format!("$WOULDFAIL audit HEAD~1 {PYTEST} --json $OUT/report.json"));
    assert_eq!(run.exits(0).json["commits"][0]["rewritten"], 1);
}
