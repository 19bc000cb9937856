//! Names and paths are the user's text: never a shell's, an option of git's or a terminal's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::support::{Output, Sandbox, exit};

#[track_caller]
fn assert_no_control_codes(output: &Output) {
    let printed = format!("{}{}", output.stdout, output.stderr);
    assert!(!printed.chars().any(|c| c.is_control() && !"\n\t".contains(c)), "{printed:?}");
}

#[test]
fn a_name_that_cannot_be_a_branch_is_refused_before_anything_is_created() {
    let repo = Sandbox::new();
    let too_long = "x".repeat(300);

    for name in [
        "",
        "-f",
        "--force",
        ".",
        "..",
        "../out",
        "/abs",
        "a/../b",
        "a b",
        "a\nb",
        "\x1b[2J",
        "a.lock",
        "HEAD",
        "@{-1}",
        ".git-wt-x",
        &too_long,
    ] {
        let output = repo.assert_writes_nothing(|| repo.wt("acquire --").arg(name).run());

        assert!([exit::REFUSED, exit::USAGE].contains(&output.status), "{output}");
        assert_no_control_codes(&output);
    }
}

#[test]
fn a_detached_name_cannot_leave_the_root() {
    let repo = Sandbox::new();

    assert_ne!(repo.assert_writes_nothing(|| repo.wt("acquire --detach ..").run()).status, 0);
}

#[test]
fn a_value_never_becomes_an_option_of_gits() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    for argument in ["--base=--all", "--base=--output=written", "--branch=--force", "--branch=-D"] {
        assert_ne!(repo.wt("acquire task").arg(argument).run().status, 0, "{argument}");
    }

    before.assert_same(&repo.inventory());
    assert!(!repo.has("written"));
}

fn an_odd_name_works_and_its_hints_can_be_pasted(name: &str) {
    let repo = Sandbox::new();
    let task = repo.join(repo.wt("acquire").arg(name).ok().path());
    assert_eq!(task.branch(), name);
    assert_eq!(repo.listed(name).unwrap()["path"], task.text());
    task.sh("echo notes >notes.txt");

    let release = repo.wt("release").arg(name).exits(exit::REFUSED).hint("--force");
    let undo = repo.shell(&release).ok().hint("git wt undo");
    assert!(!task.exists());
    repo.sh(&undo);

    assert_eq!(task.read("notes.txt"), "notes");
    assert!(!repo.has("ran") && !task.has("ran"));
    repo.assert_git_is_content();
}

cases!(an_odd_name_works_and_its_hints_can_be_pasted {
    substitutions("$(>ran)`>ran`");
    separators("a;>ran&b|c");
    quotes("it's\"quoted\"");
    a_comment("#42");
    other_scripts("修正/übung-🌳");
});

#[test]
fn a_path_is_bytes() {
    let repo = Sandbox::new();
    let task = repo.beside(OsStr::from_bytes(b"a b\n\xff'$(>ran)"));

    assert_eq!(repo.wt("acquire task --path").arg(&task.path).ok().path(), task.path);

    assert_eq!(repo.wt("path task").ok().path(), task.path);
    assert!(repo.wt("list --porcelain -z").ok().stdout.contains_str(task.path.as_os_str().as_bytes()));
    assert!(repo.listed("task").is_some());
    task.plant("dirty");
    let before = task.contents();
    repo.sh("git wt release --force task; git wt undo");
    before.assert_same(&task.contents());
}

#[test]
fn file_names_are_bytes() {
    let repo = Sandbox::new();
    let create = r#"for name in -rf '*' ':(top)x' 'a\b' '"q"' ' ' "$(printf 'new\nline')" "$(printf '\377\033[2J')"; do
        echo $0 >"./$name.$0"; done"#;
    repo.shell(create).arg("tracked").ok();
    repo.sh("git add -A; git commit -m names");
    let task = repo.acquire("task");
    repo.assert_pristine(&task);

    task.sh("for file in ./*.tracked; do echo edit >>\"$file\"; done");
    for extension in ["untracked", "log"] {
        task.shell(create).arg(extension).ok();
    }

    repo.wt("show task").result();
    repo.assert_round_trip(&task, "--force task");
}

#[test]
fn control_codes_never_reach_the_terminal() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(r#"evil=$(printf '\033]0;title\007\r'); git commit --allow-empty -m "a${evil}b"
        touch "$evil" "$evil.log"; git worktree add --detach "$SANDBOX/$evil"
        git worktree lock --reason "$evil$(printf '\377')" ."#);
    assert_no_control_codes(&repo.wt("acquire other").by("\x1b[2Jann").run());

    for command in ["list", "show task", "release task", "path \x1b[2J"] {
        // With colour on, a terminal library passes on the escape sequences that it would strip from a pipe.
        let coloured = repo.wt(command).env("CLICOLOR_FORCE", "1").run().to_string();
        assert!(!coloured.contains("\x1b]") && !coloured.contains("\x1b[2J"), "{coloured:?}");
        assert_no_control_codes(&repo.wt(command).run());
    }
    task.git("worktree unlock .");
    assert_no_control_codes(&repo.wt("release --force task").ok());
}

#[test]
fn a_tree_cannot_write_outside_its_worktree_or_into_a_git_directory() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    for directory in ["..", ".git", ".GIT"] {
        let commit = repo.sh(&format!(
            r"inner=$(printf '100644 blob %s\tplanted\n' $(git rev-parse main:README.md) | git mktree)
            git commit-tree -m malformed $(printf '040000 tree %s\t{directory}\n' $inner | git mktree)"
        ));

        assert_ne!(repo.wt("acquire task --base").arg(commit).run().status, 0, "{directory}");
    }

    assert_eq!(repo.sh("find .. -name planted"), "");
    before.assert_same(&repo.inventory());
}
