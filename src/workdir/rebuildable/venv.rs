//! The parts of a Python virtual environment that `venv` or an installer made.

use std::{cell::RefCell, collections::HashMap, path::Path, time::Duration};

use bstr::ByteSlice;

use super::patched::LONGEST_PAUSE_SECONDS;
use crate::{
    base::{Context, RelPath, Result},
    os::{Stat, Time, dir::Dir, fs},
    workdir::Found,
};

pub const PACKAGES: &str = "site-packages";

pub struct Environments<'a> {
    pub root: &'a Path,
    /// For each one met so far.
    pub installed: RefCell<HashMap<RelPath, Installed>>,
}

/// What packages list as theirs, as `bin/<name>` and `site-packages/<name>`, and when it was installed, if that is known.
type Installed = HashMap<Vec<u8>, Option<Time>>;

impl Environments<'_> {
    /// A virtual environment can be made on top of sources, so only its own parts count.
    pub fn has_made(&self, found: &Found) -> Result<bool> {
        let (name, parent) = (found.path.name(), found.path.parent());
        let is_venv = |directory: &RelPath| fs::is_file(self.root.join(directory).join("pyvenv.cfg")).unwrap_or(false);
        let is_versioned = |prefix: &str| {
            name.strip_prefix(prefix.as_bytes())
                .is_some_and(|rest| rest.iter().all(|byte| b"0123456789.t".contains(byte)))
        };
        let own_files = ["pyvenv.cfg", "lib64", "include", "CACHEDIR.TAG", ".gitignore", ".lock"];
        if own_files.iter().any(|file| file.as_bytes() == name) && is_venv(&parent) {
            let path = self.root.join(&found.path);
            return Ok(match name {
                _ if found.stat.is_directory() => fs::names(&path)?.is_empty(),
                b".gitignore" => {
                    fs::read(path)?.unwrap_or_default().lines().all(|it| it == b"*" || it.starts_with(b"#"))
                }
                _ => true,
            });
        }
        let venv = parent.parent();
        Ok(match parent.name() {
            b"lib" | b"lib64" if (is_versioned("python") || is_versioned("pypy")) && is_venv(&venv) => {
                name.contains(&b'.')
                    && found.stat.is_directory()
                    && fs::names(&self.root.join(&found.path))? == [PACKAGES]
                    && self.has_only_installed(&venv, &found.path.join(PACKAGES))?
            }
            b"site-packages" if is_venv(&venv.parent().parent()) => {
                self.is_installed(&venv.parent().parent(), PACKAGES, name, &found.stat)?
            }
            // Packages install their headers in include/site/python<version>.
            b"include" if name == b"site" && is_venv(&venv) => {
                found.stat.is_directory()
                    && fs::names(&self.root.join(&found.path))?
                        .iter()
                        .all(|it| it.as_encoded_bytes().starts_with(b"python3."))
            }
            b"include" if is_versioned("python") && is_venv(&venv) => {
                found.stat.is_directory() && fs::names(&self.root.join(&found.path))?.is_empty()
            }
            b"bin" if is_venv(&venv) => {
                let activators = ["", ".bat", ".csh", ".fish", ".nu", ".ps1", "_this.py"];
                let rest = name.to_ascii_lowercase().strip_prefix(b"activate").map(<[u8]>::to_vec);
                is_versioned("python")
                    || (rest.is_some_and(|rest| activators.iter().any(|suffix| suffix.as_bytes() == rest))
                        && !is_edited(&self.root.join(&found.path), &found.stat)?)
                    || [&b"deactivate.bat"[..], b"pydoc.bat", "𝜋thon".as_bytes()].contains(&name)
                    || self.is_installed(&venv, "bin", name, &found.stat)?
            }
            _ => false,
        })
    }

    fn has_only_installed(&self, venv: &RelPath, packages: &RelPath) -> Result<bool> {
        let path = self.root.join(packages);
        let children = Dir::open(&path).and_then(|open| open.entries()).cannot("list", &path)?;
        let mut children = children.iter().filter(|(name, _)| name != b"__pycache__");
        children.try_fold(true, |all, (name, stat)| Ok(all && self.is_installed(venv, PACKAGES, name, stat)?))
    }

    fn is_installed(&self, venv: &RelPath, directory: &str, name: &[u8], stat: &Stat) -> Result<bool> {
        let mut known = self.installed.borrow_mut();
        if !known.contains_key(venv) {
            known.insert(venv.clone(), installed(&self.root.join(venv))?);
        }
        let is_patched =
            |installed: Time| !stat.is_directory() && stat.modified > installed.plus_seconds(LONGEST_PAUSE_SECONDS);
        Ok(known[venv]
            .get(&[directory.as_bytes(), b"/", name].concat())
            .is_some_and(|time| !time.is_some_and(is_patched)))
    }
}

fn installed(venv: &Path) -> Result<Installed> {
    let in_packages = |name: &[u8]| [PACKAGES.as_bytes(), b"/", name].concat();
    let mut listed =
        Installed::from(["_virtualenv.pth", "_virtualenv.py"].map(|it| (in_packages(it.as_bytes()), None)));
    for version in fs::names(&venv.join("lib"))? {
        let packages = venv.join("lib").join(version).join(PACKAGES);
        for package in fs::names(&packages)?.iter().filter(|name| name.as_encoded_bytes().ends_with(b".dist-info")) {
            let file = packages.join(package).join("RECORD");
            let (record, time) = (fs::read(&file)?.unwrap_or_default(), Stat::of(&file)?.map(|stat| stat.modified));
            let paths = record.lines().filter_map(|line| line.trim_start_with(|it| it == '"').split_str(",").next());
            listed.extend(paths.map(|path| match path.strip_prefix(b"../../../") {
                Some(elsewhere) => (elsewhere.to_vec(), time),
                None => (in_packages(path.split_str("/").next().unwrap_or(path)), time),
            }));
        }
    }
    Ok(listed)
}

/// People add their variables to an activator.
fn is_edited(path: &Path, stat: &Stat) -> Result<bool> {
    Ok(stat.modified > Stat::birth(path)?.plus(Duration::from_millis(50)))
}
