//! Plain file operations whose errors name the path, and for which only "not found" means absent.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags},
    io::Errno,
};

use super::Stat;
use crate::base::{Context, Error, RelPath, Result, optional};

pub fn exists(path: impl AsRef<Path>) -> Result<bool> {
    Ok(Stat::of(path)?.is_some())
}

/// Whether `path` is a directory, or a link to one.
pub fn is_directory(path: impl AsRef<Path>) -> Result<bool> {
    Ok(optional(fs::metadata(&path)).cannot("examine", path)?.is_some_and(|metadata| metadata.is_dir()))
}

/// Whether `path` is a regular file, or a link to one.
pub fn is_file(path: impl AsRef<Path>) -> Result<bool> {
    Ok(optional(fs::metadata(&path)).cannot("examine", path)?.is_some_and(|metadata| metadata.is_file()))
}

pub fn read(path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
    optional(fs::read(&path)).cannot("read", path)
}

/// Opens a file for reading. It refuses a symlink, and does not hang on a pipe.
pub fn open_no_follow(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

pub fn read_no_follow(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = open_no_follow(path).and_then(|mut file| {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    });
    optional(read).cannot("read", path)
}

/// The names in a directory, sorted. A missing directory has none.
pub fn names(directory: &Path) -> Result<Vec<OsString>> {
    let Some(entries) = optional(fs::read_dir(directory)).cannot("list", directory)? else { return Ok(Vec::new()) };
    let mut names =
        entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>().cannot("list", directory)?;
    names.sort();
    Ok(names)
}

/// The names in a directory that are a `T`.
pub fn parsed_names<T: std::str::FromStr>(directory: &Path) -> Result<Vec<T>> {
    Ok(names(directory)?.iter().filter_map(|name| name.to_str()?.parse().ok()).collect())
}

/// A directory that no other user can look into, and that goes when it is dropped.
pub fn temporary_directory() -> Result<tempfile::TempDir> {
    let created = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir();
    created.cannot("create a directory in", std::env::temp_dir())
}

pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(&path, bytes).cannot("write", path)
}

/// Like [`write`], but it keeps the file's blocks, since freeing them is slow. A crash can leave old and new mixed.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let opened = File::options().write(true).create(true).truncate(false).custom_flags(libc::O_NOFOLLOW).open(path);
    opened
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.set_len(bytes.len() as u64)))
        .cannot("write", path)
}

pub fn create_directories(path: impl AsRef<Path>) -> Result<()> {
    fs::create_dir_all(&path).cannot("create", path)
}

pub fn remove_file(path: impl AsRef<Path>) -> Result<()> {
    optional(fs::remove_file(&path)).map(drop).cannot("remove", path)
}

pub fn set_permissions(path: &Path, permissions: u32) -> Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(permissions)).cannot("set the permissions of", path)
}

/// Renames without ever replacing what is at `to`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // Network file systems lack the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match optional(to.symlink_metadata())? {
            Some(_) => Err(io::ErrorKind::AlreadyExists.into()),
            None => fs::rename(from, to),
        },
        result => Ok(result?),
    }
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn is_executable(path: &Path) -> bool {
    is_file(path).unwrap_or(false) && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The directory that holds `path`; the root holds itself.
pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `path` made absolute, with symlinks resolved as far as it exists.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).cannot("resolve", path)?;
    for known in absolute.ancestors() {
        if let Some(real) = optional(known.canonicalize()).cannot("resolve", known)? {
            return Ok(normalize(&real.join(absolute.strip_prefix(known).unwrap_or(&absolute))));
        }
    }
    Ok(absolute)
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
        normal
    })
}

/// The way from the directory `from` to `to`, both absolute.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}

pub fn current_user() -> u32 {
    static USER: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| rustix::process::geteuid().as_raw());
    *USER
}

/// Bytes as a file name.
pub fn name(bytes: &[u8]) -> &std::ffi::OsStr {
    std::os::unix::ffi::OsStrExt::from_bytes(bytes)
}

pub fn is_readable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}

/// Whether everything between `root` and `path` is a real directory or absent, so that a write cannot be led astray.
pub fn is_reachable(root: &Path, path: &RelPath) -> bool {
    first_non_directory(root, path).is_none()
}

pub fn first_non_directory(root: &Path, path: &RelPath) -> Option<PathBuf> {
    let mut above = path.ancestors().map(|above| root.join(name(above)));
    above.find(|above| Stat::of(above).is_ok_and(|stat| stat.is_some_and(|it| !it.is_directory())))
}

/// Gives two files each other's names. There is never a moment without a file at `visible`.
pub fn exchange(visible: &Path, hidden: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, visible, CWD, hidden, RenameFlags::EXCHANGE) {
        // Network file systems lack the flag. A crash in between leaves the file for `hidden` at `spare`.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP | Errno::NOENT) if visible.symlink_metadata().is_ok() => {
            let spare = hidden.with_added_extension("spare");
            if hidden.symlink_metadata().is_err() {
                fs::rename(&spare, hidden)?;
            }
            optional(fs::remove_file(&spare))?;
            fs::hard_link(visible, &spare)
                .and_then(|()| fs::rename(hidden, visible))
                .and_then(|()| fs::rename(&spare, hidden))
        }
        result => Ok(result?),
    }
}

/// The end of a log, as text.
pub fn last_lines(path: &Path, count: usize) -> Result<Vec<String>> {
    use io::Seek;
    const MOST_BYTES: u64 = 4096;
    let (mut file, mut end) = (open_no_follow(path).cannot("read", path)?, Vec::new());
    let start = Stat::required(path)?.size.saturating_sub(MOST_BYTES);
    file.seek(io::SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut end)).cannot("read", path)?;
    let mut lines: Vec<String> = String::from_utf8_lossy(&end).lines().map(str::to_owned).collect();
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}

/// Reads a regular file, and refuses one of more than `most` bytes without reading it.
pub fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (open_no_follow(path).cannot("read", path)?, Vec::new());
    if Stat::of_open(&file).cannot("read", path)?.size > most {
        return Err(Error::refused("too-large", format!("'{}' is larger than {} MB", path.display(), most >> 20)));
    }
    file.read_to_end(&mut bytes).cannot("read", path).map(|_| bytes)
}
