//! What earlier checkpoints cost the next one: a thousand of them, or one that holds a huge file.

use std::fs::{self, File};
use std::io::Write;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::checkpoint::Desk;
use crate::bench::command::Checked;
use crate::bench::input::tiny;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, typical};
use crate::bench::{Bench, Repository};

const CHECKPOINTS: usize = 1000;
const HUGE_MEGABYTES: usize = 2000;

/// Within a tenth.
const TARGET: f64 = 1.1;
/// Megabytes that leave room for everything but the huge file.
const CEILING: f64 = 1.0;

const MANUAL: &[&str] = &["wt", "checkpoint"];
const AUTOMATIC: &[&str] = &["wt", "checkpoint", "--auto"];

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let (old, new) = (tiny::beside(repo, "old")?, tiny::beside(repo, "new")?);
    let mut rows = vec![after_many(&old, &new, MANUAL, *runs)?, after_many(&old, &new, AUTOMATIC, *runs)?];
    rows.extend(beside_a_huge_file(&old, &new, *runs)?);
    old.clear().and(new.clear()).map(|()| rows)
}

fn start<'a>(repo: &'a Repository) -> Result<Desk<'a>> {
    repo.clear()?;
    Desk::new(repo, repo.acquire("task")?, 1)
}

fn time_one(desk: &Desk, args: &[&str]) -> Result<Sample> {
    desk.time_checkpoint(&mut desk.git(args))
}

fn after_many(old: &Repository, new: &Repository, args: &[&str], runs: usize) -> Result<Row> {
    let desk = start(old)?;
    for _ in 1..CHECKPOINTS {
        desk.edit()?;
        desk.git(args).checked()?;
    }
    let [late, first] = interleave(
        runs,
        [
            ("a late checkpoint", &|_| typical(|| time_one(&desk, args))),
            ("the first checkpoint", &|_| typical(|| time_one(&start(new)?, args))),
        ],
    )?;
    Ok(Row::within(&format!("The {CHECKPOINTS}th `{}`, one file", args[1..].join(" ")), &late, &first, TARGET))
}

fn beside_a_huge_file(old: &Repository, new: &Repository, runs: usize) -> Result<Vec<Row>> {
    let (with, without) = (start(old)?, start(new)?);
    let (mut file, mut block) = (File::create(with.path.join("huge.bin"))?, vec![0; 1_000_000]);
    for _ in 0..HUGE_MEGABYTES {
        fastrand::fill(&mut block);
        file.write_all(&block)?;
    }
    drop(file);
    for (repo, desk) in [(old, &with), (new, &without)] {
        repo.settle(&desk.path)?;
        desk.git(MANUAL).checked()?;
    }

    let compare = |measure: &dyn Fn(&Repository, &Desk) -> Result<Sample>| {
        interleave(runs, [("with the file", &|_| measure(old, &with)), ("without it", &|_| measure(new, &without))])
    };
    // Reading through a mapping is not counted as bytes read, but shows in the time.
    let time = compare(&|_, desk| typical(|| time_one(desk, MANUAL)))?;
    let read = compare(&|_, desk| growth(desk, bytes_read))?;
    let stored = compare(&|repo, desk| growth(desk, || bytes_stored(repo)))?;
    let job = |what| format!("Checkpoint beside an unchanged {HUGE_MEGABYTES} MB file: {what}");
    Ok(vec![
        Row::within(&job("time"), &time[0], &time[1], TARGET),
        Row::memory(&job("read"), &read[0], &read[1], Some(CEILING)),
        Row::memory(&job("stored"), &stored[0], &stored[1], Some(CEILING)),
    ])
}

/// The megabytes that one checkpoint adds to a count of bytes.
fn growth(desk: &Desk, count: impl Fn() -> Result<u64>) -> Result<Sample> {
    let before = count()?;
    time_one(desk, MANUAL)?;
    Ok(Sample { amount: count()?.saturating_sub(before) as f64 / 1e6, background: None })
}

/// What this process has read, together with the descendants that it has waited for.
fn bytes_read() -> Result<u64> {
    let counters = fs::read_to_string("/proc/self/io")?;
    Ok(counters.lines().find_map(|line| line.strip_prefix("rchar: ")).context("no count of bytes read")?.parse()?)
}

fn bytes_stored(repo: &Repository) -> Result<u64> {
    WalkDir::new(repo.path.join(".git")).into_iter().map(|entry| Ok(entry?.metadata()?.len())).sum()
}
