//! Between any two states, a restore gives the first and its undo the second.
//!
//! A state is a shell script, so a failure shrinks to a few lines that can be pasted into any worktree.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Dir, Fingerprint, Sandbox};

/// Few names, so that steps meet often. Two are in the project, and one sorts between `src` and `src/`.
const NAMES: &[&str] = &["src", "link", "src.c", "$latin1", "a\nb"];

/// `clear <path>` makes room for a new entry, and `conflict <path> <stage>...` gives a path those stages.
const PRELUDE: &str = r#"
    latin1=$(printf 'caf\351')
    directory() { [ -d "$1" ] && [ ! -L "$1" ] || { clear "$1"; mkdir "$1"; }; }
    clear() { case $1 in */*) directory "${1%/*}" ;; esac; rm -rf "$1"; }
    conflict() {
        path=$1; shift; git rm -rf --cached "$path"
        for stage; do printf '100644 %s %s\t%s\0' "$(echo $stage | git hash-object -w --stdin)" $stage "$path"; done |
            git update-index -z --index-info
    }
    set +e"#;

const FILES: &[&str] = &[
    "clear %; echo one >%",
    "clear %; echo two >%",
    "clear %; : >%",
    r"clear %; printf 'one\r\n' >%",
    r"clear %; printf 'one\r\ntwo\n' >%",
    "clear %; ln -s docs %",
    "clear %; ln -s nowhere %",
    "clear %",
];
const THEN: &[&str] = &[
    ":",
    "git add %",
    "git add --intent-to-add %",
    "git rm -rf --cached %",
    "git add %; git update-index --assume-unchanged %",
    "git add %; git update-index --skip-worktree %",
    "conflict % 1 2 3",
    "conflict % 1 3",
    "[ -L % ] || chmod 755 %",
    "[ -L % ] || chmod 600 %",
    "[ -L % ] || chmod 444 %",
];

fn steps() -> impl Strategy<Value = String> {
    let step = (vec(select(NAMES), 1..=2), select(FILES), select(THEN))
        .prop_map(|(names, file, then)| format!("{file}; {then}").replace('%', &format!("\"{}\"", names.join("/"))));
    vec(step, 1..10).prop_map(|steps| steps.join("\n"))
}

/// Empty directories are no part of a state, as they are none of git's.
fn reach(worktree: &Dir, script: &str) -> Fingerprint {
    worktree.sh(&format!("{PRELUDE}\n{script}\nfind . -type d -empty ! -path './.git/*' -delete"));
    worktree.fingerprint()
}

proptest! {
    // PROPTEST_CASES and PROPTEST_RNG_SEED ask for a longer or a different run.
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 60,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn restore_gives_the_first_and_undo_the_second(
        kind in select(&["plain", "autocrlf"]),
        committed in steps(),
        before in steps(),
        after in steps(),
    ) {
        let repo = Sandbox::of(kind);
        let first = reach(&repo, &format!("{committed}\ngit add -A; git commit -m base\n{before}"));
        let id = repo.checkpoint("");
        let second = reach(&repo, &after);

        let result = repo.restore(&id).result();
        first.assert_same(&repo.fingerprint());

        if !result["safety"].is_null() {
            repo.wt("undo").ok();
        }
        second.assert_same(&repo.fingerprint());
    }
}
