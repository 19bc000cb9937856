//! Two tasks in one slot, with real tools.

use std::path::Path;

use crate::support::{Dir, Sandbox};

/// Has a first task build its own edit of `source`, and returns the second task in that slot.
fn second_task(repo: &Sandbox, source: &str, build: impl Fn(&Dir) -> String) -> Dir {
    let first = repo.acquire("first --warm");
    first.sh(&format!("sed -i s/trunk/first/ {source}; git commit -am first; echo secret | tee .env notes.txt"));
    assert!(build(&first).ends_with("first"));
    repo.wt("release --force first").ok();

    let second = repo.acquire("second --warm");
    assert_eq!(second, first);
    second
}

#[test]
fn cargo_rebuilds_only_what_changed() {
    let repo = Sandbox::of("cargo");
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let build = |task: &Dir| task.shell("PATH=$0:$PATH cargo run --offline 2>&1").arg(toolchain).ok().text();

    let second = second_task(&repo, "src/main.rs", build);

    assert_eq!(second.git("status --porcelain --ignored"), "!! target/");
    let output = build(&second);
    assert!(output.ends_with("trunk") && !output.contains("Compiling steady"), "{output}");
}

#[test]
#[ignore = "needs python3"]
fn a_venv_is_kept_and_runs_the_second_tasks_code() {
    let repo = Sandbox::of("python");
    repo.configure("wt.setup", "sh install.sh");
    let run = |task: &Dir| task.sh(".venv/bin/app");

    let second = second_task(&repo, "src/app.py", run);

    assert_eq!(second.git("status --porcelain --ignored"), "!! .venv/");
    assert_eq!(run(&second), "trunk");
    assert_eq!(repo.read("../home/installs"), "installed");
}
