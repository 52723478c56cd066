//! cargo test and nextest, with the real toolchain.

use crate::support::Project;

pub const CARGO_TEST: &str = "--test-command 'cargo test --offline'";

pub fn package(files: &str) -> Project {
    let manifest = " [package]\n name = \"shop\"\n version = \"0.1.0\"\n edition = \"2021\"";
    Project::new(&format!("@ .gitignore\n target/\n Cargo.lock\n@ Cargo.toml\n{manifest}{files}"))
}

const PANICS: &str = r#"
@ src/lib.rs
 #![deny(warnings)]
 pub fn fee(total: u32) -> u32 {
-    if total > 100 { 0 } else { 5 }
+    if total >= 100 { 0 } else { 5 } #=> unnoticed
 }
 pub fn first(xs: &[u32]) -> u32 {
-    xs[0]
+    xs.first().copied().unwrap_or(0) #=> errored
 }
 pub fn mean(xs: &[u32]) -> u32 {
+    if xs.is_empty() {
+        return 0; #=> guarded
+    }
     xs.iter().sum::<u32>() / xs.len() as u32
 }
 pub fn port(text: &str) -> Result<u16, std::num::ParseIntError> {
-    text.parse()
+    text.trim().parse() #=> errored
 }
 pub fn order(text: &str) -> Result<std::cmp::Ordering, ()> {
-    if text.len() != 1 {
+    if text.len() != 1 && text != "zz" { #=> guarded
         return Err(());
     }
     Ok(text.cmp("m"))
 }
 #[track_caller]
 pub fn limit(n: u32) {
-    assert!(n < 5);
+    assert!(n < 50); #=> errored
 }
 pub fn check(n: i32) -> i32 {
+    assert!(n >= 0); #=> guarded
     n
 }
 pub fn depth(n: u64) -> u64 {
+    if n > 9 {
+        return 0; #=> errored
+    }
     std::hint::black_box(depth(n + 1)) + 1
 }
 pub fn tax() -> u32 {
-    1
+    2 #=> guarded
 }
 pub const fn dozen() -> u32 {
-    10
+    12 #=> guarded
 }
+
+#[cfg(test)]
+mod tests {
+    use super::*;
+
+    #[test]
+    fn fees() {
+        assert_eq!(fee(500), 0); #=> none
+        assert!(mean(&[]) == 0, "no items");
+    }
+    #[test]
+    fn empty() {
+        std::thread::spawn(|| first(&[])).join().unwrap();
+    }
+    #[test]
+    fn ports() {
+        port(" 1").unwrap();
+    }
+    #[test]
+    fn orders() {
+        assert!(order("zz").unwrap().is_gt());
+    }
+    #[test]
+    fn limits() {
+        limit(9);
+    }
+    #[test]
+    fn deep() {
+        depth(0);
+    }
+    #[test]
+    #[should_panic]
+    fn negative() {
+        check(-1);
+    }
+}
@ tests/outside.rs
+#[track_caller]
+fn same(got: u32, want: u32) {
+    assert_eq!(got, want);
+}
+#[test]
+fn taxes() {
+    same(shop::tax(), 2);
+    match shop::dozen() {
+        12 => {}
+        other => panic!("got {other}"),
+    }
+}"#;

#[test]
fn only_a_tests_own_assertion_guards() {
    package(PANICS).assert_verdicts(CARGO_TEST).exits(1).says("src/lib.rs::tests::fees");
}

#[test]
fn nextest_gives_the_same_verdicts() {
    package(PANICS).assert_verdicts("--test-command 'cargo nextest run --offline'");
}

#[test]
fn doctests_guard_in_each_edition() {
    for edition in ["2021", "2024"] {
        let project = package(
            r#"
@ src/lib.rs
 #![no_std]
+/// ```
+/// assert_eq!(shop::tax(1), 2);
+/// ```
 pub fn tax(n: u32) -> u32 {
+    let n = n * 2; #=> guarded
     n
 }
+/// ```
+/// shop::half(2).unwrap();
+/// ```
 pub fn half(n: u32) -> Option<u32> {
-    (n > 2).then(|| n / 2)
+    (n > 1).then(|| n / 2) #=> errored
 }
+/// ```
+/// shop::limit(9);
+/// ```
 pub fn limit(n: u32) {
-    assert!(n < 5);
+    assert!(n < 50); #=> errored
 }"#,
        );
        project.sh(&format!("sed -i s/2021/{edition}/ Cargo.toml"));
        let run = project.assert_verdicts(CARGO_TEST);
        assert!(run.json["changes"].to_string().contains("src/lib.rs - tax (doctest)"), "{}", run.json);
    }
}

#[test]
fn changes_that_do_not_build_alone_are_tied() {
    package(
        r#"
@ src/lib.rs
-use std::cmp::min;
+use std::cmp::max; #=> needed

+#[derive(Debug, PartialEq)] #=> needed
 pub enum Zone {
     Home,
+    Abroad, #=> needed
 }
 pub struct Price {
     pub cents: u32,
+    pub tax: u32, #=> needed
 }
-const HIGH: u32 = 9;
+const HIGH: u32 = 10; #=> guarded

-fn show(amount: u32) -> String {
+fn show(amount: u32, symbol: &str) -> String { #=> needed
     let digits = amount.to_string();
-    format!("${digits}")
+    format!("{symbol}{digits}") #=> guarded
 }
 pub fn line(amount: u32) -> String {
-    show(amount)
+    show(amount, "€") #=> guarded
 }
 pub fn gross(price: &Price) -> u32 {
-    price.cents
+    price.cents + price.tax #=> guarded
 }
 pub fn floor(n: u32) -> u32 {
-    min(n, 3)
+    max(n, 3) #=> unnoticed
 }
 pub fn high() -> u32 {
     HIGH
 }
 pub fn postage(zone: Zone) -> u32 {
     match zone {
         Zone::Home => 1,
+        Zone::Abroad => 5, #=> guarded
     }
 }
 pub fn rank(code: &str) -> u32 {
     match code {
-        "de" => 1,
+        "de" | "at" => 1, #=> guarded
+        "fr" => 2, #=> guarded
+        "it" => 3, #=> unnoticed
         _ => 0,
     }
 }
-pub fn half(n: u32) -> u32 {
-    n / 2
+pub fn half(n: u32) -> Option<u32> {
+    if n % 2 == 1 {
+        return None; #=> guarded
+    }
+    Some(n / 2) #=> guarded
 }
@ tests/all.rs
+use shop::*;
+#[test]
+fn all() {
+    assert_eq!((line(2).as_str(), gross(&Price { cents: 1, tax: 2 }), floor(3), high()), ("€2", 3, 3, 10));
+    assert_eq!((postage(Zone::Abroad), rank("at"), rank("fr"), half(3), half(4)), (5, 1, 2, None, Some(2)));
+    assert_eq!(Zone::Home, Zone::Home);
+}"#,
    )
    .assert_verdicts(CARGO_TEST);
}

#[test]
fn what_no_test_could_notice_is_exempt() {
    package(
        r#"
@ src/lib.rs
 macro_rules! debug { ($($any:tt)*) => {} }
-pub const VERSION: &str = "1.0";
+pub const VERSION: &str = "1.1"; #=> exempt
-pub fn perimeter(w: u32, h: u32) -> u32 {
-    2 * (w + h)
-}
-fn unused() {}
-/// Volume.
+/// Volume of a box. #=> exempt
+#[must_use] #=> exempt
 pub fn volume(w: u32, h: u32, d: u32) -> u32 {
-    let a = w * h;
+    let floor = w * h; #=> exempt
     let depth = d;
+    debug!("depth {}", depth); #=> exempt
-    a * depth
+    floor * depth #=> exempt
 }
-fn label(n: u32) -> String {
+pub(crate) fn label(n: u32) -> String { #=> exempt
-    format!("{}", n)
+    format!("{n}") #=> exempt
 }
 pub fn name(s: &str) -> usize {
-    return s.len();
+    s.len() #=> exempt
 }
 pub fn clear(xs: &mut Vec<u32>) {
-    let mut count = xs.len();
+    let count = xs.len(); #=> exempt
     if count == 0 {
-        return
+        return; #=> exempt
     }
-    xs.clear()
+    xs.clear(); #=> exempt
 }
 #[cfg(windows)]
 pub fn home() -> &'static str {
-    "C:/"
+    "D:/" #=> exempt
 }
+pub fn perimeter(w: u32, h: u32) -> u32 {
+    2 * (w + h) #=> exempt
+}
 #[test]
 fn volumes() {
     assert_eq!(volume(1, 2, 3), 6);
 }"#,
    )
    .assert_verdicts(CARGO_TEST)
    .exits(0);
}

const WORKSPACE: &str = r#"
@ .gitignore
 target
 Cargo.lock
@ Cargo.toml
 [workspace]
 members = ["crates/*"]
 resolver = "2"
@ crates/tax/Cargo.toml
 [package]
 name = "tax"
 version = "0.1.0"
 edition = "2021"
 [lints.rust]
 warnings = "deny"
@ crates/tax/src/lib.rs
+fn rate() -> u32 {
+    2 #=> guarded
+}
 pub fn tax(n: u32) -> u32 {
-    n
+    n * rate() #=> guarded
 }
 pub fn skipped() -> u32 {
-    1
+    2 #=> unnoticed
 }
@ crates/app/Cargo.toml
 [package]
 name = "app"
 version = "0.1.0"
 edition = "2021"
 [dependencies]
 tax = { path = "../tax" }
 [[test]]
 name = "bare"
 harness = false
@ crates/app/src/main.rs
 fn main() {
-    print!("{}", tax::tax(2));
+    print!("tax {}", tax::tax(2)); #=> guarded
 }
@ crates/app/tests/bare.rs
 fn main() {
     assert!(std::env::var("THROUGH").is_ok());
 }
@ crates/app/tests/cli.rs
+#[test]
+fn prints() {
+    let output = std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
+    assert_eq!((output.stdout, output.stderr), (b"tax 4".to_vec(), Vec::new()));
+}
+#[test]
+fn slow() {
+    assert_eq!(tax::skipped(), 2);
+}
@ .cargo/config.toml
 [target.'cfg(unix)']
 runner = "env THROUGH=1""#;

#[test]
fn a_workspace_keeps_its_runner_and_filters_and_a_shared_target_folder_is_only_read() {
    let project = Project::new(WORKSPACE);
    project.sh("cargo build -q --offline --target-dir $OUT/shared");
    let listing = || project.sh("find $OUT/shared -printf '%p %s %T@\\n' | sort");
    let before = listing();
    project.assert_verdicts("--test-command 'CARGO_TARGET_DIR=$OUT/shared cargo test --workspace -- --skip slow'");
    project.sh("ln -s $OUT/shared target");
    project.assert_verdicts("--exhaustive --test-command '$(rustup which cargo) test -- --skip slow'");
    assert_eq!(listing(), before);
}

#[test]
fn a_suite_that_does_not_build_cannot_be_judged() {
    package("\n@ src/lib.rs\n-pub const N: u8 = 1;\n+pub const N: u8 = missing;")
        .check(CARGO_TEST)
        .exits(2)
        .says("cannot find value `missing`");
}

#[test]
fn a_removed_inline_test_is_a_lost_guard_and_a_boundary_survives() {
    let project = package(
        r#"
@ src/lib.rs
 pub fn fee(total: u32) -> u32 {
     if total == 0 {
         return 0;
     }
     5
 }
+pub fn free(total: u32) -> bool {
+    total >= 50
+}
 pub fn tax() -> u32 {
     2
 }
 #[cfg(test)]
 mod tests {
     use super::*;
-    #[test]
-    fn nothing_is_free() {
-        assert_eq!(fee(0), 0);
-    }
     #[test]
+    #[ignore]
     fn later() {
         assert_eq!(fee(2), 5);
     }
     #[test]
     fn fees() {
         assert_eq!(fee(9), 5);
     }
+    #[test]
+    fn frees() {
+        assert!(!free(10) && free(90));
+    }
+    #[test]
+    fn hollow() {
+        fee(3);
+    }
 }
@ tests/gone.rs
-#[test]
-fn taxes() {
-    assert_eq!(shop::tax(), 2);
-}"#,
    );
    let run = project.check(&format!("{CARGO_TEST} --mutate"));
    run.exits(1).says("nothing_is_free`, as it was").says("gone.rs::taxes`, as it was").says("total == 50");
    for rule in ["guard-lost", "test-removed", "test-disabled", "test-without-assertion", "survived-mutant"] {
        assert!(run.rules().contains(&rule), "no {rule} in:\n{}", run.output);
    }
}

#[test]
fn a_short_run_builds_only_the_packages_that_its_tests_or_their_features_need() {
    let member = |name: &str, more: &str| {
        format!("@ {name}/Cargo.toml\n [package]\n name = '{name}'\n version = '0.1.0'\n edition = '2021'\n {more}\n")
    };
    let members = [
        member("fees", "[features]\n exact = []"),
        member("shop", "[dependencies]\n fees = { path = '../fees', features = ['exact'] }"),
        member("blog", ""),
    ];
    let project = Project::new(&format!(
        "{}\
@ Cargo.toml
 [workspace]
 members = ['fees', 'shop', 'blog']
 resolver = '2'
@ shop/src/lib.rs
@ blog/src/lib.rs
@ blog/build.rs
 fn main() {{ std::fs::write(std::env::var(\"OUT\").unwrap() + \"/blog-was-built\", \"\").unwrap() }}
@ fees/src/lib.rs
 pub fn fee() -> u32 {{
-    4
+    5 #=> guarded
 }}
+#[cfg(feature = \"exact\")]
+#[test]
+fn is_five() {{ assert_eq!(fee(), 5) }}
",
        members.concat()
    ));
    project.assert_verdicts("--baseline skip --jobs 1 --test-command 'cargo test --offline --workspace'");
    assert!(!project.out().join("blog-was-built").exists());
}
