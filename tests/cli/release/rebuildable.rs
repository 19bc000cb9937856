//! Ignored content that goes for good, which takes evidence, and what hides in it.

use crate::support::{Dir, Sandbox};

/// Does some work in a task that has build output, releases it and brings it back.
fn released_and_undone(repo: &Sandbox, work: &str) -> Dir {
    let task = repo.acquire("task");
    task.plant("built");
    task.sh(work);
    repo.wt("release task").ok();
    repo.wt("undo").ok();
    task
}

#[test]
fn build_output_is_purged_and_does_not_come_back() {
    let repo = Sandbox::new();

    released_and_undone(&repo, "");

    assert!(!repo.has_on_disk("regenerable"));
}

#[test]
fn build_output_does_not_reach_the_next_task() {
    let repo = Sandbox::new();
    repo.acquire("previous").plant("built");
    repo.wt("release previous").ok();

    repo.assert_pristine(&repo.acquire("task"));
}

#[test]
fn a_setting_makes_more_disposable() {
    let repo = Sandbox::new();
    repo.sh("git config --add wt.disposable '*.log'; git config --add wt.disposable scratch/");

    let task = released_and_undone(&repo, "mkdir scratch; echo regenerable | tee src/a.log scratch/b; echo mine >.env");

    assert!(!repo.has_on_disk("regenerable"));
    assert_eq!(task.read(".env"), "mine");
}

fn is_precious(file: &str, work: &str) {
    let repo = Sandbox::new();

    let task = released_and_undone(&repo, &format!("mkdir -p $(dirname {file}); echo mine >{file}; {work}"));

    assert_eq!(task.read(file), "mine");
}

cases!(is_precious {
    a_target_directory_without_a_tag("target/results.csv", "rm target/CACHEDIR.TAG");
    a_directory_whose_tag_lacks_the_signature("target/results.csv", "echo cache >target/CACHEDIR.TAG");
    node_modules_without_a_package_json("docs/node_modules/patch.js", "");
    a_source_among_bytecode("src/__pycache__/notes.py", "");
    a_source_beside_what_a_venv_creates(".venv/app.py", "");
    a_module_that_no_installer_put_in_a_venv(".venv/lib/python3.11/site-packages/mine.py", "");
    an_edited_activator(".venv/bin/activate", "sleep 0.1; echo mine >.venv/bin/activate");
    data_in_a_directory_that_cmake_came_to_later(
        "scratch/results.csv",
        "sleep 1.1; mkdir scratch/CMakeFiles; touch scratch/CMakeCache.txt"
    );
    a_tracked_file_in_build_output("target/kept.txt", "git add -f target/kept.txt; git commit -m kept");
    a_repository_in_build_output("target/debug/dependency/patch.c", "git init target/debug/dependency");
    a_repository_in_node_modules("node_modules/fork/index.js", "git init node_modules/fork");
});

#[test]
#[ignore = "needs python3"]
fn of_a_venv_made_over_sources_only_the_sources_come_back() {
    let repo = Sandbox::new();

    let task = released_and_undone(
        &repo,
        "mkdir -p app/pkg; echo mine | tee app/main.py app/pkg/core.py
        python3 -m venv --without-pip app; echo '*' >app/.gitignore",
    );

    assert_eq!([task.read("app/main.py"), task.read("app/pkg/core.py")], ["mine", "mine"]);
    assert!(!task.has("app/bin/python"));
}

#[test]
fn a_patch_in_an_installed_package_is_saved_and_what_tools_wrote_later_is_not() {
    let repo = Sandbox::new();
    let packages = ".venv/lib/python3.11/site-packages";
    let install = format!(
        "mkdir -p node_modules/.cache node_modules/.pnpm/a/node_modules/a node_modules/many {packages}/lib
        mkdir node_modules/slow
        mkdir {packages}/lib-1.dist-info; echo lib/core.py,, >{packages}/lib-1.dist-info/RECORD"
    );
    let patches = format!(
        "node_modules/left-pad/index.js node_modules/.pnpm/a/node_modules/a/a.ts {packages}/lib/core.py {packages}/six.py \
        $(seq -f node_modules/many/%g.js 30)"
    );
    let tools = format!(
        "mkdir {packages}/late-1.dist-info; echo late.py,, >{packages}/late-1.dist-info/RECORD
        echo regenerable | tee {packages}/late.py node_modules/.cache/a.js node_modules/.package-lock.json \\
            node_modules/slow/package.json node_modules/slow/index.js \\
            node_modules/left-pad/addon.o"
    );
    let cleaned = repo.acquire("cleaned");
    cleaned.plant("built");

    let work =
        format!("{install}; sleep 5.1; {tools}; echo mine | tee {patches} ../cleaned/node_modules/left-pad/a.js");
    let task = released_and_undone(&repo, &work);
    cleaned.sh("git wt clean; git wt recover; test ! -e node_modules");
    cleaned.wt("undo").ok().says("overwrites what was patched: 'node_modules/left-pad/a.js'");

    repo.shell("git wt release task; git wt undo").ok().says("overwrites what was patched");

    assert_eq!(task.sh(&format!("cat {patches}")), ["mine"; 34].join("\n"));
    assert_eq!(cleaned.read("node_modules/left-pad/a.js"), "mine");
    assert!(!repo.has_on_disk("regenerable"));
}

#[test]
#[ignore = "needs strace"]
fn a_patch_is_known_without_birth_times() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("built");
    task.sh("cd node_modules/left-pad; touch LICENSE; sleep 5.1; sed -i 's/.*/mine/' index.js");

    repo.sh("strace -f -o /dev/null -e inject=statx:error=ENOSYS sh -c 'git wt release task; git wt undo'");

    assert_eq!(task.read("node_modules/left-pad/index.js"), "mine");
}

#[test]
fn a_repository_in_build_output_is_saved_whole() {
    let repo = Sandbox::new();

    let task = released_and_undone(
        &repo,
        "git clone -q $SANDBOX/repo target/fork; git -C target/fork commit --allow-empty -m mine",
    );

    assert_eq!(task.join("target/fork").sh("git fsck; git status --porcelain; git log -1 --format=%s"), "mine");
}

#[test]
fn a_file_written_into_build_output_after_the_scan_is_saved() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("built");

    repo.wt("release task").once_planned("echo late >$SANDBOX/repo.wt/task/target/debug/late.txt").ok();
    repo.wt("undo").ok();

    assert_eq!(task.read("target/debug/late.txt"), "late");
}

fn nothing_behind_a_link_changes(link: &str) {
    let repo = Sandbox::new();
    let store = repo.beside("store");
    repo.sh("mkdir -p ../store/package; echo shared >../store/package/index.js; chmod -R a-w ../store/package");
    let before = store.contents();
    repo.acquire("task").sh(link);

    repo.wt("release task").ok();
    repo.settle();

    before.assert_same(&store.contents());
}

cases!(nothing_behind_a_link_changes {
    a_symlink_as_node_modules("ln -s $SANDBOX/store node_modules");
    a_symlink_in_node_modules("mkdir node_modules; ln -s $SANDBOX/store/package node_modules");
    a_hard_link_in_node_modules("mkdir node_modules; ln $SANDBOX/store/package/index.js node_modules");
    a_hard_link_that_is_saved("ln $SANDBOX/store/package/index.js .env");
});

#[test]
fn read_only_build_output_is_purged_too() {
    let repo = Sandbox::new();

    released_and_undone(&repo, "chmod -R a-w target/debug node_modules/left-pad");

    assert!(!repo.has_on_disk("regenerable"));
}
