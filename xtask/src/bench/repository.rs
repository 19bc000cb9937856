//! An input repository, and the untimed work around a sample: preparing, verifying and cleaning up.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::background;
use super::command::Checked;
use super::tools::Tools;

/// Holds the commit that trunk was built at. Only a repository that has this file is ever reset.
const TRUNK_FILE: &str = ".git/bench-trunk";

pub struct Repository<'a> {
    pub tools: &'a Tools,
    /// The main worktree, with `main` checked out.
    pub path: PathBuf,
    built_trunk: String,
}

impl<'a> Repository<'a> {
    /// Records the repository at `path` as a finished input.
    pub fn seal(tools: &Tools, path: &Path) -> Result<()> {
        Ok(fs::write(path.join(TRUNK_FILE), tools.git(path, &["rev-parse", "main"]).checked()?)?)
    }

    pub fn open(tools: &'a Tools, path: PathBuf) -> Result<Self> {
        let built_trunk = fs::read_to_string(path.join(TRUNK_FILE))
            .with_context(|| format!("{} was not built by the benchmark; choose another --dir", path.display()))?;
        Ok(Self { tools, path, built_trunk })
    }

    /// git in the main worktree; `git(&["wt", ..])` is us, as a user types it.
    pub fn git(&self, args: &[&str]) -> Command {
        self.tools.git(&self.path, args)
    }

    pub fn worktrunk(&self, args: &[&str]) -> Command {
        self.tools.worktrunk(&self.path, args)
    }

    /// Where our worktrees and spares are.
    pub fn our_root(&self) -> PathBuf {
        self.path.with_extension("wt")
    }

    /// Where git and worktrunk put the worktree `name`.
    pub fn peer_path(&self, name: &str) -> PathBuf {
        self.path.with_extension("peers").join(name)
    }

    pub fn worktree_add(&self, name: &str) -> Command {
        let mut command = self.git(&["worktree", "add", "-b", name]);
        command.arg(self.peer_path(name));
        command
    }

    pub fn acquire(&self, name: &str) -> Result<PathBuf> {
        Ok(self.git(&["wt", "acquire", name]).checked()?.into())
    }

    /// Appends a line to `count` C files, spread evenly over the tree.
    pub fn edit(&self, worktree: &Path, count: usize) -> Result<()> {
        let listing = self.tools.git(worktree, &["ls-files", "--stage", "*.c"]).checked()?;
        let regular = listing.lines().filter(|entry| entry.starts_with("100"));
        let files: Vec<_> = regular.filter_map(|entry| Some(entry.split_once('\t')?.1)).collect();
        for file in files.iter().step_by(files.len() / count).take(count) {
            writeln!(File::options().append(true).open(worktree.join(file))?, "/* edited */")?;
        }
        Ok(())
    }

    pub fn commit_edits(&self, worktree: &Path, count: usize) -> Result<()> {
        self.edit(worktree, count)?;
        self.tools.git(worktree, &["commit", "--all", "--message", "Edit some files"]).checked()?;
        Ok(())
    }

    /// Makes the index of `worktree` younger than its files, as it is in a worktree that has been in use.
    ///
    /// git compares the content of every file that was written in the same second as the index, on every status.
    pub fn settle(&self, worktree: &Path) -> Result<()> {
        background::finish()?;
        let into_second = Duration::from_nanos(UNIX_EPOCH.elapsed()?.subsec_nanos().into());
        // File times come from a clock that lags by up to a scheduler tick.
        thread::sleep(Duration::from_millis(1020) - into_second);
        self.status(worktree).map(drop)
    }

    pub fn status(&self, worktree: &Path) -> Result<String> {
        self.tools.git(worktree, &["status", "--porcelain"]).checked()
    }

    /// Checks with stock git that `worktree` is a whole, clean checkout of trunk on the branch `name`.
    pub fn verify_checkout(&self, worktree: &Path, name: &str) -> Result<()> {
        let shown = worktree.display();
        ensure!(worktree.is_absolute() && self.is_registered(worktree)?, "git knows no worktree at '{shown}'");
        let git = |args: &[&str]| self.tools.git(worktree, args).checked();
        ensure!(git(&["branch", "--show-current"])? == name, "{shown} is not on the branch {name}");
        ensure!(git(&["rev-parse", "HEAD"])? == git(&["rev-parse", "main"])?, "{shown} is not at trunk");
        // Any other tag marks an entry that status does not look at.
        ensure!(git(&["ls-files", "-v"])?.lines().all(|entry| entry.starts_with('H')), "{shown} hides files from git");
        let changes = self.status(worktree)?;
        ensure!(changes.is_empty(), "{shown} differs from trunk:\n{changes}");
        Ok(())
    }

    pub fn verify_removed(&self, worktree: &Path) -> Result<()> {
        ensure!(!worktree.try_exists()?, "{} still exists", worktree.display());
        ensure!(!self.is_registered(worktree)?, "git still lists {}", worktree.display());
        Ok(())
    }

    fn is_registered(&self, worktree: &Path) -> Result<bool> {
        let listing = self.git(&["worktree", "list", "--porcelain"]).checked()?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix("worktree ")).any(|path| Path::new(path) == worktree))
    }

    /// Removes every linked worktree, every ref but trunk, and all that the tools have stored. It asks none of them.
    pub fn clear(&self) -> Result<()> {
        background::finish()?;
        let state = ["git-wt", "wt", "worktrees"].map(|name| self.path.join(".git").join(name));
        for dir in [self.our_root(), self.peer_path("")].iter().chain(&state) {
            if dir.try_exists()? {
                fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))?;
            }
        }
        let refs = self.git(&["for-each-ref", "--format=%(refname)"]).checked()?;
        // One transaction, since a long history may leave thousands.
        let deletions = self.path.join(".git/bench-deletions");
        let names = refs.lines().filter(|&name| name != "refs/heads/main");
        fs::write(&deletions, names.map(|name| format!("delete {name}\n")).collect::<String>())?;
        self.git(&["update-ref", "--no-deref", "--stdin"]).stdin(File::open(deletions)?).checked()?;
        Ok(())
    }

    /// Returns the repository to how it was built, whatever an earlier job or an interrupted run left.
    pub fn reset(&self) -> Result<()> {
        self.git(&["checkout", "--force", "-B", "main", &self.built_trunk]).checked()?;
        self.git(&["clean", "-dxf"]).checked()?;
        self.clear()?;
        self.git(&["reflog", "expire", "--expire=all", "--all"]).checked()?;
        self.git(&["prune"]).checked()?;
        // The packs of checkpoints, which no ref holds any more.
        for pack in fs::read_dir(self.path.join(".git/objects/pack"))? {
            let pack = pack?;
            if pack.file_name().as_encoded_bytes().starts_with(b"wt-") {
                fs::remove_file(pack.path())?;
            }
        }
        self.settle(&self.path)
    }

    /// Reads the packs into the page cache, so that the first sample is not the only one to wait for the disk.
    pub fn warm_packs(&self) -> Result<()> {
        for entry in fs::read_dir(self.path.join(".git/objects/pack"))? {
            io::copy(&mut File::open(entry?.path())?, &mut io::sink())?;
        }
        Ok(())
    }
}
