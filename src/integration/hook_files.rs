//! Adding our line to git's hooks, and taking it out again. A hook that is there goes on running.
//!
//! A shell script gets the line below its first, and so keeps its name and place, on which hook managers rely. Any
//! other hook moves aside and is called from a script of ours.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Change, File, Files, git_hooks::Hook};
use crate::{
    base::{Context, Digest, Error, Result, text},
    git::hooks,
    journal::{Claim, Operation, Outcome, Place, Plan, Session, Step, Swap},
    os::{FileKind, Identity, Stat, fs},
    store::log::Receipt,
};

const ASIDE: &str = "before-git-wt";

struct HookFile {
    path: PathBuf,
    aside: PathBuf,
    line: String,
    found: Option<(Stat, Vec<u8>)>,
    /// Taken before it was read.
    identity: Option<Identity>,
}

/// What is to be at a path.
enum Wanted<'a> {
    Absent,
    Script {
        content: Vec<u8>,
        permissions: u32,
    },
    /// The very file or symlink that is at this other path.
    SameAs(&'a Path),
}

/// Changes in an order that leaves a hook in place at every moment.
type Edits<'a> = Vec<(&'a Path, Wanted<'a>)>;

pub fn install(session: &Session) -> Result<Outcome<Files>> {
    change_each(session, Change::Written, |file| !file.has_line(), HookFile::add)
}

pub fn uninstall(session: &Session) -> Result<Outcome<Files>> {
    change_each(session, Change::Removed, HookFile::has_line, HookFile::remove)
}

fn change_each(
    session: &Session,
    change: Change,
    is_due: fn(&HookFile) -> bool,
    edits: fn(&HookFile) -> Result<Edits>,
) -> Result<Outcome<Files>> {
    let directory = hooks::directory(&session.repo.location)?;
    Operation::holding(session, &[Claim::path(&directory)], |operation| {
        let hooks = [Hook::PreCommit, Hook::PostMerge].iter().map(|hook| HookFile::read(&directory, &text::word(hook)));
        let hooks = hooks.collect::<Result<Vec<_>>>()?;
        let file = |hook: &HookFile| File {
            change: if is_due(hook) { change } else { Change::Unchanged },
            path: hook.path.clone(),
        };
        let files = Files { files: hooks.iter().map(file).collect() };
        let observed =
            || Ok(Digest::of_parts(hooks.iter().flat_map(|it| &it.found).map(|(_, content)| content)).to_string());
        if let Some(preview) = operation.preview(files.actions("add git wt to", "remove git wt from"), observed)? {
            return Ok(Outcome::Planned(preview));
        }
        let mut plan = Plan::new(match change {
            Change::Removed => Receipt::new("hooks-uninstalled", "removed git wt from git's hooks".to_owned(), []),
            _ => Receipt::new("hooks-installed", "added git wt to git's hooks".to_owned(), []),
        });
        for hook in hooks.iter().filter(|hook| is_due(hook)) {
            for (path, wanted) in edits(hook)? {
                let before = if path == hook.path { hook.identity } else { Identity::of(path)? };
                plan.reversible.push(swap(operation, path, before, wanted)?);
            }
        }
        if !plan.reversible.is_empty() {
            operation.apply(plan)?;
        }
        Ok(Outcome::Done(files))
    })
}

fn swap(operation: &mut Operation, path: &Path, before: Option<Identity>, wanted: Wanted) -> Result<Step> {
    let aside = operation.scratch_beside(path)?;
    match wanted {
        Wanted::Absent => {}
        Wanted::Script { content, permissions } => {
            fs::write(&aside, content).and_then(|()| fs::set_permissions(&aside, permissions))?
        }
        Wanted::SameAs(other) => std::fs::hard_link(other, &aside).cannot("link", other)?,
    }
    operation.unsynced.tree(&aside)?;
    Swap::new(Place::of(path), aside, before).map(Step::Swap)
}

impl HookFile {
    fn read(directory: &Path, name: &str) -> Result<Self> {
        let path = directory.join(name);
        let (identity, content) = (Identity::of(&path)?, fs::read(&path)?.unwrap_or_default());
        // A post-merge hook cannot refuse anything, so the rest of it runs whatever we find.
        let otherwise = if name == "pre-commit" { "exit" } else { "true" };
        Ok(Self {
            aside: path.with_added_extension(ASIDE),
            line: format!("git wt hook run {name} \"$@\" || {otherwise} # added by git wt hook install\n"),
            found: Stat::of(&path)?.map(|stat| (stat, content)),
            identity,
            path,
        })
    }

    fn has_line(&self) -> bool {
        self.found.as_ref().is_some_and(|(_, content)| content.contains_str(&self.line))
    }

    /// Our script, with or without the call of a hook that was moved aside.
    fn script(&self, chains: bool) -> String {
        let call = format!("if [ -x \"$0.{ASIDE}\" ]; then exec \"$0.{ASIDE}\" \"$@\"; fi\n");
        format!("#!/bin/sh\n{}{}", self.line, if chains { &call } else { "" })
    }

    fn add(&self) -> Result<Edits<'_>> {
        let ours = |chains| Wanted::Script { content: self.script(chains).into_bytes(), permissions: 0o755 };
        let Some((stat, content)) = &self.found else { return Ok(vec![(&self.path, ours(false))]) };
        let is_live_file = stat.kind == FileKind::File && fs::is_executable(&self.path);
        if let Some((first, rest)) =
            content.split_once_str("\n").filter(|(first, _)| is_live_file && names_shell(first))
        {
            let content = [first, b"\n", self.line.as_bytes(), rest].concat();
            return Ok(vec![(&self.path, Wanted::Script { content, permissions: stat.permissions })]);
        }
        if fs::exists(&self.aside)? {
            return Err(Error::refused("hook-in-the-way", format!("'{}' is in the way", self.aside.display())));
        }
        Ok(vec![(&self.aside, Wanted::SameAs(&self.path)), (&self.path, ours(true))])
    }

    fn remove(&self) -> Result<Edits<'_>> {
        let Some((stat, content)) = &self.found else { return Ok(Vec::new()) };
        let is_ours = |chains| *content == self.script(chains).as_bytes();
        if is_ours(true) && fs::exists(&self.aside)? {
            Ok(vec![(&self.path, Wanted::SameAs(&self.aside)), (&self.aside, Wanted::Absent)])
        } else if is_ours(true) || is_ours(false) {
            Ok(vec![(&self.path, Wanted::Absent)])
        } else if stat.kind == FileKind::File {
            let content = content.replace(&self.line, "");
            Ok(vec![(&self.path, Wanted::Script { content, permissions: stat.permissions })])
        } else {
            let message = format!("'{}' is a link: take the line out of its target", self.path.display());
            Err(Error::refused("linked-hook", message))
        }
    }
}

fn names_shell(first_line: &[u8]) -> bool {
    let mut programs = first_line.split_str(" ").filter_map(|word| word.rsplit_str("/").next());
    first_line.starts_with(b"#!") && programs.any(|name| matches!(name, b"sh" | b"bash" | b"dash" | b"zsh" | b"ksh"))
}
