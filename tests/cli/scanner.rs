//! The scanner against `git status`, on random trees and ignore rules.
//!
//! A case is a shell script, so a failure shrinks to a few lines that can be pasted into any worktree.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Dir, Sandbox, strings, walk};

/// Few names, so that steps and rules meet often.
const NAMES: &[&str] = &["a", "b", "A", "a.o", "keep.log", "out", "a b"];
const GLOBS: &[&str] = &["*", "**", "*.o", "*.log", "?", "[ab]", "[!a]*", "a*", "a\\ b"];

/// `clear <path>` makes room for a new entry, whatever is at that path or above it.
const PRELUDE: &str = r#"
    mkdir -p "$(git rev-parse --git-path info)" ~/.config/git
    directory() { [ -d "$1" ] && [ ! -L "$1" ] || { clear "$1"; mkdir "$1"; }; }
    clear() { case $1 in */*) directory "${1%/*}" ;; esac; rm -rf "$1"; }
    set +e"#;

fn path() -> impl Strategy<Value = String> {
    vec(select(NAMES), 1..=3).prop_map(|names| format!("'{}'", names.join("/")))
}

fn ignore_rule() -> impl Strategy<Value = String> {
    let segments = vec(prop_oneof![select(NAMES), select(GLOBS)], 1..=2);
    let rule = (select(&["", "", "", "!", "!", "/", "!/", "**/"]), segments, select(&["", "", "/", " "]))
        .prop_map(|(start, segments, end)| format!("printf '%s\\n' '{start}{}{end}'", segments.join("/")));
    let files = &[".gitignore", ".gitignore", "\"$(git rev-parse --git-path info/exclude)\"", "~/.config/git/ignore"];
    prop_oneof![
        (rule.clone(), select(files)).prop_map(|(rule, file)| format!("{rule} >>{file}")),
        (rule, select(NAMES)).prop_map(|(rule, name)| format!("directory '{name}'; {rule} >>'{name}/.gitignore'")),
    ]
}

fn step() -> impl Strategy<Value = String> {
    let on_path = |commands: &'static [&'static str]| {
        (select(commands), path()).prop_map(|(command, path)| command.replace('%', &path))
    };
    prop_oneof![
        6 => on_path(&["clear %; echo one >%", "clear %; echo two >%"]),
        4 => ignore_rule(),
        2 => on_path(&["clear %", "directory %", "clear %; ln -s src %", "chmod +x %", "touch -c %"]),
        2 => on_path(&["git add -f %", "git add -N %", "git rm -r --cached %"]),
        // git overlooks a repository at a path that the index has entries for. The scanner must not: it is work.
        1 => on_path(&["directory %; git rm -rf --cached %; git init %"]),
        2 => select(&["git add -A", "git add -A; git commit -m step"]).prop_map(String::from),
    ]
}

type Files = BTreeMap<&'static str, BTreeSet<String>>;

/// Directories may be listed whole or by their files, so ignored paths are compared file by file.
fn record(files: &mut Files, worktree: &Dir, class: &'static str, path: &str) {
    let paths = if class == "ignored" && path.ends_with('/') {
        let below = walk(&worktree.join(path).path).into_iter().filter(|(_, metadata)| !metadata.is_dir());
        below.map(|(file, _)| format!("{path}{}", file.display())).collect()
    } else {
        vec![path.to_owned()]
    };
    for path in paths {
        files.entry(class).or_default().insert(path);
    }
}

fn according_to_git_wt(worktree: &Dir) -> Files {
    let shown = worktree.wt("show").result();
    let mut files = Files::new();
    for class in ["staged", "modified", "untracked", "conflicted", "ignored"] {
        for path in strings(&shown["files"][class]) {
            record(&mut files, worktree, class, &path);
        }
    }
    files
}

fn according_to_git(worktree: &Dir) -> Files {
    let status = worktree.git("status --porcelain -z --no-renames --untracked-files=all --ignored");
    let mut files = Files::new();
    for entry in status.split_terminator('\0') {
        let classes: &[_] = match entry.as_bytes() {
            [b'?', ..] => &["untracked"],
            [b'!', ..] => &["ignored"],
            [b' ', ..] => &["modified"],
            [_, b' ', ..] => &["staged"],
            _ => &["staged", "modified"],
        };
        for class in classes {
            record(&mut files, worktree, class, &entry[3..]);
        }
    }
    files
}

proptest! {
    // PROPTEST_CASES and PROPTEST_RNG_SEED ask for a longer or a different run.
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 150,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn agrees_with_git_status(steps in vec(step(), 1..40)) {
        let repo = Sandbox::new();
        let task = repo.acquire("task");
        task.shell(&format!("{PRELUDE}\n{}", steps.join("\n"))).run();

        prop_assert_eq!(according_to_git_wt(&task), according_to_git(&task));
    }
}
