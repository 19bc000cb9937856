//! `switch` and `path --pick`, with no function around them.

use super::tmux::Terminal;
use crate::support::Sandbox;

#[test]
fn switch_prints_the_path() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");

    assert_eq!(repo.wt("switch task").ok().path(), task.path);
}

#[test]
fn without_a_terminal_there_is_no_picker() {
    let repo = Sandbox::new();
    repo.acquire("task");

    for arguments in ["switch", "path --pick"] {
        let output = repo.wt(arguments).run();
        assert!(output.status != 0 && output.says("terminal").stdout.is_empty(), "{output}");
    }
}

fn the_picker_works_inside_a_substitution(keys: &str, picks: bool) {
    let repo = Sandbox::new();
    let task = repo.acquire("fix-login");
    let terminal = Terminal::open(&repo, "bash");

    let status = terminal.interact(r#"dir=$(git wt path --pick) && cd "$dir""#, || {
        terminal.shows("active");
        terminal.press(keys);
    });

    assert_eq!((status == 0, &terminal.directory()), (picks, if picks { &task } else { &*repo }));
}

cases!(the_picker_works_inside_a_substitution {
    #[ignore = "needs tmux and bash-completion"]
    picked("login\r", true);
    #[ignore = "needs tmux and bash-completion"]
    cancelled("\x1b", false);
});
