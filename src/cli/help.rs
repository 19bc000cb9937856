//! The commands in their groups, for `git wt -h` and `git-wt(1)`.

use std::fmt::Write;

use clap::Command;

pub const SUMMARY: &str = "Print the help of a command";

pub const GROUPS: [(&str, &[&str]); 6] = [
    ("Everyday", &["acquire", "list", "show", "path", "switch", "run", "release", "undo", "recover"]),
    ("Ownership", &["adopt", "set", "park", "resume", "handoff", "lease", "bind", "guard", "log"]),
    ("Saving", &["checkpoint", "restore", "archive"]),
    ("Upkeep", &["clean", "pool", "gc", "doctor"]),
    ("Landing", &["land", "queue", "ledger"]),
    ("Set-up", &["setup", "trust", "shell-init", "hook", "help"]),
];

pub fn summary(root: &Command, name: &str) -> String {
    root.find_subcommand(name).and_then(Command::get_about).map_or(SUMMARY.to_owned(), ToString::to_string)
}

pub fn grouped(root: Command) -> Command {
    let (heading, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (group, names) in GROUPS {
        // Writing to a string cannot fail.
        let _ = writeln!(template, "\n{heading}{group}:{heading:#}");
        for name in names {
            let _ = writeln!(template, "  {literal}{name:12}{literal:#}{}", summary(&root, name));
        }
    }
    root.help_template(template + "\nSee `git wt help <command>` for its options and examples.")
}

#[test]
fn every_visible_command_is_in_one_group() {
    let mut root = super::definition();
    root.build();
    let mut visible: Vec<&str> = root.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
    let mut grouped = GROUPS.map(|(_, names)| names).concat();
    visible.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(visible, grouped);
}
