//! The machine, git, and other tools of our name.

use bstr::ByteSlice;

use super::Finding;
use crate::{
    base::{Hint, Result, text},
    journal::Session,
    os::{fs, usage::Room},
    settings,
};

const OLDEST_GIT: (u32, u32) = (2, 39);
const LITTLE_ROOM: u64 = 100_000_000;

pub fn check(session: &Session) -> Result<Vec<Finding>> {
    let (repo, mut findings) = (&session.repo, Vec::new());
    let version = repo.location.git().arg("version").run()?.trim().to_str_lossy().into_owned();
    let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST_GIT) {
        findings.push(Finding::fail(
            "old-git",
            format!("{version} is older than 2.39: upgrade it"),
            Hint::new(&["git", "version"]),
        ));
    }
    let root = settings::root(repo)?;
    let mut places = vec![
        &*repo.location.common_dir,
        root.ancestors().find(|above| fs::exists(above).unwrap_or(false)).unwrap_or(&root),
    ];
    places.dedup();
    for place in places {
        let (shown, room) = (place.to_string_lossy(), Room::at(place)?);
        if !fs::is_writable(place) {
            let is_mount = room.is_read_only;
            let message = format!(
                "'{shown}' is {}, so only commands that read will work",
                if is_mount { "on a read-only mount" } else { "read-only" }
            );
            findings.push(Finding::degraded(
                "read-only",
                message,
                Hint::new(&if is_mount { ["findmnt", "-T", &shown] } else { ["ls", "-ld", &shown] }),
            ));
        } else if room.bytes < LITTLE_ROOM {
            findings.push(Finding::degraded(
                "little-room",
                format!("'{shown}' has only {} free", text::size(room.bytes)),
                Hint::wt(&["clean", "--all"]),
            ));
        }
    }
    if !session.store.check().map_or(Ok(true), |()| settings::team::load(session))? {
        findings.push(Finding::degraded(
            "untrusted",
            "trunk's .wtconfig is not trusted, so it is ignored".to_owned(),
            Hint::wt(&["trust"]),
        ));
    }
    Ok(findings)
}

pub fn neighbours(session: &Session) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if session.repo.config()?.string("alias.wt").is_some() {
        let message = "alias.wt has no effect, since git prefers the git-wt program".to_owned();
        findings.push(Finding::degraded("alias", message, Hint::new(&["git", "config", "--show-origin", "alias.wt"])));
    }
    let ours = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    let search = std::env::var_os("PATH").unwrap_or_default();
    let programs =
        std::env::split_paths(&search).map(|directory| directory.join("git-wt")).filter(|path| fs::is_executable(path));
    let mut others: Vec<_> =
        programs.filter_map(|path| path.canonicalize().ok()).filter(|path| Some(path) != ours.as_ref()).collect();
    others.dedup();
    for other in others {
        let message = format!("there is another git-wt on PATH, at '{}'", other.display());
        findings.push(Finding::degraded("other-program", message, Hint::new(&["which", "-a", "git-wt"])));
    }
    Ok(findings)
}
