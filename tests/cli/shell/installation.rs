//! Each way to install gives a git-wt that does its job outside the checkout.

use std::env;
use std::path::Path;

use super::setup::assert_installed;
use super::source;
use crate::support::{Dir, Sandbox};

/// `--git` installs the last commit, and refuses `--offline` even for a local URL.
const INSTALL: &str = r#"
    cd "$0"
    cargo xtask dist --binary "$2" --out "$SANDBOX/dist"
    mkdir "$SANDBOX/from-tarball" "$SANDBOX/crate"
    tar -xf "$SANDBOX"/dist/*.tar.gz -C "$SANDBOX/from-tarball" --strip-components 1

    export CARGO_TARGET_DIR="$1"
    cargo package --package git-wt --locked --offline --no-verify --allow-dirty
    tar -xmf "$1/package/git-wt-$3.crate" -C "$SANDBOX/crate" --strip-components 1

    cd "$SANDBOX"
    cargo install --debug --locked --offline --path crate --root from-package
    cargo install --debug --locked --git "file://$0" git-wt --root from-git
    rm -r crate"#;

fn assert_does_its_job(prefix: &Dir) {
    let repo = Sandbox::new();
    let job = r#"PATH=$0/bin:$PATH; test -x "$0/bin/git-wt"
        git wt setup --prefix ~/prefix
        echo draft >"$(git wt acquire task)/notes.txt"
        git wt release --force task; test ! -e ../repo.wt/task
        git wt undo
        git wt run task -- sh -c 'git add notes.txt; git commit -m notes'
        git wt land task"#;

    repo.shell(job).arg(&prefix.path).ok();

    assert_eq!(repo.read("notes.txt"), "draft");
    let share = repo.beside("home/prefix/share");
    assert_installed(&share, &share);
}

#[test]
#[ignore = "builds git-wt twice, and needs a git checkout and the registry"]
fn from_git_from_the_package_and_from_the_tarball() {
    let sandbox = Sandbox::new();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installation");
    let install = sandbox.shell(INSTALL).arg(source("")).arg(target);
    let install = install.arg(env!("CARGO_BIN_EXE_git-wt")).arg(env!("CARGO_PKG_VERSION"));

    // Cargo needs the user's own toolchain, registry and cache.
    env::vars().fold(install, |install, (name, value)| install.env(&name, value)).ok();

    let share = sandbox.beside("from-tarball/share");
    assert_installed(&share, &share);
    assert!(share.has("doc/git-wt/LICENSE-MIT") && share.has("doc/git-wt/LICENSE-APACHE"));
    for prefix in ["from-tarball", "from-package", "from-git"] {
        assert_does_its_job(&sandbox.beside(prefix));
    }
}
