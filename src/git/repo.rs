//! Finding and opening the repository.

use std::{
    cell::OnceCell,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once, OnceLock, PoisonError},
    thread::{self, JoinHandle},
};

use git2::{Repository, RepositoryOpenFlags};

use super::{Config, admin, config_files::Files, run::Git};
use crate::{
    base::{Error, Result},
    os::{fs, threads},
};

/// The directories of one worktree. Unlike a [`Repo`], it can be shared between threads.
#[derive(Debug, Clone)]
pub struct Location {
    pub common_dir: PathBuf,
    pub git_dir: PathBuf,
    pub work_dir: Option<PathBuf>,
    config: Arc<LazyConfig>,
}

#[derive(Debug, Default)]
struct LazyConfig {
    /// The thread that asks git for the settings. Whatever needs none goes on meanwhile.
    loading: Mutex<Option<JoinHandle<Config>>>,
    loaded: OnceLock<Config>,
}

impl Location {
    pub fn config(&self) -> Result<&Config> {
        let LazyConfig { loading, loaded } = &*self.config;
        if let Some(config) = loaded.get() {
            return Ok(config);
        }
        let loading = loading.lock().unwrap_or_else(PoisonError::into_inner).take();
        let config = loading
            .and_then(|thread| thread.join().ok())
            .filter(Config::is_of_repository)
            .or_else(|| Files::of(self)?.read())
            .map_or_else(|| Config::load(self), Ok)?;
        Ok(loaded.get_or_init(|| config))
    }

    /// Saves later commands from asking git for the settings, if it can. The store must exist.
    pub fn confirm_settings(&self) -> Result<()> {
        let config = self.config()?;
        let files = (!config.is_from_files).then(|| Files::of(self)).flatten();
        files.map_or(Ok(()), |files| files.confirm(config))
    }

    /// Another worktree of this repository. It shares our settings where they cannot differ.
    pub fn sibling(&self, git_dir: &Path, work_dir: Option<&Path>) -> Result<Self> {
        let has_own = |git_dir: &Path| fs::exists(git_dir.join("config.worktree"));
        let differs = has_own(git_dir)? || has_own(&self.git_dir)? || self.config()?.varies_by_worktree();
        Ok(Self {
            common_dir: self.common_dir.clone(),
            git_dir: git_dir.to_owned(),
            work_dir: work_dir.map(Path::to_owned),
            config: if differs { Arc::default() } else { self.config.clone() },
        })
    }

    /// The repository as a whole, which stays usable while worktrees come and go.
    pub fn common(&self) -> Self {
        Self { git_dir: self.common_dir.clone(), work_dir: None, ..self.clone() }
    }

    pub fn packs(&self) -> PathBuf {
        self.common_dir.join("objects/pack")
    }

    pub fn git(&self) -> Git {
        Git::at(self)
    }

    pub fn open(&self) -> Result<Repo> {
        Repo::open(&self.git_dir).map(|raw| Repo::new(raw, self.clone()))
    }
}

/// Objects and refs. `HEAD` and other per-worktree refs are those of its [`Location`].
pub struct Repo {
    pub(super) raw: Repository,
    pub location: Location,
    main: OnceCell<Repository>,
}

impl Repo {
    /// The repository that git would use here. It also finds the one that a released directory belonged to.
    pub fn discover(needs_settings: bool) -> Result<Self> {
        // Nearly every command needs the pool.
        needs_settings.then(threads::start);
        configure_libgit2();
        let raw = match Repository::open_from_env() {
            Ok(raw) => raw,
            Err(error) => match admin::repository_of_released_directory() {
                Some(common_dir) => Repository::open(common_dir)?,
                None if error.code() == git2::ErrorCode::NotFound => {
                    let message = "not a git repository (or any of the parent directories): .git";
                    return Err(Error::fatal("no-repository", message));
                }
                None => return Err(error.into()),
            },
        };
        let mut repo = Self::located(raw)?;
        let mut config = LazyConfig::default();
        if let Some(read) = needs_settings.then(|| Files::of(&repo.location)?.read()).flatten() {
            config.loaded = read.into();
        } else if needs_settings {
            config.loading = thread::Builder::new().spawn(Config::of_current_directory).ok().into();
            // This too is nearly always needed, and costs nothing while git lists the settings.
            let _ = repo.raw.head().and_then(|head| head.peel_to_tree());
        }
        repo.location.config = Arc::new(config);
        Ok(repo)
    }

    /// The repository whose worktree is exactly `work_dir`, such as a submodule.
    pub fn of_work_dir(work_dir: &Path) -> Result<Self> {
        let mut repo = Self::located(Self::open(&work_dir.join(".git"))?)?;
        repo.location.work_dir = Some(work_dir.to_owned());
        Ok(repo)
    }

    fn located(raw: Repository) -> Result<Self> {
        let location = Location {
            common_dir: fs::real_path(raw.commondir())?,
            git_dir: fs::real_path(raw.path())?,
            work_dir: raw.workdir().map(fs::real_path).transpose()?,
            config: Arc::default(),
        };
        Ok(Self::new(raw, location))
    }

    fn new(raw: Repository, location: Location) -> Self {
        Self { raw, location, main: OnceCell::new() }
    }

    fn open(git_dir: &Path) -> Result<Repository> {
        let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT | RepositoryOpenFlags::BARE;
        Ok(Repository::open_ext(git_dir, flags, [] as [&OsStr; 0])?)
    }

    pub fn config(&self) -> Result<&Config> {
        self.location.config()
    }

    /// The handle for walking history. libgit2 reads `shallow` only through that of the main repository.
    pub(super) fn graph(&self) -> Result<&Repository> {
        let Location { common_dir, git_dir, .. } = &self.location;
        match self.main.get() {
            Some(main) => Ok(main),
            None if git_dir == common_dir || !fs::exists(common_dir.join("shallow"))? => Ok(&self.raw),
            None => Self::open(common_dir).map(|main| self.main.get_or_init(|| main)),
        }
    }

    pub fn hash_kind(&self) -> gix_hash::Kind {
        match self.raw.object_format() {
            git2::ObjectFormat::Sha1 => gix_hash::Kind::Sha1,
            _ => gix_hash::Kind::Sha256,
        }
    }
}

#[allow(unsafe_code)]
fn configure_libgit2() {
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| {
        // SAFETY: these set libgit2's globals, and run before any repository is open.
        unsafe {
            // Like git, rely on zlib's checksum when reading, and do not hash each object again.
            git2::opts::strict_hash_verification(false);
            // A partial clone's trees name blobs that are not here.
            git2::opts::strict_object_creation(false);
            let _ = git2::opts::set_extensions(&["partialclone"]);
            let _ = git2::opts::set_cache_max_size(16 << 20);
            // By default only the smallest trees are kept, and a walk through history inflates each of the others twice.
            let _ = git2::opts::set_cache_object_limit(git2::ObjectType::Tree, 1 << 20);
            // A ref that is renamed into place before it is synced can be empty after a power cut.
            libgit2_sys::git_libgit2_opts(libgit2_sys::GIT_OPT_ENABLE_FSYNC_GITDIR as libc::c_int, 1);
        }
    });
}
