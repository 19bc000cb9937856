//! `.wtconfig` counts only as it is on trunk, and only once that content is trusted.

use crate::support::Sandbox;

const TEAM: &str = "setup = touch ~/set-up\nteardown = touch ~/torn-down\ndisposable = /scratch/";

/// Puts a task through its life, and returns whether the commands of `TEAM` ran and whether `scratch` was deleted.
fn is_obeyed(repo: &Sandbox) -> bool {
    let task = repo.acquire("task");
    task.sh("mkdir scratch; echo rows >scratch/db");
    repo.sh("git wt release task; git wt recover; git wt undo");

    let signs = [repo.has("../home/set-up"), repo.has("../home/torn-down"), !task.has("scratch/db")];
    assert!(signs == [signs[0]; 3], "it is obeyed in part: {signs:?}");
    signs[0]
}

#[test]
fn the_warning_says_how_to_trust_it() {
    let repo = Sandbox::new();
    repo.commit_wtconfig(TEAM);

    repo.sh(&repo.wt("acquire first").ok().says("warning:").says(".wtconfig").hint("trust"));

    assert!(is_obeyed(&repo));
}

fn runs_nothing_and_deletes_nothing(history: &str) {
    let repo = Sandbox::new();
    repo.commit_wtconfig(TEAM);

    repo.sh(history);

    assert!(!is_obeyed(&repo));
}

cases!(runs_nothing_and_deletes_nothing {
    while_untrusted("true");
    once_changed("git wt trust; echo '# changed' >>.wtconfig; git commit -am change");
    once_revoked("git wt trust; git wt trust --revoke");
    when_it_is_not_committed("mv .wtconfig ~; echo [wt] >.wtconfig; git commit -am empty; mv ~/.wtconfig .; git wt trust");
    when_it_is_only_on_the_tasks_branch(
        "git branch task; echo [wt] >.wtconfig; git commit -am empty; git switch task; git wt trust; git switch main"
    );
    through_an_include(
        r#"mv .wtconfig ~/team; printf '[include]\npath = %s\n' ~/team >.wtconfig; git commit -am include; git wt trust"#
    );
});

#[test]
fn an_untrusted_cache_pattern_deletes_nothing() {
    let repo = Sandbox::new();
    repo.commit_wtconfig("cache = /scratch/");
    repo.acquire("task --warm").sh("mkdir scratch; echo rows >scratch/db");

    repo.sh("git wt release task; git wt pool drain");

    assert!(repo.has_saved("rows"));
}

#[test]
fn a_personal_setting_overrides_it_and_only_wt_keys_count() {
    let repo = Sandbox::new();
    repo.commit_wtconfig("setup = touch team.log\nports = 4000-4999\n[user]\nname = Team");
    repo.wt("trust").ok();
    repo.configure("wt.setup", "touch mine.log");

    assert_eq!(repo.acquire("task").sh("ls *.log"), "mine.log");

    let task = repo.task("task");
    assert!(task["port"] == 4000 && task["owner"] == "Tess Ter", "{task}");
}

#[test]
fn a_link_in_its_place_is_not_taken_for_none() {
    let repo = Sandbox::new();
    repo.sh("ln -s README.md .wtconfig; git add .wtconfig; git commit -m link");
    repo.acquire("task").commit("work");

    repo.wt("land task").exits(crate::support::exit::REFUSED).says("not trusted");
    repo.wt("trust").exits(crate::support::exit::REFUSED).says("not a regular file");
}

#[test]
fn one_that_is_too_large_is_not_trusted_and_holds_up_only_a_land() {
    let repo = Sandbox::new();
    repo.commit_wtconfig(&"# filler\n".repeat(120_000));
    repo.acquire("task").commit("work");

    repo.wt("land task").exits(crate::support::exit::REFUSED).says("not trusted");
    repo.wt("trust").exits(crate::support::exit::REFUSED).says("larger than 1 MB");
}
