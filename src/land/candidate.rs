//! Building an entry's commits on a base.
//!
//! That needs no checkout, unless commit hooks or merge drivers are set up: those get real git, in a real worktree.

use bstr::ByteSlice;

use super::{
    Entry, Strategy,
    entry::{Absorbed, Cause, Failure, How, Source},
    workbench::{self, Used},
};
use crate::{
    allocation::environment,
    base::{Context, Error, Kind, RelPath, Result, text},
    git::run,
    git::{Config, ObjectId, Repo, hooks, mode},
    journal::{Operation, Session},
    ledger::proposal,
    workdir::{Depth, Scan},
};

const COMMIT_HOOKS: [&str; 7] =
    ["pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-rewrite"];

type Built<T> = std::result::Result<T, Failure>;

pub fn build(session: &Session, entry: &Entry, base: ObjectId) -> Result<Built<Absorbed>> {
    let mut absorbed = Absorbed { before: base, after: base, how: Vec::new(), check: None };
    for source in &entry.sources {
        let builder = Builder { session, repo: &session.repo, entry, source, onto: absorbed.after };
        // A gc can take what no ref holds yet.
        let again = |error| if session.repo.is_being_collected()? { builder.absorb() } else { Err(error) };
        let built = match builder.absorb().or_else(again) {
            // What git refuses for one entry, such as a missing identity or key, must not stop the queue.
            Err(error) if error.kind != Kind::Interrupted && !error.is_io() => {
                Err(Failure::new(Cause::Rejected, error.message))
            }
            built => built?,
        };
        let (how, commit) = match built {
            Ok(built) => built,
            Err(failure) => return Ok(Err(failure)),
        };
        if let Some(failure) = builder.objection(commit)? {
            return Ok(Err(failure));
        }
        absorbed.how.push(how);
        absorbed.after = commit;
    }
    for dir in &entry.ledgers {
        match without_duplicates(session, entry, dir, base, absorbed.after) {
            Ok(commit) => absorbed.after = commit,
            Err(error) if error.kind == Kind::Refused => {
                return Ok(Err(Failure { cause: Cause::DuplicateNumber, ..error.into() }));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(Ok(absorbed))
}

/// `candidate`, with one more commit if it would duplicate a number in the ledger `dir`.
fn without_duplicates(
    session: &Session,
    entry: &Entry,
    dir: &RelPath,
    base: ObjectId,
    candidate: ObjectId,
) -> Result<ObjectId> {
    Operation::holding(session, &[], |operation| {
        let mut objects = operation.objects(&session.repo)?;
        let Some((tree, message)) = proposal::for_candidate(session, &mut objects, dir, base, candidate)? else {
            return Ok(candidate);
        };
        objects.finish()?;
        entry.committer.commit(&session.repo, tree, &[candidate], message.as_bytes(), None)
    })
}

struct Builder<'a> {
    session: &'a Session<'a>,
    repo: &'a Repo,
    entry: &'a Entry,
    source: &'a Source,
    onto: ObjectId,
}

impl Builder<'_> {
    fn absorb(&self) -> Result<Built<(How, ObjectId)>> {
        let (onto, commit) = (self.onto, self.source.commit);
        if self.repo.is_merged(commit, onto)? && self.adds_nothing()? {
            return Ok(Ok((How::Contained, onto)));
        }
        let is_linear = || {
            self.repo
                .commits_between(&[onto], &[commit])?
                .iter()
                .try_fold(true, |all, &it| Ok::<_, Error>(all && self.repo.parents(it)?.len() < 2))
        };
        let how = match self.entry.strategy {
            Strategy::Squash => How::Squash,
            Strategy::Merge if self.repo.contains(commit, onto)? => return Ok(Ok((How::FastForward, commit))),
            Strategy::Rebase if self.repo.contains(commit, onto)? && is_linear()? => {
                return Ok(Ok((How::FastForward, commit)));
            }
            Strategy::Merge => How::Merge,
            Strategy::Rebase => How::Rebase,
        };
        let has_drivers = self.repo.config()?.under("merge.").any(|(key, _)| key.ends_with(".driver"));
        let has_hooks = COMMIT_HOOKS
            .iter()
            .try_fold(false, |any, hook| hooks::exists(&self.repo.location, hook).map(|it| any || it))?;
        let built = match how {
            _ if has_drivers || has_hooks => self.with_git(how)?,
            How::Rebase => self.replay()?,
            _ => self.merge(how)?,
        };
        Ok(built.map(|commit| (how, commit)))
    }

    /// Trunk may have had it by a squash, and reverted it since.
    fn adds_nothing(&self) -> Result<bool> {
        Ok(self.repo.contains(self.onto, self.source.commit)?
            || self.repo.merge(self.onto, self.source.commit, None)? == Ok(self.repo.tree_of(Some(self.onto))?))
    }

    fn conflict(&self, paths: &[RelPath]) -> Failure {
        Failure::new(
            Cause::Conflict,
            format!("'{}' conflicts with trunk in {}", self.source.name, text::some_of(paths)),
        )
    }

    fn message(&self, how: How) -> Result<Vec<u8>> {
        let Source { name, branch, commit, .. } = self.source;
        if let Some(message) = &self.entry.message {
            return Ok(message.clone().into_bytes());
        } else if how == How::Merge {
            return Ok(branch
                .as_ref()
                .map_or(format!("Merge commit '{commit}'"), |branch| format!("Merge branch '{branch}'"))
                .into_bytes());
        }
        match self.repo.commits_to_replay(self.onto, *commit)?[..] {
            [only] => self.repo.message(only),
            ref all => {
                let subjects = all
                    .iter()
                    .map(|&it| Ok(format!("* {}\n", self.repo.time_and_subject(it)?.1)))
                    .collect::<Result<String>>()?;
                Ok(format!("{name}\n\n{subjects}").into_bytes())
            }
        }
    }

    fn merge(&self, how: How) -> Result<Built<ObjectId>> {
        let parents = [self.onto, self.source.commit];
        Ok(match self.repo.merge(self.onto, self.source.commit, None)? {
            Err(paths) => Err(self.conflict(&paths)),
            Ok(tree) => Ok(self.entry.committer.commit(
                self.repo,
                tree,
                if how == How::Merge { &parents } else { &parents[..1] },
                &self.message(how)?,
                None,
            )?),
        })
    }

    fn replay(&self) -> Result<Built<ObjectId>> {
        let (repo, mut tip) = (self.repo, self.onto);
        for pick in repo.commits_to_replay(self.onto, self.source.commit)? {
            // A merge with a stand-in that has our tree and the pick's parent is a cherry-pick, in any version of git.
            let (tree, parents) = (repo.tree_of(Some(tip))?, repo.parents(pick)?);
            let stand_in = repo.location.git().args([
                "-c",
                "user.name=git-wt",
                "-c",
                "user.email=git-wt@localhost",
                "commit-tree",
                "-m",
                "stand-in",
            ]);
            let stand_in = stand_in
                .args(parents.iter().flat_map(|it| ["-p".to_owned(), it.to_string()]))
                .arg(tree.to_string())
                .run()?;
            let was_empty = repo.tree_of(Some(pick))? == repo.tree_of(parents.first().copied())?;
            match repo.merge(ObjectId::of_output(&stand_in)?, pick, None)? {
                Err(paths) => return Ok(Err(self.conflict(&paths))),
                Ok(merged) if merged == tree && !was_empty => {}
                Ok(merged) => {
                    tip = self.entry.committer.commit(repo, merged, &[tip], &repo.message(pick)?, Some(pick))?
                }
            }
        }
        Ok(Ok(tip))
    }

    fn with_git(&self, how: How) -> Result<Built<ObjectId>> {
        let (onto, commit, message) =
            (self.onto.to_string(), self.source.commit.to_string(), self.message(how)?.to_str_lossy().into_owned());
        let commands: Vec<Vec<&str>> = match how {
            How::Rebase => {
                vec![vec!["rebase", "--no-autosquash", "--no-update-refs", "--no-fork-point", &onto, &commit]]
            }
            How::Squash => vec![vec!["merge", "--ff", "--squash", &commit], vec!["commit", "-m", &message]],
            _ => vec![vec!["merge", "--no-ff", "--no-edit", "-m", &message, &commit]],
        };
        let most_commits =
            if how == How::Rebase { self.repo.commits_to_replay(self.onto, self.source.commit)?.len() } else { 1 };
        let (built, _) = workbench::with(self.session, self.onto, |worktree| {
            for arguments in &commands {
                let mut git = environment::command(self.repo, worktree, "git")?;
                self.entry.committer.apply(git.args(run::DURABLY));
                hooks::pin_directory(&self.repo.location, &mut git)?;
                let output = git
                    .env("GIT_EDITOR", "true")
                    .args(arguments)
                    .stdin(std::process::Stdio::null())
                    .output()
                    .cannot("run", "git")?;
                if !output.status.success() {
                    let conflicts = Scan::take(&worktree.open(self.repo)?, Depth::Status)?.status().conflicted;
                    let details = output
                        .stderr
                        .lines()
                        .chain(output.stdout.lines())
                        .map(|line| line.to_str_lossy().into_owned())
                        .collect();
                    let refusal =
                        Failure { details, ..Failure::new(Cause::Rejected, format!("git {} failed", arguments[0])) };
                    let failure = if conflicts.is_empty() {
                        refusal
                    } else {
                        self.conflict(&conflicts.iter().map(RelPath::new).collect::<Vec<_>>())
                    };
                    return Ok(Used { result: Err(failure), holds_work: false });
                }
            }
            let head = worktree.head(self.repo)?.commit.unwrap_or(self.onto);
            let known =
                [self.onto].into_iter().chain((how == How::Merge).then_some(self.source.commit)).collect::<Vec<_>>();
            let is_foreign = self.repo.commits_between(&known, &[head])?.len() > most_commits
                || !self.repo.contains(head, self.onto)?;
            let foreign = || {
                Failure::new(
                    Cause::Quarantined,
                    "the candidate gained other commits while it was built; they are in the archive",
                )
            };
            Ok(Used { result: if is_foreign { Err(foreign()) } else { Ok(head) }, holds_work: is_foreign })
        })?;
        Ok(built)
    }

    /// Why what `commit` changes may not land, if it may not.
    fn objection(&self, commit: ObjectId) -> Result<Option<Failure>> {
        let (repo, Source { name, scope, .. }) = (self.repo, self.source);
        let tree = repo.tree_of(Some(commit))?;
        let changed = repo.changed_paths(repo.tree_of(Some(self.onto))?, tree)?;
        let strays: Vec<_> = changed.iter().filter(|path| !scope.allows(path, &self.entry.shared)).collect();
        if !strays.is_empty() {
            return Ok(Some(Failure::new(
                Cause::OutOfScope,
                format!("'{name}' would change paths outside its scope: {}", text::some_of(strays)),
            )));
        }
        let mut gitlinks: Vec<_> =
            changed.iter().filter(|path| matches!(repo.tree_entry(tree, path), Ok(Some((mode::GITLINK, _))))).collect();
        if let Some((_, blob)) = repo.tree_entry(tree, &RelPath::new(".gitmodules"))?.filter(|_| !gitlinks.is_empty()) {
            let modules = Config::of_text(&repo.location, &repo.blob(blob)?).unwrap_or_default();
            gitlinks.retain(|path| {
                !modules.under("submodule.").any(|(key, value)| key.ends_with(".path") && value == path.as_bytes())
            });
        }
        let unlisted =
            format!("'{name}' adds a nested repository that .gitmodules does not name: {}", text::some_of(&gitlinks));
        Ok((!gitlinks.is_empty()).then(|| Failure::new(Cause::UnlistedSubmodule, unlisted)))
    }
}
