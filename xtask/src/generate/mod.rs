//! Files that are generated from the command definitions, and committed.

mod man;
mod roff;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Each file with its path from the root of the repository.
fn files() -> Result<Vec<(PathBuf, String)>> {
    man::pages(&std::fs::read_to_string(root().join("man/settings.md"))?)
}

pub fn run() -> Result<()> {
    for (path, content) in files()? {
        std::fs::write(root().join(&path), content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

#[test]
fn generated_files_are_fresh() {
    let files = files().unwrap();
    for (path, content) in &files {
        let committed = std::fs::read_to_string(root().join(path)).unwrap_or_default();
        assert!(committed == *content, "{} is stale: run `cargo xtask generate`", path.display());
    }
    for page in std::fs::read_dir(root().join("man")).unwrap().map(|entry| entry.unwrap().file_name()) {
        let path = Path::new("man").join(page);
        let is_orphan = path.extension().is_some_and(|it| it == "1") && !files.iter().any(|(known, _)| *known == path);
        assert!(!is_orphan, "{} belongs to no command", path.display());
    }
}
