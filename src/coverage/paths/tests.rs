use super::*;

#[derive(Default)]
struct Case {
    /// All are changed.
    tracked: &'static str,
    report_in: &'static str,
    roots: &'static str,
    naming: Naming,
}

impl Case {
    /// What each of `names` means: a file, `?` for none, or the files of a tie.
    #[track_caller]
    fn resolves(&self, names: &str, expected: &str) {
        let mut files = Vec::from_iter(self.tracked.split(' ').map(String::from));
        files.sort();
        let root = tempfile::tempdir().unwrap();
        let index = Index::new(&files, files.iter().map(String::as_str));
        let homes = folders_above(self.report_in).map(String::from).collect();
        let resolver = Resolver {
            index: &index,
            declared: &Declared::new(root.path()),
            known: &["/repo/".into()],
            mapping: None,
            homes,
        };
        let entry = |name: &str| {
            let (group, name) = name.split_once('>').unwrap_or(("", name));
            Entry { name: normalize(name), group: group.to_owned(), records: None }
        };
        let contents = Contents {
            entries: names.split(' ').map(entry).collect(),
            roots: self.roots.split_whitespace().map(normalize).collect(),
            naming: self.naming,
            ..Contents::default()
        };
        let describe = |(resolution, entry): (Resolution, &Entry)| match resolution {
            Resolution::File(file) => {
                assert!(resolver.wants(&entry.name, self.naming), "{file} would have been skipped");
                file.to_owned()
            }
            Resolution::Tie(files) => files.join("|"),
            Resolution::Unknown => "?".to_owned(),
        };
        let found = resolver.resolve(&contents).entries.into_iter().zip(&contents.entries).map(describe);
        assert_eq!(Vec::from_iter(found).join(" "), expected);
    }
}

fn among(tracked: &'static str) -> Case {
    Case { tracked, ..Case::default() }
}

#[test]
fn foreign_prefixes_are_taken_off() {
    for name in [
        "/repo/src/a.py",
        "/app/src/a.py",
        "C:\\ci\\src\\a.py",
        "file:///x/src/a.py",
        "/_/src/a.py",
        "./x/../src//a.py",
    ] {
        among("src/a.py a.py web/src/a.py").resolves(name, "src/a.py");
    }
    among("a.py").resolves("https://host/owner/repo/0123/a.py", "a.py");
    among("api/src/a.php").resolves("/app/src/a.php", "api/src/a.php");
    among("src/a.php src/b.php").resolves("/app/a.php /app/b.php", "src/a.php src/b.php");
    among("a.c b.c").resolves("/linux/a.c D:\\windows\\b.c", "a.c b.c");
}

#[test]
fn a_folder_named_like_the_checkout_does_not_mislead() {
    among("pool.py shop/pool.py").resolves("/home/runner/work/shop/shop/pool.py", "pool.py");
    among("main.py app/main.py").resolves("/app/main.py /app/app/main.py", "main.py app/main.py");
}

#[test]
fn a_namesake_is_not_credited() {
    among("src/a.py web/src/a.py").resolves("/build/web/src/a.py", "web/src/a.py");
    among("src/util.py").resolves("/elsewhere/lib/util.py", "?");
    among("a.js index.js").resolves("/ci/a.js /ci/generated/index.js /ci/node_modules/p/index.js", "a.js ? ?");
    among("a.c util.h").resolves("/ci/a.c /usr/include/util.h", "a.c ?");
    among("src/a.c util.h").resolves("/ci/src/a.c /opt/sdk/util.h", "src/a.c ?");
    among("a.js b/gen.js").resolves("a.js gen.js", "a.js ?");
}

#[test]
fn a_report_speaks_of_its_own_package() {
    let case = Case { report_in: "a/coverage/", ..among("src/i.js a/src/i.js b/src/i.js b/src/gen.js shared/s.js") };
    case.resolves("src/i.js src/gen.js ../shared/s.js", "a/src/i.js ? shared/s.js");
    case.resolves("/app/src/i.js", "a/src/i.js");
    case.resolves("/ci/b/src/i.js", "b/src/i.js");
}

#[test]
fn the_other_names_settle_a_tie_only_when_they_all_agree() {
    let case = among("a/src/i.js a/src/x.js a/src/y.js b/src/i.js b/src/z.js");
    case.resolves("src/i.js", "a/src/i.js|b/src/i.js");
    case.resolves("src/i.js src/z.js", "b/src/i.js b/src/z.js");
    case.resolves("src/i.js src/x.js src/y.js src/z.js", "a/src/i.js|b/src/i.js a/src/x.js a/src/y.js b/src/z.js");
}

#[test]
fn source_roots_are_joined_and_can_tie() {
    for roots in ["/ci/lib/a /ci/b", "/repo/lib/a /repo/b", "lib/a b"] {
        let case = Case { roots, ..among("lib/a/util.py lib/a/one.py lib/a/two.py b/util.py c/one.py") };
        case.resolves("util.py one.py two.py", "b/util.py|lib/a/util.py lib/a/one.py lib/a/two.py");
    }
    Case { roots: "$PLACEHOLDER", ..among("api/mux.go") }.resolves("mux.go", "api/mux.go");
    Case { roots: "C:\\", ..among("src/A.cs") }.resolves("C:\\ci\\src\\A.cs", "src/A.cs");
}

#[test]
fn an_installed_copy_must_match_by_its_whole_import_path() {
    let site = "/repo/.tox/py/lib/python3.12/site-packages";
    among("src/p/a.py src/utils.py").resolves(&format!("{site}/p/a.py {site}/requests/utils.py"), "src/p/a.py ?");
}

#[test]
fn modules_of_an_aggregate_report_stay_apart() {
    let case = Case { naming: Naming::JvmPackages, ..among("m1/src/main/java/p/A.java m2/src/main/java/p/A.java") };
    case.resolves("m2>p/A.java m1>p/A.java", "m2/src/main/java/p/A.java m1/src/main/java/p/A.java");
    case.resolves("p/A.java", "m1/src/main/java/p/A.java|m2/src/main/java/p/A.java");
}

#[test]
fn any_layout_under_any_prefix_is_recovered() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let count = random.usize(1..60);
        let mut path = || {
            let folders =
                String::from_iter((0..random.usize(..4)).map(|_| ["app/", "src/", "lib/"][random.usize(..3)]));
            folders + ["index.js", "main.js"][random.usize(..2)]
        };
        let files = BTreeSet::from_iter((0..count).map(|_| path()).chain(["only/one.js".to_owned()]));
        let prefix = ["", "/app/", "/src/app/", "C:/lib/"][random.usize(..4)];
        let names = Vec::from_iter(files.iter().map(|file| format!("{prefix}{file}"))).join(" ");
        let tracked = Vec::from_iter(files).join(" ").leak();
        among(tracked).resolves(&names, tracked);
    }
}
