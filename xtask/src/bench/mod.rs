//! Times git-wt beside git and worktrunk, in one run, and prints a Markdown table.
//!
//! Targets are ratios, so every tool gets the same treatment: samples are interleaved, each starts on a quiet machine
//! with settled indexes, and a command that did not do its job fails the run. A missed target does not.

mod background;
pub mod command;
mod input;
mod jobs;
mod memory;
mod report;
mod repository;
mod sample;
mod tools;
pub mod tour;

use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use input::Input;
use repository::Repository;
use tools::Tools;
pub use tools::build_release;

#[derive(clap::Args)]
pub struct Options {
    /// The jobs to run [default: all]
    #[arg(value_name = "JOB", value_parser = PossibleValuesParser::new(jobs::ALL.iter().map(|job| job.name)))]
    jobs: Vec<String>,
    /// The repository to measure in
    #[arg(long, value_enum, default_value = "large")]
    input: Input,
    /// Samples of each command
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
    /// Finished operations in the old repository of the job `history`
    #[arg(long, value_name = "N", default_value = "20000")]
    operations: usize,
    #[command(flatten)]
    workshop: Workshop,
    /// The archive that the inputs are made from
    #[arg(long, value_name = "PATH", default_value = "/usr/src/linux-source-6.1.tar.xz")]
    kernel: PathBuf,
}

#[derive(clap::Args)]
struct Workshop {
    /// Where inputs are cached; every job resets the repositories in it [default: target/bench]
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
    /// The git-wt to time [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// The worktrunk to time [default: `wt` on PATH, else one installed into the cache]
    #[arg(long, value_name = "PATH")]
    worktrunk: Option<PathBuf>,
}

impl Workshop {
    /// Returns the cache, the lock that keeps other benchmarks out of it, and the tools.
    fn open(self, check: impl FnOnce(&Path) -> Result<()>) -> Result<(PathBuf, File, Tools)> {
        background::adopt_orphans()?;
        let cache = self.dir.unwrap_or_else(|| workspace().join("target/bench"));
        fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
        let cache = cache.canonicalize()?;
        let lock = File::create(cache.join("lock"))?;
        lock.try_lock().with_context(|| format!("another benchmark is using {}", cache.display()))?;
        check(&cache)?;
        let tools = Tools::install(&cache, self.binary, self.worktrunk)?;
        Ok((cache, lock, tools))
    }
}

/// What a job works with.
struct Bench<'a> {
    repo: Repository<'a>,
    input: Input,
    runs: usize,
    operations: usize,
}

pub fn run(options: Options) -> Result<()> {
    let (cache, _lock, tools) =
        options.workshop.open(|cache| options.input.ensure_available(cache, &options.kernel))?;
    let repo = options.input.open_or_build(&cache, &options.kernel, &tools)?;
    let bench = Bench { repo, input: options.input, runs: options.runs.get(), operations: options.operations };
    let heading = report::heading(&bench, &tools)?;

    let mut rows = Vec::new();
    let outcome = jobs::named(&options.jobs).try_for_each(|job| {
        eprintln!("{}:", job.name);
        bench.repo.reset()?;
        bench.repo.warm_packs()?;
        rows.extend((job.run)(&bench).with_context(|| format!("the job {} failed", job.name))?);
        Ok(())
    });
    // A failed job keeps the figures that came before it, and leaves its worktrees to be inspected.
    if !rows.is_empty() {
        println!("{heading}\n\n{}", report::table(&rows));
    }
    outcome.and_then(|()| bench.repo.reset())
}

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
