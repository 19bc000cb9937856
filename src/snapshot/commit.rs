//! A snapshot as a commit, which keeps its objects alive and lets `git show` and `git diff` read it.

use std::{collections::BTreeMap, os::unix::ffi::OsStrExt};

use bstr::ByteSlice;
use gix_validate::path::component;

use super::{Bytes, Content, Snapshot};
use crate::{
    base::Result,
    git::{ObjectId, ObjectWriter, TreeEdit, mode},
};

impl Snapshot {
    /// Whether anything in it is held by git objects that `HEAD` does not reach.
    pub fn has_own_objects(&self) -> bool {
        let is_blob = |content: &Content| matches!(content, Content::File { bytes: Bytes::Blob(_), .. });
        self.staged.iter().any(|change| !change.only_flags) || self.files.iter().any(|saved| is_blob(&saved.content))
    }

    /// Writes a commit whose tree is what git would track. Its parents are `HEAD`, a commit with the blobs
    /// that the tree lacks, and `others`.
    pub fn commit(&self, writer: &mut ObjectWriter, others: &[ObjectId], message: &str) -> Result<ObjectId> {
        let mut edits = BTreeMap::new();
        let changes = || self.staged.iter().filter(|change| !change.only_flags);
        for change in changes() {
            edits.insert(change.path.as_bytes(), change.entries.first().map(|staged| (staged.mode, staged.id)));
        }
        for saved in self.files.iter().filter(|saved| !saved.is_ignored) {
            let edit = match &saved.content {
                Content::Absent | Content::Directory { .. } => None,
                Content::Symlink { target } => Some((mode::SYMLINK, writer.blob(target.as_os_str().as_bytes())?)),
                &Content::File { permissions, bytes: Bytes::Blob(id) } => Some((mode::of_file(permissions), id)),
                Content::File { .. } => continue,
            };
            edits.insert(saved.path.as_bytes(), edit);
        }
        let forbidden: Vec<ObjectId> = edits
            .extract_if(.., |path, edit| edit.is_some_and(|(mode, _)| is_forbidden(path, mode)))
            .filter_map(|(_, edit)| Some(edit?.1))
            .collect();
        let is_shown = |path: &[u8], id| edits.get(path).is_some_and(|edit| edit.is_some_and(|(_, shown)| shown == id));
        let hidden: Vec<(String, ObjectId)> = changes()
            .flat_map(|change| change.entries.iter().map(move |staged| (change.path.as_bytes(), staged)))
            .filter(|(path, staged)| staged.mode != mode::GITLINK && !is_shown(path, staged.id))
            .map(|(_, staged)| staged.id)
            .chain(forbidden)
            .map(|id| (id.to_string(), id))
            .collect();

        let mut parents: Vec<ObjectId> = self.head.commit.into_iter().collect();
        if !hidden.is_empty() {
            // An entry that was only promised names the empty blob, which may never have been written.
            writer.blob(b"")?;
            let blobs: Vec<TreeEdit> =
                hidden.iter().map(|(name, id)| (name.as_bytes(), Some((mode::FILE, *id)))).collect();
            let tree = writer.edit_tree(writer.repo.empty_tree(), &blobs)?;
            parents.push(writer.commit(tree, &[], "staged content")?);
        }
        parents.extend(others.iter().filter(|&&other| Some(other) != self.head.commit));
        let tree = writer.edit_tree(self.tree, &edits.into_iter().collect::<Vec<_>>())?;
        writer.commit(tree, &parents, message)
    }
}

/// Whether `git fsck` objects to it in a tree, as to `.GIT/x` or a symlink named `.gitmodules`.
fn is_forbidden(path: &[u8], mode: u32) -> bool {
    let rules = component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let mut kind = (mode == mode::SYMLINK).then_some(component::Mode::Symlink);
    path.rsplit_str("/").any(|name| component(name.as_bstr(), kind.take(), rules).is_err())
}
