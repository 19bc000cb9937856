//! Reading objects, and writing them so that they survive a power cut.

use std::{collections::BTreeMap, io::Read, os::unix::ffi::OsStrExt, path::Path};

use bstr::ByteSlice;
use gix_pack::data::entry::Header;

use super::{ObjectId, Repo, pack::PackWriter, refs::found};
use crate::{
    base::{Context, RelPath, Result},
    os::{FileKind, Stat, Time, dir::default_permissions, durable::Unsynced, fs},
};

/// The modes of tree and index entries.
pub mod mode {
    pub const TREE: u32 = 0o040000;
    pub const FILE: u32 = 0o100644;
    pub const EXECUTABLE: u32 = 0o100755;
    pub const SYMLINK: u32 = 0o120000;
    pub const GITLINK: u32 = 0o160000;

    pub fn of_file(permissions: u32) -> u32 {
        if permissions & 0o100 == 0 { FILE } else { EXECUTABLE }
    }
}

/// A path, and the mode and object to put there or `None` to remove it.
pub type TreeEdit<'a> = (&'a [u8], Option<(u32, ObjectId)>);

impl Repo {
    pub fn empty_tree(&self) -> ObjectId {
        self.hash_kind().empty_tree().into()
    }

    /// The tree of `commit`; an unborn branch has the empty one.
    pub fn tree_of(&self, commit: Option<ObjectId>) -> Result<ObjectId> {
        commit.map_or(Ok(self.empty_tree()), |commit| Ok(self.raw.find_commit(commit.raw())?.tree_id().into()))
    }

    pub fn is_commit(&self, id: ObjectId) -> Result<bool> {
        Ok(found(self.raw.find_commit(id.raw()))?.is_some())
    }

    /// The commit that `id` is or tags, if it still exists.
    pub fn peel_to_commit(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        let mut next = found(self.raw.find_object(id.raw(), None))?;
        while let Some(target) = next.as_ref().and_then(|object| object.as_tag()).map(git2::Tag::target_id) {
            next = found(self.raw.find_object(target, None))?;
        }
        Ok(next.filter(|object| object.as_commit().is_some()).map(|commit| commit.id().into()))
    }

    pub fn blob_size(&self, id: ObjectId) -> Result<u64> {
        Ok(self.raw.odb()?.read_header(id.raw())?.0 as u64)
    }

    pub fn with_blob<T>(&self, id: ObjectId, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        Ok(read(self.raw.odb()?.read(id.raw())?.data()))
    }

    /// A small blob, which git fetches if this is a partial clone that lacks it.
    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.with_blob(id, <[u8]>::to_vec)
            .or_else(|_| self.location.git().args(["cat-file", "blob", &id.to_string()]).run())
    }
}

impl ObjectId {
    /// The id of a blob with exactly the bytes of this file or symlink. Large files are streamed.
    pub fn of_file(hash: gix_hash::Kind, path: &Path, stat: &Stat) -> Result<Self> {
        let mut hasher = gix_hash::hasher(hash);
        hasher.update(format!("blob {}\0", stat.size).as_bytes());
        if stat.kind == FileKind::Symlink {
            hasher.update(path.read_link().cannot("read", path)?.as_os_str().as_bytes());
        } else {
            let mut file = fs::open_no_follow(path).cannot("read", path)?;
            let mut buffer = vec![0; (stat.size as usize + 1).min(1 << 17)];
            while let length @ 1.. = file.read(&mut buffer).cannot("read", path)? {
                hasher.update(&buffer[..length]);
            }
        }
        hasher.try_finalize().map(Self).cannot("hash", path)
    }
}

/// Writes new objects. Nobody sees them before [`Self::finish`].
pub struct ObjectWriter<'a> {
    pub repo: &'a Repo,
    pub pack: PackWriter,
}

impl<'a> ObjectWriter<'a> {
    /// Into the object directory `objects`.
    pub fn new(repo: &'a Repo, objects: &Path) -> Result<Self> {
        let permissions = (default_permissions(false) | repo.config()?.shared_permissions().unwrap_or(0)) & 0o444;
        Ok(Self { repo, pack: PackWriter::new(&objects.join("pack"), repo.hash_kind(), permissions) })
    }

    /// Makes the objects visible and durable.
    pub fn finish(self) -> Result<()> {
        let mut unsynced = Unsynced::default();
        self.finish_with(&mut unsynced)?;
        unsynced.sync()
    }

    /// The same, but only when `unsynced` is synced, which saves a wait for the disk.
    pub fn finish_with(self, unsynced: &mut Unsynced) -> Result<()> {
        self.pack.finish(unsynced)
    }

    pub fn blob(&mut self, bytes: &[u8]) -> Result<ObjectId> {
        self.pack.add(Header::Blob, bytes)
    }

    /// Copies `commit`, with what it has that none of the commits `known` has at the same path.
    pub fn copy_commit(&mut self, commit: ObjectId, known: &[ObjectId]) -> Result<()> {
        let repo = self.repo;
        let (tree, before) = (repo.tree_of(Some(commit))?, repo.tree_of(repo.parents(commit)?.first().copied())?);
        let known = known.iter().map(|&it| repo.tree_of(Some(it))).collect::<Result<Vec<_>>>()?;
        let (objects, is_partial) = (repo.raw.odb()?, repo.config()?.is_partial_clone());
        let mut copy = |kind, id: ObjectId| match objects.read(id.raw()) {
            // A rebase takes its files from the task's earlier commits, which the remote may only have promised.
            Err(error) if is_partial && kind != Header::Commit && error.code() == git2::ErrorCode::NotFound => {
                Ok(false)
            }
            object => self.pack.add(kind, object?.data()).map(|_| true),
        };
        copy(Header::Commit, commit)?;
        if !copy(Header::Tree, tree)? {
            return Ok(());
        }
        repo.diff_trees(Some(before), Some(tree), &RelPath::default(), &mut |path, _, new| match new {
            _ if known.iter().any(|&other| repo.tree_entry(other, path).is_ok_and(|it| it == new)) => Ok(false),
            None | Some((mode::GITLINK, _)) => Ok(false),
            Some((mode, id)) => copy(if mode == mode::TREE { Header::Tree } else { Header::Blob }, id),
        })
    }

    /// A commit of ours. It has a fixed identity, so it works before the user has set theirs.
    pub fn commit(&mut self, tree: ObjectId, parents: &[ObjectId], message: &str) -> Result<ObjectId> {
        let when = Time::now().seconds();
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let identity = format!("git-wt <git-wt@localhost> {when} +0000");
        let text = format!("tree {tree}\n{parents}author {identity}\ncommitter {identity}\n\n{message}\n");
        self.pack.add(Header::Commit, text.as_bytes())
    }

    /// `base` with `edits` applied. Only the trees on the way to an edit are read or written.
    pub fn edit_tree(&mut self, base: ObjectId, edits: &[TreeEdit]) -> Result<ObjectId> {
        match self.edit_subtree(Some(base), edits)? {
            Some(tree) => Ok(tree),
            None => self.pack.add(Header::Tree, b""),
        }
    }

    fn edit_subtree(&mut self, base: Option<ObjectId>, edits: &[TreeEdit]) -> Result<Option<ObjectId>> {
        // git sorts a tree as if its name ended in a slash, so that is its key.
        let mut entries = BTreeMap::<Vec<u8>, (u32, ObjectId)>::new();
        if let Some(base) = base.filter(|base| !base.0.is_empty_tree()) {
            for entry in &self.repo.raw.find_tree(base.raw())? {
                let slash: &[u8] = if entry.filemode() as u32 == mode::TREE { b"/" } else { b"" };
                entries.insert([entry.name_bytes(), slash].concat(), (entry.filemode() as u32, entry.id().into()));
            }
        }
        let mut below = BTreeMap::<&[u8], Vec<TreeEdit>>::new();
        for &(path, new) in edits {
            match (path.find_byte(b'/'), new) {
                (Some(slash), _) => below.entry(&path[..=slash]).or_default().push((&path[slash + 1..], new)),
                (None, Some(new)) => drop(entries.insert(path.to_vec(), new)),
                (None, None) => drop(entries.remove(path)),
            }
        }
        for (key, edits) in below {
            let old = entries.remove(key).map(|(_, id)| id);
            if let Some(tree) = self.edit_subtree(old, &edits)? {
                entries.remove(&key[..key.len() - 1]);
                entries.insert(key.to_vec(), (mode::TREE, tree));
            }
        }
        let mut bytes = Vec::new();
        for (key, (mode, id)) in &entries {
            // A file that took the place of a directory wins over what was below it.
            let name = key.strip_suffix(b"/").unwrap_or(key);
            if name.len() == key.len() || !entries.contains_key(name) {
                bytes.extend([format!("{mode:o} ").as_bytes(), name, b"\0", id.0.as_slice()].concat());
            }
        }
        (!bytes.is_empty()).then(|| self.pack.add(Header::Tree, &bytes)).transpose()
    }
}
