//! Choosing a worktree by typing part of its name.

use std::io::{self, IsTerminal};

use ::console::{Alignment, Term, measure_text_width, pad_str, truncate_str};

use super::list;
use crate::{
    allocation::{Worktree, inspect::Summary},
    base::{Context, Error, Hint, Result, text::printable},
    journal::Session,
};

pub fn worktree(session: &Session) -> Result<Worktree> {
    if !io::stderr().is_terminal() {
        return Err(Error::usage("name a worktree: there is no terminal to pick one on").hint(Hint::wt(&["list"])));
    }
    let mut worktrees = Worktree::all(session)?;
    worktrees.retain(|worktree| worktree.require_present().is_ok());
    if worktrees.is_empty() {
        return Err(Error::refused("no-worktree", "there is no worktree").hint(Hint::wt(&["acquire"])));
    }
    let summaries: Vec<Summary> = worktrees.iter().map(|it| Summary::brief(&session.repo, it)).collect();
    let width = summaries.iter().map(|it| measure_text_width(&printable(&it.name))).max().unwrap_or(0);
    let terminal = Term::stderr();
    let line = |it: &Summary| {
        let owner = it.owner.as_ref().map(ToString::to_string).unwrap_or_default();
        let name = pad_str(&printable(&it.name), width, Alignment::Left, None).into_owned();
        let line = format!("{name}  {:10}  {}  {owner}", list::state(it).1, list::branch(it).1);
        truncate_str(printable(&line).trim_end(), usize::from(terminal.size().1).saturating_sub(3), "…").into_owned()
    };
    let picker = dialoguer::FuzzySelect::new().with_prompt("Worktree").items(summaries.iter().map(line));
    let picked = picker.default(0).report(false).interact_on_opt(&terminal);
    let picked = picked.inspect_err(|_| drop(terminal.show_cursor())).cannot("read", "/dev/tty")?;
    picked.map(|at| worktrees.swap_remove(at)).ok_or_else(|| Error::refused("nothing-picked", "no worktree was picked"))
}
