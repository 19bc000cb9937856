//! A temporary directory with a home and a repository in it.

use std::ops::Deref;
use std::{env, fs, thread};

use tempfile::TempDir;

use super::Dir;

const GIT_CONFIG: &str = "\
[user]
    name = Tess Ter
    email = tess@example.com
[init]
    defaultBranch = main
    templateDir =
[core]
    editor = true
[advice]
    sparseIndexExpanded = false
[maintenance]
    auto = false
[protocol \"file\"]
    allow = always
";

/// Dereferences to its repository, so that a test reads `repo.wt("list")`.
pub struct Sandbox {
    repo: Dir,
    temp: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::of("plain")
    }

    /// Builds the repository with `fixtures/repos/<kind>.sh`.
    pub fn of(kind: &str) -> Self {
        #[cfg(target_os = "linux")]
        make_children_obey_permissions();
        let temp = TempDir::with_prefix("git-wt-test-").unwrap();
        let root = Dir::sandbox(&temp.path().canonicalize().unwrap());
        fs::create_dir(root.join("home")).unwrap();
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        root.run_fixture(&format!("repos/{kind}.sh"));
        Self { repo: root.join("repo"), temp }
    }

    /// Where a worktree of this name goes by default, whether or not it exists.
    pub fn place_of(&self, name: &str) -> Dir {
        self.beside("repo.wt").join(name)
    }

    /// The spares, which are hidden checkouts among the worktrees.
    pub fn spares(&self) -> Vec<Dir> {
        self.settle();
        let found = self.beside("repo.wt").sh("find . -path './.git-wt-*' -name package.json -exec dirname {} ';'");
        found.lines().map(|spare| self.place_of(spare)).collect()
    }

    /// Releases a worktree named `previous` and returns the one spare that this leaves.
    pub fn make_spare(&self) -> Dir {
        self.acquire("previous --base main~1");
        self.wt("release previous").ok();
        let [spare] = self.spares().try_into().expect("a clean release leaves one spare");
        spare
    }

    /// Waits for background work.
    #[track_caller]
    pub fn settle(&self) {
        self.wt("recover").ok();
    }
}

impl Deref for Sandbox {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.repo
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() && env::var_os("KEEP_SANDBOX").is_some() {
            self.temp.disable_cleanup(true);
            eprintln!("kept {}", self.temp.path().display());
        } else {
            // Neither a purge that is still running nor a read-only directory may keep the sandbox from going.
            self.beside(".").shell("git -C repo wt recover; chmod -R u+rwx .").run();
        }
    }
}

/// Takes from this thread's children root's right to ignore file modes, so that they meet what a user would.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library does not wrap prctl")]
fn make_children_obey_permissions() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    const CAP_DAC_READ_SEARCH: libc::c_ulong = 2;
    for capability in [CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH] {
        // SAFETY: the call takes only integers. It fails for an ordinary user, who has nothing to drop.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability) };
    }
}
