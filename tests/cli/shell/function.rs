//! The function that `git wt shell-init` defines.

use super::tmux::Terminal;
use crate::support::{Sandbox, exit};

fn it_follows_a_task_through_an_awkward_path(shell: &str) {
    let repo = Sandbox::new();
    let root = repo.beside(r#"it's a "root" $HOME `id` * \n"#);
    repo.configure("wt.root", root.text());
    let terminal = Terminal::with_function(&repo, shell, "");

    assert_eq!(terminal.ok("gwt acquire one"), root.join("one"));
    assert_eq!(terminal.ok("gwt acquire two"), root.join("two"));
    assert_eq!(terminal.ok("gwt switch one"), root.join("one"));
    assert_eq!(terminal.ok("gwt switch -"), root.join("two"));
    assert_eq!(terminal.ok("gwt switch -"), root.join("one"));
    assert_eq!(terminal.ok("gwt release"), *repo);
    assert_eq!(terminal.ok("gwt switch two"), root.join("two"));
    root.join("two").commit("new.txt");
    assert_eq!(terminal.ok("gwt land"), *repo);
    assert!(repo.has("new.txt") && !root.has("one") && !root.has("two"));
}

in_each_shell!(it_follows_a_task_through_an_awkward_path);

fn it_keeps_the_subdirectory_where_there_is_one(shell: &str) {
    let repo = Sandbox::new();
    let terminal = Terminal::with_function(&repo, shell, "--name go");
    let task = repo.place_of("task");

    assert_eq!(terminal.ok("cd src/lib; go acquire task"), task.join("src/lib"));
    assert_eq!(terminal.ok("go release"), repo.join("src/lib"));
    repo.wt("undo").ok();
    assert_eq!(terminal.ok("go switch task"), task.join("src/lib"));
    repo.sh("mkdir scratch");
    assert_eq!(terminal.ok("cd ~/../repo/scratch; go switch task"), task);
}

in_each_shell!(it_keeps_the_subdirectory_where_there_is_one);

fn it_keeps_the_status_and_moves_only_when_it_should(shell: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let terminal = Terminal::with_function(&task, shell, "");

    for (line, status) in [
        ("gwt release", exit::REFUSED),
        ("gwt frobnicate", exit::USAGE),
        ("gwt run task -- sh -c 'exit 7'", 7),
        ("gwt run task -- git wt acquire inner", 0),
        ("gwt release inner", 0),
        ("gwt acquire --dry-run other", 0),
        ("gwt release --force --dry-run", 0),
        ("gwt", 0),
    ] {
        assert_eq!((terminal.run(line), terminal.directory()), (status, task.clone()), "{line}");
    }
}

in_each_shell!(it_keeps_the_status_and_moves_only_when_it_should);

fn switch_with_no_name_opens_a_picker(shell: &str) {
    let repo = Sandbox::new();
    repo.acquire("billing").wt("park").ok();
    let wanted = repo.acquire("fix-login");
    let terminal = Terminal::with_function(&repo, shell, "");

    let status = terminal.interact("gwt switch", || {
        terminal.shows("parked");
        terminal.press("fxlgn\r");
    });

    assert_eq!((status, terminal.directory()), (0, wanted));
}

in_each_shell!(switch_with_no_name_opens_a_picker);

#[test]
fn shell_init_needs_no_repository_and_takes_only_a_plain_name() {
    let repo = Sandbox::new();
    let outside = repo.beside("home");

    outside.wt("shell-init bash").ok().prints("gwt");
    assert_eq!(outside.wt("shell-init bash --name 'two words'").exits(exit::USAGE).stdout, "");
    outside.wt("shell-init csh").exits(exit::USAGE);
}
