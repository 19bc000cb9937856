//! The life of a task with 100,000 small files, against the same with 10,000.

use std::cell::RefCell;
use std::fs;

use anyhow::Result;

use super::checkpoint::Desk;
use crate::bench::command::Checked;
use crate::bench::input::tiny;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, Series, interleave, time};
use crate::bench::{Bench, Repository};

const STAGES: [&str; 4] = ["acquire", "list", "checkpoint", "release"];
const FILES_PER_DIRECTORY: usize = 20;
const TARGET: f64 = 12.0;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let repos = [with_files(repo, "fewer", 10_000)?, with_files(repo, "more", 100_000)?];
    let lives = [RefCell::new(Vec::new()), RefCell::new(Vec::new())];
    let live = |which: usize, name: &str| {
        let samples = life(&repos[which], name)?;
        lives[which].borrow_mut().push(samples);
        Ok(samples[0])
    };
    let [fewer, more] =
        interleave(*runs, [("10,000 files", &|name| live(0, name)), ("100,000 files", &|name| live(1, name))])?;
    repos.iter().try_for_each(Repository::reset)?;

    let row = |(stage, command)| {
        let series = |which: usize, like: &Series| Series {
            samples: lives[which].borrow().iter().map(|life: &[Sample; 4]| life[stage]).collect(),
            command: like.command,
        };
        Row::within(&format!("`{command}` with 100,000 files"), &series(1, &more), &series(0, &fewer), TARGET)
    };
    Ok(STAGES.into_iter().enumerate().map(row).collect())
}

/// A sample of each of the [`STAGES`].
fn life(repo: &Repository, name: &str) -> Result<[Sample; 4]> {
    let (acquire, path) = time(&mut repo.git(&["wt", "acquire", name]))?;
    repo.verify_checkout(path.as_ref(), name)?;
    repo.settle(path.as_ref())?;
    let (list, _) = time(&mut repo.git(&["wt", "list"]))?;
    let desk = Desk::new(repo, path.into(), 10)?;
    let checkpoint = desk.time_checkpoint(&mut desk.git(&["wt", "checkpoint"]))?;
    let (release, _) = time(&mut repo.git(&["wt", "release", "--force", name]))?;
    repo.verify_removed(&desk.path)?;
    repo.clear().map(|()| [acquire, list, checkpoint, release])
}

fn with_files<'a>(input: &Repository<'a>, name: &str, files: usize) -> Result<Repository<'a>> {
    let repo = tiny::beside(input, name)?;
    for number in 0..files {
        let directory = number / FILES_PER_DIRECTORY;
        let directory = repo.path.join(format!("part-{}/module-{directory}", directory / FILES_PER_DIRECTORY));
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(format!("file-{number}.c")), format!("int value_{number} = {number};\n").repeat(40))?;
    }
    // Straight into one pack, as after a clone.
    repo.git(&["-c", "core.bigFileThreshold=1", "add", "--all"]).checked()?;
    repo.git(&["commit", "--quiet", "--message=Add the files"]).checked()?;
    repo.git(&["repack", "-adq", "--window=0"]).checked()?;
    repo.settle(&repo.path).map(|()| repo)
}
