//! Trees that real tools made, from local packages alone.

use std::path::Path;

use crate::support::{Dir, Sandbox};

/// Makes the project depend on `pad`, a packed package in the home directory that prints "trunk".
const DEPEND_ON_PAD: &str = r#"
    mkdir ~/package
    echo '{"name": "pad", "version": "1.0.0", "bin": "index.js"}' >~/package/package.json
    printf '#!/usr/bin/env node\nconsole.log("trunk")\n' >~/package/index.js
    tar -C ~ -czf ~/pad.tgz package
    printf '{"dependencies": {"pad": "file:%s"}}' ~/pad.tgz >package.json"#;

/// Asserts that all that `script` builds in `output` is cleaned, except for a repository that someone put there.
fn assert_cleans(repo: &Sandbox, task: &Dir, output: &str, script: &str) {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    assert_eq!(task.shell(&format!("PATH=$0:$PATH; {script}")).arg(toolchain).ok().text(), "trunk");
    let status = task.git("status --porcelain");
    task.sh(&format!("git init {output}/fork; echo mine >{output}/fork/patch"));

    repo.wt("clean task").ok();

    assert!(repo.has_on_disk("mine"));
    assert_eq!(task.sh(&format!("rm -rf {output}/fork; find . -path './{output}/*' ! -type d")), "");
    assert_eq!(task.git("status --porcelain"), status);
}

#[test]
fn cargo() {
    let repo = Sandbox::of("cargo");

    assert_cleans(&repo, &repo.acquire("task"), "target", "cargo run --offline");
}

#[test]
#[ignore = "needs python3"]
fn a_venv() {
    let repo = Sandbox::of("python");
    let task = repo.acquire("task");

    assert_cleans(&repo, &task, ".venv", "sh install.sh; .venv/bin/app");

    assert_eq!(task.git("status --porcelain --ignored"), "");
}

#[test]
#[ignore = "needs npm"]
fn npm() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(DEPEND_ON_PAD);

    let install = "npm install --offline --no-audit --no-update-notifier >&2; node_modules/.bin/pad";
    assert_cleans(&repo, &task, "node_modules", install);
}

#[test]
#[ignore = "needs pnpm"]
fn pnpm_with_its_hard_linked_store() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(DEPEND_ON_PAD);
    task.sh("echo update-notifier=false >~/.npmrc
        pnpm install --offline --store-dir ~/store --package-import-method hardlink");
    let store = repo.beside("home/store");
    let (before, linked) = (store.contents(), || store.sh("find . -type f -links +1"));
    assert_ne!(linked(), "");

    assert_cleans(&repo, &task, "node_modules", "node_modules/.bin/pad");

    before.assert_same(&store.contents());
    assert_eq!(linked(), "");
}
