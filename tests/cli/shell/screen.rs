//! Output that suits the terminal: its colours, its height and its width.

use console::measure_text_width;

use crate::support::{Command, Sandbox};
use crate::terminal::on_terminal;

fn sized(repo: &Sandbox, size: &str, arguments: &str) -> Command {
    on_terminal(repo, &format!("stty {size}; git wt {arguments}"), "").env("LANG", "C.UTF-8")
}

#[test]
#[ignore = "needs script from util-linux"]
fn settings_turn_colour_off() {
    let repo = Sandbox::new();

    for key in ["color.ui", "color.wt"] {
        assert!(!on_terminal(&repo, "git wt list", "").config(key, "false").ok().text().contains('\x1b'), "{key}");
    }
}

#[test]
#[ignore = "needs script from util-linux"]
fn only_output_taller_than_the_terminal_is_paged() {
    let repo = Sandbox::new();
    repo.sh("for name in a b c d; do git wt acquire $name; done");
    repo.configure("core.pager", "sed s/^/paged:/");
    let short = |arguments| sized(&repo, "rows 4 cols 80", arguments);

    short("list").ok().prints("paged:");
    short("help acquire").ok().prints("paged:");
    short("list").env("GIT_PAGER", "sed s/^/other:/").ok().prints("other:");
    for command in [
        sized(&repo, "rows 40 cols 80", "list"),
        short("list").config("pager.wt", "false"),
        short("list --json"),
        on_terminal(&repo, "stty rows 4 cols 80; git --no-pager wt list", ""),
        repo.wt("list"),
    ] {
        let output = command.ok();
        assert!(!output.prints("main").text().contains("paged:"), "{output}");
    }
}

fn a_table_fits_and_stays_aligned(columns: usize) {
    let repo = Sandbox::new();
    repo.acquire("a-task-with-a-name-that-goes-on-and-on --owner 日本語の名前を持つ担当者");
    repo.acquire("short");

    let table = sized(&repo, &format!("rows 40 cols {columns}"), "list").env("NO_COLOR", "1").ok().text();

    assert!(table.lines().all(|line| measure_text_width(line) <= columns), "{table}");
    let starts: Vec<_> =
        table.lines().filter_map(|line| Some(measure_text_width(line.split_once("active")?.0))).collect();
    assert!(starts.len() == 2 && starts[0] == starts[1], "{table}");
}

cases!(a_table_fits_and_stays_aligned {
    #[ignore = "needs script from util-linux"]
    wide(160);
    #[ignore = "needs script from util-linux"]
    ordinary(80);
    #[ignore = "needs script from util-linux"]
    narrow(40);
});
