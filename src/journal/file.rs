//! One operation's journal: append-only, hash-chained, and locked for as long as the operation is alive.
//!
//! It lives in `operations/<id>/`, beside the operation's scratch files, and goes when the operation is settled.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::Duration,
};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Claim, Plan};
use crate::{
    base::{AbsPath, Context, Digest, Error, Result, ShortId, optional},
    os::{
        Lock, Time,
        child::{Sponsor, Sponsorship},
        fault, fs, is_locked,
        process::{Boot, Liveness, Process, Status},
    },
    store::{
        Area, Store, document,
        log::{Receipt, Request},
    },
};

pub const FILE_NAME: &str = "journal";
const LATEST_CHILD: &str = "latest-child";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Begin {
    pub request: Request,
    pub claims: Vec<Claim>,
    pub boot: Boot,
    /// The last event in the log at the time, which bounds the search for this operation's own.
    pub after_seq: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Line {
    Begin(Begin),
    /// A path outside the store that is this operation's alone, and goes with it.
    Scratch(AbsPath),
    Child(Process),
    Plan(Box<Plan>),
    /// The first `steps` steps may have happened, and no other has.
    Reached {
        steps: usize,
    },
    /// The lock files of this ref are about to be taken.
    Locking {
        name: String,
        time: Time,
    },
    /// A child git is about to run, and may take these lock files, or any in these directories.
    Delegating {
        locks: Vec<AbsPath>,
        time: Time,
    },
    Committed,
    /// The plan is complete and durable. Another may follow.
    Applied,
    RolledBack,
}

/// What a journal says.
#[derive(Debug, Clone)]
pub struct History {
    pub begin: Begin,
    pub scratch: Vec<AbsPath>,
    pub children: Vec<Process>,
    /// The plan that is neither applied nor rolled back.
    pub plan: Option<Plan>,
    pub reached: usize,
    pub committed: bool,
    /// The ref that it was last about to lock, with the times of its first and its last attempt.
    pub locking: Option<(String, Time, Time)>,
    pub delegating: Option<(Vec<AbsPath>, Time)>,
    /// That of the last applied plan.
    pub receipt: Option<Receipt>,
    chain: Digest,
    length: u64,
}

impl History {
    fn new(begin: Begin, chain: Digest, length: u64) -> Self {
        let (scratch, children) = Default::default();
        Self {
            begin,
            scratch,
            children,
            plan: None,
            reached: 0,
            committed: false,
            locking: None,
            delegating: None,
            receipt: None,
            chain,
            length,
        }
    }

    /// `None` if not even the first line is whole. A torn last line was never acted on, and is left out.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = fs::read_no_follow(path)?.unwrap_or_default();
        let mut history: Option<Self> = None;
        for text in before_lost_sectors(&bytes).lines_with_terminator().take_while(|line| line.ends_with(b"\n")) {
            let (line, chain) = document::decode_after(path, text, history.as_ref().map(|it| it.chain))?;
            match (&mut history, line) {
                (None, Line::Begin(begin)) => history = Some(Self::new(begin, chain, text.len() as u64)),
                (Some(history), line) => history.add(line, chain, text.len()),
                (None, _) => return Err(Error::damaged(path, "it has no beginning")),
            }
        }
        Ok(history)
    }

    fn add(&mut self, line: Line, chain: Digest, length: usize) {
        (self.chain, self.length) = (chain, self.length + length as u64);
        let may_have_left_lock =
            matches!(line, Line::Child(_)) || matches!(line, Line::Reached { steps } if steps < self.reached);
        let earlier = if may_have_left_lock { None } else { self.locking.take() };
        self.delegating.take_if(|_| !matches!(line, Line::Child(_)));
        match line {
            Line::Begin(_) => {}
            Line::Delegating { locks, time } => self.delegating = Some((locks, time)),
            Line::Scratch(path) => self.scratch.push(path),
            Line::Child(process) => self.children.push(process),
            Line::Plan(plan) => (self.plan, self.reached, self.committed) = (Some(*plan), 0, false),
            Line::Reached { steps } => self.reached = steps,
            // If rolling back needs the same lock, the first attempt may be what left it.
            Line::Locking { name, time } => {
                let first = earlier.filter(|(locked, ..)| *locked == name).map_or(time, |(_, first, _)| first);
                self.locking = Some((name, first, time));
            }
            Line::Committed => self.committed = true,
            Line::Applied => self.receipt = self.plan.take().map(|plan| plan.receipt),
            Line::RolledBack => {
                self.receipt = self.plan.take().and_then(|it| Some(it.if_rolled_back?.1)).or(self.receipt.take())
            }
        }
    }
}

/// After a power cut, what was not synced can read as zeros up to the end of a sector. Any other zero is damage.
fn before_lost_sectors(bytes: &[u8]) -> &[u8] {
    const SECTOR: usize = 512;
    let Some(zero) = bytes.find_byte(0) else { return bytes };
    let rest_of_sector = &bytes[zero..(zero + 1).next_multiple_of(SECTOR).min(bytes.len())];
    if rest_of_sector.iter().all(|&byte| byte == 0) { &bytes[..zero] } else { bytes }
}

/// An operation's directory, as others find it.
pub struct Unsettled {
    pub id: ShortId,
    pub directory: PathBuf,
    pub history: Result<Option<History>>,
}

impl Unsettled {
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let one = |id: ShortId| {
            let directory = store.directory(Area::Operations, &id)?;
            Ok(Self { history: History::read(&directory.join(FILE_NAME)), id, directory })
        };
        fs::parsed_names(&store.area(Area::Operations))?.into_iter().map(one).collect()
    }

    pub fn has_claimed(&self, claim: &Claim) -> bool {
        self.history.iter().flatten().any(|history| history.begin.claims.contains(claim))
    }

    pub fn is_alive(&self) -> Result<bool> {
        let path = self.directory.join(FILE_NAME);
        let Some(file) = optional(fs::open_no_follow(&path)).cannot("open", &path)? else { return Ok(false) };
        if is_locked(&file).cannot("lock", &path)? {
            return Ok(true);
        }
        // It may have started children since we read its history.
        let History { begin, children, .. } = match History::read(&path) {
            Ok(Some(history)) => history,
            Err(error) if error.is_io() => return Err(error),
            // Recovery does nothing on the word of an empty or a damaged journal.
            _ => return Ok(false),
        };
        let latest = fs::read(self.directory.join(LATEST_CHILD))?.filter(|_| begin.boot == *Boot::current());
        let latest = latest.and_then(|line| Status::parse(&line)).map(|status| Process::of(&status));
        Ok(children.iter().chain(&latest).any(|child| child.liveness() == Liveness::Alive))
    }
}

/// A journal that this process holds. Its clones write to the same one.
#[derive(Clone)]
pub struct Journal {
    pub id: ShortId,
    pub directory: PathBuf,
    open: Arc<Mutex<(Lock, History)>>,
}

impl Journal {
    /// Under the store's lock, so that nobody finds it without its claims. It is not synced yet.
    pub fn create(store: &Store, _held: &Lock, id: ShortId, begin: Begin) -> Result<Self> {
        let directory = store.directory(Area::Operations, &id)?;
        store.create_directory(&directory)?;
        let path = directory.join(FILE_NAME);
        let lock = Lock::wait(store.open_for_append(&path)?).cannot("lock", &path)?;
        let (text, chain) = document::encode_after(&Line::Begin(begin.clone()), None)?;
        lock.file().write_all(text.as_bytes()).cannot("write", &path)?;
        Ok(Self { id, directory, open: Arc::new(Mutex::new((lock, History::new(begin, chain, text.len() as u64)))) })
    }

    /// Takes over the journal of a dead operation. `None` if someone else has it or has settled it.
    pub fn take_over(unsettled: &Unsettled) -> Result<Option<Self>> {
        let path = unsettled.directory.join(FILE_NAME);
        let Some(file) = optional(File::options().append(true).open(&path)).cannot("open", &path)? else {
            return Ok(None);
        };
        let Some(lock) = Lock::take(file).cannot("lock", &path)? else { return Ok(None) };
        let (id, directory) = (unsettled.id.clone(), unsettled.directory.clone());
        Ok(History::read(&path)?.map(|history| Self { id, directory, open: Arc::new(Mutex::new((lock, history))) }))
    }

    /// Until the result is dropped, each child that starts is noted here, and keeps the operation alive.
    pub fn sponsor(&self) -> Sponsorship {
        let witness = self.clone();
        let on_spawn = move |pid| {
            // The line only delays recovery, so failing to write it is no reason to stop.
            let _ = Status::of(pid).map(|status| witness.note(Line::Child(Process::of(&status))));
        };
        Sponsorship::begin(Sponsor {
            operation: self.id.to_string(),
            register: self.directory.join(LATEST_CHILD),
            on_spawn: Box::new(on_spawn),
        })
    }

    /// Keeps the journal's time current while `work` runs, so that it shows about when the operation died.
    pub fn showing_life<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            // If this fails, or the time cannot be set, recovery only removes fewer locks.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                while ended.recv_timeout(Duration::from_secs(1)) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let _ = self
                        .open
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                        .file()
                        .set_modified(Time::now().into());
                }
            });
            let _working = working;
            work()
        })
    }

    pub fn history<T>(&self, read: impl FnOnce(&History) -> T) -> T {
        read(&self.open.lock().unwrap_or_else(PoisonError::into_inner).1)
    }

    /// Appends a line that a power cut may drop.
    pub fn note(&self, line: Line) -> Result<()> {
        let (lock, history) = &mut *self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let (text, chain) = document::encode_after(&line, Some(history.chain))?;
        let mut file = lock.file();
        let append = file.metadata().and_then(|metadata| {
            if metadata.len() != history.length {
                file.set_len(history.length)?;
            }
            file.write_all(text.as_bytes())
        });
        append.cannot("write", self.directory.join(FILE_NAME))?;
        history.add(line, chain, text.len());
        Ok(())
    }

    /// Appends a line durably.
    pub fn record(&self, line: Line) -> Result<()> {
        fault::point("recording");
        self.note(line)?;
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.0.file().sync_data().cannot("sync", self.directory.join(FILE_NAME))
    }
}
