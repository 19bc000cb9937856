//! The closer look at a tracked file: does it differ from its entry, and in what way?

use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{
    checkout,
    conversion::{Conversion, Conversions},
    survey,
};
use crate::{
    base::{Error, Result},
    git::{
        ObjectId, Repo,
        blobs::{Packs, Reader},
        index::{Entry, EntryExt, Index},
    },
    os::{FileKind, Stat, copy, fs},
};

/// How many files, and roughly how many bytes, git is asked about at once.
const BATCH_FILES: usize = 1000;
const BATCH_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    /// Changed or deleted, whether or not a flag in the index hides that from git.
    Edit,
    /// Clean to git, but a checkout would not give these bytes back.
    Bytes,
    /// The same bytes, with permissions that git does not record.
    Permissions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Same,
    Differs(Difference),
    /// Only git can say whether it cleans to its blob.
    AskIfClean,
    /// It is clean, but only git can say what a checkout gives.
    AskCheckout,
}

/// A tracked path to look at.
pub struct Suspect {
    pub position: usize,
    pub stat: Option<Stat>,
    /// How far its bytes must be proven to be those of a checkout.
    pub proof: Proof,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    None,
    /// By its size: no rule converts it now, but one may have when it was staged.
    Size,
    /// If git converts it.
    IfConverted,
    /// In any case: it may have been converted under other rules.
    Always,
}

pub struct Comparison<'a> {
    pub repo: &'a Repo,
    pub root: &'a Path,
    pub index: &'a Index,
    pub conversions: &'a Conversions,
}

impl Comparison<'_> {
    /// The difference of each suspect, if it has one.
    pub fn run(&self, suspects: &[Suspect]) -> Result<Vec<Option<Difference>>> {
        let config = self.repo.config()?;
        let judge = Judge {
            hash: self.repo.hash_kind(),
            root: self.root,
            index: self.index,
            file_mode: config.flag("core.filemode", true)?,
            symlinks: config.flag("core.symlinks", true)?,
            sparse: config.flag("core.sparsecheckout", false)?,
        };
        let conversions = self.conversions;
        let packs = Packs::new(&self.repo.location, judge.hash);
        let mut verdicts = suspects
            .par_iter()
            .map_init(
                || (conversions.lookup(), packs.reader()),
                |(lookup, blobs), suspect| judge.verdict(suspect, lookup, blobs),
            )
            .collect::<Result<Vec<_>>>()?;
        for batch in batches(suspects, &verdicts, Verdict::AskIfClean) {
            self.ask_if_clean(suspects, &batch, &mut verdicts)?;
        }
        for batch in batches(suspects, &verdicts, Verdict::AskCheckout) {
            self.ask_checkout(suspects, &batch, &mut verdicts)?;
        }
        let difference = |(suspect, verdict): (&Suspect, Verdict)| match (verdict, &suspect.stat) {
            (Verdict::Differs(difference), _) => Some(difference),
            // A checkout would leave it out.
            (_, Some(_)) if self.entry(suspect).skips_worktree() => Some(Difference::Bytes),
            (_, Some(stat)) if !survey::has_default_permissions(self.entry(suspect), stat) => {
                Some(Difference::Permissions)
            }
            _ => None,
        };
        Ok(suspects.iter().zip(verdicts).map(difference).collect())
    }

    fn entry(&self, suspect: &Suspect) -> &Entry {
        &self.index.entries()[suspect.position]
    }

    fn ask_if_clean(&self, suspects: &[Suspect], batch: &[usize], verdicts: &mut [Verdict]) -> Result<()> {
        let paths = batch.iter().map(|&at| fs::name(self.index.path_at(suspects[at].position)));
        let hash_object = ["-c", "core.safecrlf=false", "hash-object", "--"];
        let ids = self.repo.location.git().args(hash_object).args(paths).run()?;
        if ids.lines().count() != batch.len() {
            return Err(Error::fatal("git", "git hash-object did not answer for every file"));
        }
        for (&at, id) in batch.iter().zip(ids.lines()) {
            let is_clean = ObjectId::from_hex(id) == Some(self.entry(&suspects[at]).object());
            verdicts[at] = match (is_clean, suspects[at].proof) {
                (false, _) => Verdict::Differs(Difference::Edit),
                (true, Proof::None) => Verdict::Same,
                (true, _) => Verdict::AskCheckout,
            };
        }
        Ok(())
    }

    fn ask_checkout(&self, suspects: &[Suspect], batch: &[usize], verdicts: &mut [Verdict]) -> Result<()> {
        let scratch = fs::temporary_directory()?;
        let path = |at: usize| self.index.path_at(suspects[at].position);
        // A file that git cannot give back is one to save, so a failing filter is no error here.
        let _ = checkout::export(&self.repo.location, batch.iter().map(|&at| path(at)), scratch.path());
        for &at in batch {
            let digest = |root: &Path| copy::digest(&root.join(fs::name(path(at))));
            let is_same = digest(scratch.path()).ok() == Some(digest(self.root)?);
            verdicts[at] = if is_same { Verdict::Same } else { Verdict::Differs(Difference::Bytes) };
        }
        Ok(())
    }
}

/// The indices of the suspects with the verdict `wanted`, in groups of bounded size.
fn batches(suspects: &[Suspect], verdicts: &[Verdict], wanted: Verdict) -> Vec<Vec<usize>> {
    let (mut batches, mut bytes) = (Vec::<Vec<usize>>::new(), 0);
    for at in (0..suspects.len()).filter(|&at| verdicts[at] == wanted) {
        match batches.last_mut().filter(|batch| batch.len() < BATCH_FILES && bytes < BATCH_BYTES) {
            Some(batch) => batch.push(at),
            None => {
                batches.push(vec![at]);
                bytes = 0;
            }
        }
        bytes += suspects[at].stat.map_or(0, |stat| stat.size);
    }
    batches
}

/// The part of the comparison that needs no child process, and so runs in parallel.
struct Judge<'a> {
    hash: gix_hash::Kind,
    root: &'a Path,
    index: &'a Index,
    file_mode: bool,
    symlinks: bool,
    sparse: bool,
}

impl Judge<'_> {
    fn verdict(
        &self,
        suspect: &Suspect,
        lookup: &mut impl FnMut(&[u8]) -> Conversion,
        blobs: &mut Reader,
    ) -> Result<Verdict> {
        const EDIT: Verdict = Verdict::Differs(Difference::Edit);
        let entry = &self.index.entries()[suspect.position];
        let Some(stat) = &suspect.stat else {
            return Ok(if self.sparse && entry.skips_worktree() { Verdict::Same } else { EDIT });
        };
        if entry.is_conflicted() || entry.is_intent_to_add() || !self.has_type_of(entry, stat) {
            return Ok(EDIT);
        }
        let path = self.index.path(entry);
        let conversion = if entry.is_symlink() { Conversion::None } else { lookup(path) };
        let is_clean = survey::is_unchanged(self.index, entry, stat);
        if is_clean && suspect.proof == Proof::Size && !entry.is_symlink() {
            let is_same = blobs.size(entry.object())?.is_none_or(|size| size == stat.size);
            return Ok(if is_same { Verdict::Same } else { Verdict::Differs(Difference::Bytes) });
        }
        let needs_proof =
            suspect.proof == Proof::Always || (suspect.proof != Proof::None && conversion != Conversion::None);
        if is_clean && !needs_proof {
            return Ok(Verdict::Same);
        }
        if is_clean && suspect.proof == Proof::IfConverted && conversion == Conversion::ToLf {
            // Dropping carriage returns always changes the size.
            let is_same = blobs.size(entry.object())? == Some(stat.size);
            return Ok(if is_same { Verdict::Same } else { Verdict::Differs(Difference::Bytes) });
        }
        if conversion == Conversion::None && entry.has_other_size(stat) {
            return Ok(EDIT);
        }
        let file = self.root.join(fs::name(path));
        let is_blob = ObjectId::of_file(self.hash, &file, stat)? == entry.object();
        Ok(match conversion {
            _ if is_blob && (conversion.is_verbatim() || !needs_proof) => Verdict::Same,
            Conversion::None | Conversion::ToLf if is_clean => Verdict::Differs(Difference::Bytes),
            _ if is_blob || is_clean => Verdict::AskCheckout,
            Conversion::None => EDIT,
            Conversion::ToLf
                if stat.size < checkout::LARGE_FILE && !fs::read(&file)?.unwrap_or_default().contains(&b'\r') =>
            {
                EDIT
            }
            _ => Verdict::AskIfClean,
        })
    }

    fn has_type_of(&self, entry: &Entry, stat: &Stat) -> bool {
        match stat.kind {
            FileKind::Symlink => entry.is_symlink(),
            FileKind::File if entry.is_symlink() => !self.symlinks,
            FileKind::File => !entry.is_gitlink() && (!self.file_mode || stat.is_executable() == entry.is_executable()),
            FileKind::Directory | FileKind::Special => false,
        }
    }
}
