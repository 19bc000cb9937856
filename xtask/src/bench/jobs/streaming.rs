//! The peak heap of each command that reads or writes a file of 2 GB.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::bench::command::Checked;
use crate::bench::input::tiny;
use crate::bench::memory::peak_heap;
use crate::bench::report::Row;
use crate::bench::sample::Series;

const BYTES: u64 = 2 << 30;
const MOST_MEGABYTES: f64 = 150.0;

pub fn run(Bench { repo, .. }: &Bench) -> Result<Vec<Row>> {
    let repo = &tiny::beside(repo, "streamed")?;
    let measure = |command: &'static str, dir: &Path| -> Result<Series> {
        let words: Vec<&str> = command.split(' ').skip(1).collect();
        Ok(Series { command, samples: vec![peak_heap(&mut repo.tools.git(dir, &words))?.0] })
    };
    File::create(repo.path.join("data"))?.set_len(BYTES)?;
    let git = measure("git add data", &repo.path)?;
    repo.git(&["commit", "--message=Add the data"]).checked()?;

    let task = repo.our_root().join("task");
    let edit = || File::options().append(true).open(task.join("data"))?.write_all(b"!");
    let mut rows = Vec::new();
    for (command, dir, is_after_edit) in [
        ("git wt acquire task", &repo.path, false),
        ("git wt checkpoint", &task, true),
        ("git wt restore @1", &task, true),
        ("git wt release --force task", &repo.path, false),
        ("git wt undo", &repo.path, false),
    ] {
        is_after_edit.then(edit).transpose()?;
        let job = format!("Peak heap of `{command}` with a file of 2 GB");
        rows.push(Row::memory(&job, &measure(command, dir)?, &git, Some(MOST_MEGABYTES)));
    }
    ensure!(task.join("data").metadata()?.len() == BYTES + 1, "the file is not as it was at the checkpoint");
    repo.reset().map(|()| rows)
}
