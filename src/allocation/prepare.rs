//! What runs in a worktree once it is in place. Each part is safe to retry, and stays pending until it succeeds.

use std::process::Command;

use bstr::ByteSlice;

use super::{Worktree, environment};
use crate::{
    base::{Context, Error, Hint, Result},
    git::{ObjectId, Repo, hooks, run},
    journal::{Operation, Plan, Step},
    os::{child, fs},
    store::{Preparation, log::Receipt},
};

/// What a new worktree at `root` needs.
pub fn needed(repo: &Repo, root: &std::path::Path, with_setup: bool) -> Result<Vec<Preparation>> {
    let has_submodules = fs::exists(root.join(".gitmodules"))? && repo.config()?.under("submodule.").next().is_some();
    let parts = [
        (Preparation::Submodules, has_submodules),
        (Preparation::PostCheckout, hooks::exists(&repo.location, "post-checkout")?),
        (Preparation::Setup, with_setup && !repo.config()?.list("wt.setup").is_empty()),
    ];
    Ok(parts.into_iter().filter(|&(_, is_needed)| is_needed).map(|(part, _)| part).collect())
}

/// Runs what is pending in `worktree`, and records how far it got.
pub fn run_pending(operation: &mut Operation, worktree: &Worktree, receipt: Receipt, with_setup: bool) -> Result<()> {
    let Some(record) = worktree.record.as_ref().filter(|record| !record.pending.is_empty()) else { return Ok(()) };
    let session = operation.session;
    let mut done = Vec::new();
    let result = record.pending.iter().try_for_each(|&part| {
        let repo = &session.repo;
        let (what, commands) = match part {
            Preparation::Submodules => ("initialising submodules", Vec::from_iter(submodule_update(repo, worktree)?)),
            Preparation::PostCheckout => {
                ("the post-checkout hook", Vec::from_iter(post_checkout(repo, worktree, record.base.commit)?))
            }
            Preparation::Setup if with_setup => ("wt.setup", environment::configured(repo, worktree, "wt.setup")?),
            Preparation::Setup => ("wt.setup", Vec::new()),
        };
        for mut command in commands {
            let status = child::run_aside(&mut command).cannot("run", command.get_program())?;
            if !status.success() {
                let message =
                    format!("{what} failed with {status}; the worktree is kept at '{}'", worktree.path.display());
                return Err(
                    Error::unfinished("preparation-failed", message).hint(Hint::wt(&["acquire", &worktree.name]))
                );
            }
        }
        done.push(part);
        Ok(())
    });
    // What ran may have called `git wt`, and changed or released the allocation.
    if let Some(record) = session.store.record(record.id)?.filter(|_| !done.is_empty()) {
        let mut plan = Plan::new(receipt);
        let record = record.changed(|record| record.pending.retain(|part| !done.contains(part)));
        plan.reversible.push(Step::save_record(&session.store, &record)?);
        operation.apply(plan)?;
    }
    result
}

fn post_checkout(repo: &Repo, worktree: &Worktree, base: ObjectId) -> Result<Option<Command>> {
    let commit = worktree.head(repo)?.commit.unwrap_or(base);
    let arguments = [commit.null().to_string(), commit.to_string(), "1".to_owned()];
    hooks::command(&repo.location, &worktree.path, "post-checkout", &arguments)
}

/// Updates the submodules that the main worktree has initialised.
fn submodule_update(repo: &Repo, worktree: &Worktree) -> Result<Option<Command>> {
    let Some(main) = repo.main_worktree()? else { return Ok(None) };
    let list = ["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
    // A file that git cannot parse names no submodule, and keeps nobody from checking it out to mend it.
    let listing = worktree.open(repo)?.location.git().args(list).ask(&[1, 128])?.unwrap_or_default();
    let paths = listing.split_str("\0").filter_map(|setting| Some(fs::name(setting.split_once_str("\n")?.1)));
    let wanted = |path| {
        Ok((fs::exists(main.path.join(path).join(".git"))? && fs::is_directory(worktree.path.join(path))?)
            .then_some(path))
    };
    let paths = paths.map(wanted).filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    let mut command = run::command("git", &worktree.path);
    // They are initialised in the shared config already, so nothing here writes to it.
    command.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--recursive", "--"]).args(&paths);
    Ok((!paths.is_empty()).then_some(command))
}
