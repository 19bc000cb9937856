//! Where a worktree's environment points: its symlinks, linked Node packages and editable Python installs.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::os::{FileKind, dir::Dir, fs};

/// Environments lie near the root, as in `packages/web/node_modules`.
const MOST_DEPTH: usize = 2;

/// Each file in the worktree `root` that names a path outside it, with that path.
pub fn from(root: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    search(root, MOST_DEPTH, &mut found);
    found.retain(|(_, target)| !target.starts_with(root));
    found
}

fn search(directory: &Path, depth: usize, found: &mut Vec<(PathBuf, PathBuf)>) {
    let children = Dir::open(directory).and_then(|open| open.kinds()).unwrap_or_default();
    if children.iter().any(|(name, _)| name == b"pyvenv.cfg") {
        return search_venv(directory, found);
    }
    let holds_packages = directory.ends_with("node_modules");
    for (name, kind) in children {
        let path = directory.join(fs::name(&name));
        match kind {
            FileKind::Symlink => found.extend(path.canonicalize().ok().map(|target| (path, target))),
            FileKind::Directory if holds_packages && name.starts_with(b"@") => search(&path, 0, found),
            FileKind::Directory if name == b"node_modules" => search(&path, 0, found),
            FileKind::Directory if depth > 0 && name != b".git" => search(&path, depth - 1, found),
            _ => {}
        }
    }
}

fn search_venv(venv: &Path, found: &mut Vec<(PathBuf, PathBuf)>) {
    let listing = |directory: PathBuf| {
        fs::names(&directory).unwrap_or_default().into_iter().map(move |name| directory.join(name))
    };
    let installed = listing(venv.join("lib")).flat_map(|version| listing(version.join("site-packages")));
    let names_paths = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "pth" || it == "egg-link")
            || file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"__editable__"))
    };
    for file in installed.filter(names_paths).chain([venv.join("pyvenv.cfg")]) {
        let text = fs::read(&file).ok().flatten().unwrap_or_default();
        let words =
            text.split(|byte| b"\n\r'\"=".contains(byte)).map(<[u8]>::trim).filter(|word| word.starts_with(b"/"));
        found.extend(words.filter_map(|word| Some((file.clone(), Path::new(fs::name(word)).canonicalize().ok()?))));
    }
}
