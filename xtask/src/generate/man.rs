//! Man pages in git's manner: `git-wt(1)`, and one for each command.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Arg, Command};

use git_wt::cli::help;

use super::roff::Roff;

const EXIT_STATUS: [(&str, &str); 7] = [
    ("0", "Done."),
    ("1", "Refused, or the answer is no. Nothing changed."),
    ("3", "Busy: someone else holds it, and a retry may succeed. Nothing changed."),
    ("4", "An operation is unfinished and needs a decision."),
    ("128", "Fatal: no repository, an I/O error, or damaged state."),
    ("129", "Wrong usage."),
    ("130", "Interrupted, and rolled back."),
];

/// A row of the table in the settings guide.
struct Setting<'a> {
    key: &'a str,
    commands: Vec<&'a str>,
    meaning: String,
}

fn settings(guide: &str) -> Result<Vec<Setting<'_>>> {
    let rows = guide.lines().filter(|line| line.starts_with("| `wt."));
    rows.map(|row| {
        let cells: Vec<&str> = row.trim_matches('|').split('|').map(str::trim).collect();
        let [key, default, commands, meaning] = cells[..].try_into().ok().with_context(|| format!("bad row: {row}"))?;
        Ok(Setting { key, commands: commands.split(", ").collect(), meaning: format!("{meaning} Default: {default}.") })
    })
    .collect()
}

pub fn pages(settings_guide: &str) -> Result<Vec<(PathBuf, String)>> {
    let mut root = git_wt::cli::definition().disable_help_subcommand(true);
    root.build();
    let settings = settings(settings_guide)?;
    let page =
        |command: &Command, name: String| (format!("man/{name}.1").into(), page(&root, command, &name, &settings));
    let commands = visible(&root).map(|command| page(command, format!("git-wt-{}", command.get_name())));
    Ok([page(&root, "git-wt".to_owned())].into_iter().chain(commands).collect())
}

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

fn page(root: &Command, command: &Command, name: &str, settings: &[Setting]) -> String {
    let is_root = std::ptr::eq(root, command);
    let mut roff = Roff::new(name, root.get_version().unwrap_or_default());
    roff.section("NAME");
    roff.paragraphs(&format!("{name} - {}", summary(command)));
    roff.section("SYNOPSIS");
    if is_root {
        roff.paragraphs("`git wt` [<command>] [<args>]");
    } else {
        let forms = [command].into_iter().filter(|it| !it.is_subcommand_required_set()).chain(visible(command));
        forms.for_each(|form| roff.paragraphs(&synopsis(form)));
    }
    roff.section("DESCRIPTION");
    roff.paragraphs(&description(command));
    if is_root {
        roff.section("COMMANDS");
        for (group, names) in help::GROUPS {
            roff.subsection(group);
            for &name in names {
                let term =
                    if name == "help" { "`git wt help` [<command>]".to_owned() } else { format!("`git-wt-{name}`(1)") };
                roff.item(&term, &format!("{}.", help::summary(root, name)));
            }
        }
    } else if command.has_subcommands() {
        roff.section("COMMANDS");
        for inner in visible(command) {
            roff.subsection(inner.get_name());
            roff.paragraphs(&description(inner));
            own_arguments(inner).for_each(|argument| describe(&mut roff, argument));
        }
    }
    roff.section("OPTIONS");
    let shared = command.get_arguments().filter(|argument| argument.is_global_set());
    own_arguments(command).chain(shared).for_each(|argument| describe(&mut roff, argument));

    let settings: Vec<_> = settings.iter().filter(|it| is_root || it.commands.contains(&command.get_name())).collect();
    if !settings.is_empty() {
        roff.section("CONFIGURATION");
        settings.iter().for_each(|setting| roff.item(setting.key, &setting.meaning));
    }
    roff.section("EXIT STATUS");
    EXIT_STATUS.iter().for_each(|(status, meaning)| roff.item(&format!("`{status}`"), meaning));
    if let Some(examples) = command.get_after_long_help().map(ToString::to_string) {
        roff.section("EXAMPLES");
        for example in examples.trim_start_matches("Examples:\n").split("\n\n") {
            let (code, words): (Vec<&str>, Vec<&str>) =
                example.lines().map(str::trim).partition(|it| it.starts_with('$'));
            roff.paragraphs(&words.join(" "));
            roff.code(&code);
        }
    }
    roff.section("SEE ALSO");
    let group =
        help::GROUPS.iter().flat_map(|(_, names)| names.contains(&command.get_name()).then_some(*names)).flatten();
    let siblings = group.filter(|&&it| it != command.get_name() && it != "help").map(|it| format!("git-wt-{it}"));
    let pages = [if is_root { "git" } else { "git-wt" }.to_owned()]
        .into_iter()
        .chain(siblings)
        .chain(["git-worktree".to_owned()]);
    roff.paragraphs(&pages.map(|page| format!("`{page}`(1)")).collect::<Vec<_>>().join(", "));
    roff.finish()
}

fn summary(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn description(command: &Command) -> String {
    sentences(&command.get_long_about().map_or(summary(command), ToString::to_string))
}

/// Help starts with a line that has no full stop.
fn sentences(help: &str) -> String {
    let (first, rest) = help.split_once("\n\n").unwrap_or((help, ""));
    format!("{}.\n\n{rest}", first.trim_end_matches('.')).trim_end().to_owned()
}

fn own_arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    let is_own =
        |it: &&Arg| !it.is_global_set() && !it.is_hide_set() && !["help", "version"].contains(&it.get_id().as_str());
    command.get_arguments().filter(is_own)
}

fn synopsis(command: &Command) -> String {
    let (positionals, options): (Vec<&Arg>, Vec<&Arg>) = own_arguments(command).partition(|it| it.is_positional());
    let word = |argument: &Arg| {
        let text = format!("{}{}", if argument.is_last_set() { "`--` " } else { "" }, spellings(argument).join(" | "));
        if argument.is_required_set() { text } else { format!("[{text}]") }
    };
    let words: Vec<String> = options.into_iter().chain(positionals).map(word).collect();
    format!("`{}` {}", command.get_bin_name().unwrap_or_default(), words.join(" "))
}

fn spellings(argument: &Arg) -> Vec<String> {
    let name =
        argument.get_value_names().and_then(<[_]>::first).map_or(argument.get_id().as_str(), |name| name.as_str());
    if argument.is_positional() {
        let repeats = argument.get_num_args().is_some_and(|range| range.max_values() > 1);
        return vec![format!("<{name}>{}", if repeats { "..." } else { "" })];
    }
    let value = if argument.get_action().takes_values() { format!(" <{name}>") } else { String::new() };
    let (short, long) =
        (argument.get_short().map(|it| format!("`-{it}`")), argument.get_long().map(|it| format!("`--{it}`")));
    short.into_iter().chain(long).map(|flag| flag + &value).collect()
}

fn describe(roff: &mut Roff, argument: &Arg) {
    let help = argument.get_long_help().or(argument.get_help()).map(ToString::to_string).unwrap_or_default();
    roff.item(&spellings(argument).join(", "), &sentences(&help));
}
