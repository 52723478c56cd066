//! The release script, the download that the released host Action makes, and the shell completions.

use crate::support::{Project, Run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
const DOWNLOAD: &str = "host/download $OUT/temp";

/// A copy of the files that a release reads and rewrites.
fn branch() -> Project {
    let project = Project::new("");
    project.sh(&format!(
        "cp -r '{}'/{{.github,host,action.yml,Cargo.toml,CHANGELOG.md,LICENSE}} .; rm -f host/released
         sed -i 's|^  image: docker://.*|  image: Dockerfile|' action.yml; git add -A; git commit -qm branch",
        env!("CARGO_MANIFEST_DIR")
    ));
    project
}

/// Packs a launcher of the real binary, which is slow to compress. The other architecture's archive is no archive.
fn packed() -> Project {
    let project = branch();
    project.sh(&format!(
        "mkdir $OUT/archives; echo other | tee $OUT/archives/wouldfail-{VERSION}-{{aarch64,x86_64}}-linux.tar.gz
         printf '#!/bin/sh\\nexec \"$WOULDFAIL\" \"$@\"\\n' > $OUT/built; chmod +x $OUT/built
         .github/release pack $OUT/built $OUT/archives"
    ));
    project
}

fn pin(project: &Project, image: &str) -> Run {
    project.run(&format!(".github/release pin {image} file://$OUT/archives $OUT/archives"))
}

fn released() -> Project {
    let project = packed();
    pin(&project, &format!("example.com/acme/wouldfail@{DIGEST}")).exits(0);
    project
}

#[test]
fn this_version_has_release_notes() {
    let project = branch();
    assert_eq!(project.sh(".github/release version").trim(), VERSION);
    project.run(".github/release notes").exits(0);
}

#[test]
fn the_notes_are_the_versions_own_section() {
    let project = branch();
    project.write("CHANGELOG.md", format!("## {VERSION}-rc\n\nNo.\n\n## {VERSION}\n\nYes.\n\n## 0.0.1\n\nNo.\n"));
    assert_eq!(project.sh(".github/release notes"), "Yes.\n");
    project.write("CHANGELOG.md", format!("## {VERSION}\n\n## 0.0.1\n\nNo.\n"));
    project.run(".github/release notes").exits(1).says("has no section");
}

#[test]
fn a_binary_of_another_version_is_not_packed() {
    let script = "sed -i 's/^version = .*/version = \"0.0.1\"/' Cargo.toml; .github/release pack $WOULDFAIL $OUT/new";
    branch().run(script).exits(1).says("is not wouldfail 0.0.1");
}

#[test]
fn a_release_pins_the_image_and_changes_nothing_else() {
    let project = released();
    assert_eq!(project.sh("git status --porcelain"), " M action.yml\n?? host/released\n");
    assert_eq!(
        project.sh("git diff | grep '^[-+] '"),
        format!("-  image: Dockerfile\n+  image: docker://example.com/acme/wouldfail@{DIGEST}\n")
    );
    assert_eq!(project.sh("cd $OUT/archives; sha256sum --check SHA256SUMS").matches(": OK").count(), 2);
    pin(&project, &format!("other@{DIGEST}")).exits(1).says("Release from a branch");
}

#[test]
fn nothing_is_pinned_without_a_digest_and_both_archives() {
    let project = packed();
    for image in ["acme/wouldfail:1".to_owned(), "acme/wouldfail@null".to_owned(), format!("Acme/wouldfail@{DIGEST}")] {
        pin(&project, &image).exits(1).says("with a digest");
    }
    project.sh("rm $OUT/archives/*aarch64*");
    pin(&project, &format!("acme/wouldfail@{DIGEST}")).exits(1).says("lacks an archive");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn the_released_host_action_installs_this_machines_binary() {
    let output = released().sh(&format!("{DOWNLOAD}; $OUT/temp/bin/wouldfail --version"));
    assert_eq!(output, format!("done=true\nwouldfail {VERSION}\n"));
}

#[test]
fn an_archive_that_was_replaced_or_is_gone_installs_nothing() {
    let project = released();
    project.sh("echo '# replaced' >> $OUT/built; .github/release pack $OUT/built $OUT/archives");
    project.run(DOWNLOAD).exits(2).says("does not have the checksum");
    project.run(&format!("rm -r $OUT/archives; {DOWNLOAD}")).exits(2).says("could not be downloaded");
    assert!(!project.out().join("temp").exists());
}

#[test]
fn a_branch_and_a_system_with_no_binary_are_left_to_build_from_source() {
    assert_eq!(branch().sh(DOWNLOAD), "done=false\n");
    assert_eq!(released().sh(&format!("sed -i /$(uname -m)/d host/released; {DOWNLOAD}")), "done=false\n");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let project = Project::new("");
    let complete = |words: &str| {
        project.sh(&format!(
            r#"source <($WOULDFAIL completions bash)
               COMP_WORDS=(wouldfail {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               $(complete -p wouldfail | grep -o '_wouldfail') wouldfail "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
               echo "${{COMPREPLY[@]}}""#
        ))
    };
    assert_eq!(complete("ch"), "check\n");
    assert_eq!(complete("check --test-c"), "--test-command\n");
    assert_eq!(complete("check --fail-on n"), "never\n");
}
