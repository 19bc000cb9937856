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
    journal::{Effect, Outcome, Preview, Session},
    os::{FileKind, Stat, durable, fs},
};

const ASIDE: &str = "before-git-wt";

struct HookFile {
    path: PathBuf,
    aside: PathBuf,
    line: String,
    found: Option<(Stat, Vec<u8>)>,
}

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
    apply: fn(&HookFile) -> Result<()>,
) -> Result<Outcome<Files>> {
    let directory = hooks::directory(&session.repo.location)?;
    let hooks = [Hook::PreCommit, Hook::PostMerge].iter().map(|hook| HookFile::read(&directory, &text::word(hook)));
    let hooks = hooks.collect::<Result<Vec<_>>>()?;
    let file = |hook: &HookFile| File {
        change: if is_due(hook) { change } else { Change::Unchanged },
        path: hook.path.clone(),
    };
    let files = Files { files: hooks.iter().map(file).collect() };
    let observed =
        || Ok(Digest::of_parts(hooks.iter().flat_map(|it| &it.found).map(|(_, content)| content)).to_string());
    if let Some(preview) = Preview::check(session, files.actions("add git wt to", "remove git wt from"), observed)? {
        return Ok(Outcome::Planned(preview));
    }
    for hook in hooks.iter().filter(|hook| is_due(hook)) {
        apply(hook)?;
        session.note_effect(Effect::Changed);
        durable::sync(&directory)?;
    }
    Ok(Outcome::Done(files))
}

impl HookFile {
    fn read(directory: &Path, name: &str) -> Result<Self> {
        let path = directory.join(name);
        let content = fs::read(&path)?.unwrap_or_default();
        // A post-merge hook cannot refuse anything, so the rest of it runs whatever we find.
        let otherwise = if name == "pre-commit" { "exit" } else { "true" };
        Ok(Self {
            aside: path.with_added_extension(ASIDE),
            line: format!("git wt hook run {name} \"$@\" || {otherwise} # added by git wt hook install\n"),
            found: Stat::of(&path)?.map(|stat| (stat, content)),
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

    fn add(&self) -> Result<()> {
        let Some((stat, content)) = &self.found else {
            return durable::put(&self.path, self.script(false).as_bytes(), 0o755);
        };
        let is_live_file = stat.kind == FileKind::File && fs::is_executable(&self.path);
        if let Some((first, rest)) =
            content.split_once_str("\n").filter(|(first, _)| is_live_file && names_shell(first))
        {
            return durable::put(&self.path, &[first, b"\n", self.line.as_bytes(), rest].concat(), stat.permissions);
        }
        // A second name first, so that there is a hook at every moment.
        match Stat::of(&self.aside)? {
            None => std::fs::hard_link(&self.path, &self.aside).cannot("create", &self.aside)?,
            Some(aside) if aside.inode == stat.inode => {}
            Some(_) => {
                return Err(Error::refused("hook-in-the-way", format!("'{}' is in the way", self.aside.display())));
            }
        }
        durable::sync(fs::parent(&self.aside))?;
        durable::put(&self.path, self.script(true).as_bytes(), 0o755)
    }

    fn remove(&self) -> Result<()> {
        let Some((stat, content)) = &self.found else { return Ok(()) };
        let is_ours = |chains| *content == self.script(chains).as_bytes();
        if is_ours(true) && fs::exists(&self.aside)? {
            std::fs::rename(&self.aside, &self.path).cannot("put back", &self.aside)
        } else if is_ours(true) || is_ours(false) {
            fs::remove_file(&self.path)
        } else if stat.kind == FileKind::File {
            durable::put(&self.path, &content.replace(&self.line, ""), stat.permissions)
        } else {
            Err(Error::refused(
                "linked-hook",
                format!("'{}' is a link: take the line out of its target", self.path.display()),
            ))
        }
    }
}

fn names_shell(first_line: &[u8]) -> bool {
    let mut programs = first_line.split_str(" ").filter_map(|word| word.rsplit_str("/").next());
    first_line.starts_with(b"#!") && programs.any(|name| matches!(name, b"sh" | b"bash" | b"dash" | b"zsh" | b"ksh"))
}
