//! The repositories that are measured. Large and Medium are made from Debian's kernel source, once, and then cached.

mod large;
mod medium;
pub mod tiny;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::command::Checked;
use super::repository::Repository;
use super::tools::Tools;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Input {
    /// The whole Linux 6.1 tree, in one commit
    Large,
    /// About 1,700 of its files, with a generated history of 4,900 commits
    Medium,
}

impl Input {
    pub fn description(self) -> &'static str {
        self.pick(
            "Large: Debian's linux-source-6.1, committed and packed",
            "Medium: a part of Debian's linux-source-6.1 with a generated history, packed",
        )
    }

    pub fn pick<T>(self, large: T, medium: T) -> T {
        if self == Self::Large { large } else { medium }
    }

    /// Fails before the minutes that building the tools can take.
    pub fn ensure_available(self, cache: &Path, kernel: &Path) -> Result<()> {
        ensure!(
            self.path(cache).exists() || kernel.exists(),
            "{} is missing: run `apt-get install linux-source-6.1 xz-utils` on Debian 12, \
             or give that package's archive with --kernel",
            kernel.display()
        );
        Ok(())
    }

    pub fn open_or_build<'a>(self, cache: &Path, kernel: &Path, tools: &'a Tools) -> Result<Repository<'a>> {
        let path = self.path(cache);
        if !path.exists() {
            eprintln!("building {}", path.display());
            // Built aside, so that an interrupted build is never taken for an input.
            let partial = path.with_extension("partial");
            if partial.exists() {
                fs::remove_dir_all(&partial)?;
            }
            tools.git(cache, &["init", "--initial-branch=main"]).arg(&partial).checked()?;
            match self {
                Self::Large => large::build(tools, kernel, &partial)?,
                Self::Medium => medium::build(tools, kernel, &partial)?,
            }
            tools.git(&partial, &["gc", "--prune=now"]).checked()?;
            Repository::seal(tools, &partial)?;
            fs::rename(&partial, &path)?;
        }
        Repository::open(tools, path)
    }

    fn path(self, cache: &Path) -> PathBuf {
        cache.join(self.pick("large", "medium"))
    }
}

/// Extracts the top-level entries `parts` into `dir`, or everything if there are none. `.gitignore` must be among them.
fn extract(tools: &Tools, kernel: &Path, parts: &[&str], dir: &Path) -> Result<()> {
    let args = ["--extract", "--no-same-owner", "--strip-components=1", "--wildcards", "--no-wildcards-match-slash"];
    let members = parts.iter().map(|part| format!("*/{part}"));
    tools.command("tar", dir, &args).arg("--file").arg(kernel.canonicalize()?).args(members).checked()?;

    // Debian's packaging appends rules that ignore the whole tree.
    let rules = fs::read_to_string(dir.join(".gitignore"))?;
    let upstream_rules = rules.split_once("#\n# Debian packaging").map_or(rules.as_str(), |(before, _)| before);
    Ok(fs::write(dir.join(".gitignore"), upstream_rules)?)
}
