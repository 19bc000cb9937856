//! A submodule's directory and its repository name each other, so both must follow a worktree that comes back elsewhere.

use std::{os::unix::ffi::OsStrExt, path::Path};

use crate::{
    archive::Entry,
    base::{RelPath, Result},
    git::admin,
    journal::Step,
    os::fs,
    workdir::nested,
};

/// The steps that relink the submodules of `entry`, whose directory is `home`, once it is at `root` and `git_dir`.
pub fn relink(entry: &Entry, home: &Path, root: &Path, git_dir: &Path, scratch: &Path) -> Result<Vec<Step>> {
    let Some(old_git_dir) = entry.git_dir.as_ref().filter(|old| (&***old, &*entry.path) != (git_dir, root)) else {
        return Ok(Vec::new());
    };
    let (archived, mut steps) = (home.join(Entry::ADMIN), Vec::new());
    let mut modules = nested::repositories(&archived, &RelPath::new("modules"))?;
    while let Some(module) = modules.pop() {
        modules.extend(nested::repositories(&archived, &module.join("modules"))?);
        let config = archived.join(&module).join("config");
        let Some(old_place) = admin::work_dir_in(&config)? else { continue };
        let old_place = fs::normalize(&old_git_dir.join(&module).join(old_place));
        let Ok(inside) = old_place.strip_prefix(&entry.path) else { continue };
        let (repository, place) = (git_dir.join(&module), root.join(inside));
        let rewritten = admin::with_work_dir(&config, &fs::relative(&repository, &place), scratch)?;
        steps.push(Step::write(&repository.join("config"), fs::read(&config)?, Some(rewritten)));
        for (number, moved) in entry.moved.iter().enumerate() {
            let Ok(below) = inside.strip_prefix(&moved.path) else { continue };
            let link = Entry::moved_path(home, number).join(below).join(".git");
            if fs::is_file(&link)? {
                let target = [b"gitdir: ", fs::relative(&place, &repository).as_os_str().as_bytes(), b"\n"].concat();
                steps.push(Step::write(&place.join(".git"), fs::read(link)?, Some(target)));
            }
        }
    }
    Ok(steps)
}
