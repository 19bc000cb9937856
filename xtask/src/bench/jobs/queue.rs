//! Land 16 queued tasks with a two-second check, against merging and checking them in turn with git.

use std::fs;

use anyhow::{Result, ensure};

use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{interleave, time};
use crate::bench::{Bench, Repository};

const TASKS: usize = 16;
const CHECK: &str = "sleep 2";
const TARGET: f64 = 4.0;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    // The tasks are kept on both sides, and serve every sample: on Large, their checkouts take a minute to make.
    let names: Vec<_> = (0..TASKS).map(|index| format!("worker-{index}")).collect();
    names.iter().try_for_each(|name| repo.acquire(name).map(drop))?;
    let queue = |name: &str| {
        repo.git(&["-c", &format!("wt.check={CHECK}"), "wt", "land", "--no-wait", "--keep", name]).checked().map(drop)
    };
    let drive = || repo.git(&["wt", "queue", "run"]);

    // A repository that lands with a check has a warm slot from its first land onwards.
    commit_file(repo, &names[0], "first")?;
    queue(&names[0])?;
    drive().checked()?;

    let measure = |sample: &str, prepare: &dyn Fn(&str) -> Result<()>, mut land| {
        for name in &names {
            commit_file(repo, name, sample)?;
            prepare(name)?;
        }
        repo.settle(&repo.path)?;
        let (sample, _) = time(&mut land)?;
        let left = repo.git(&["branch", "--no-merged", "main", "--list", "worker-*"]).checked()?;
        ensure!(left.is_empty(), "these did not land:\n{left}");
        repo.verify_checkout(&repo.path, "main")?;
        Ok(sample)
    };
    let in_turn = format!("for task in {}; do git merge --no-edit $task; {CHECK}; done", names.join(" "));
    let [ours, git] = interleave(
        *runs,
        [
            ("git wt queue run", &|sample| measure(sample, &queue, drive())),
            ("git merge, then the check, for each", &|sample| {
                measure(sample, &|_| Ok(()), repo.tools.command("sh", &repo.path, &["-ec", &in_turn]))
            }),
        ],
    )?;
    Ok(vec![Row::time(&format!("Land {TASKS} queued tasks with a two-second check"), &ours, &git, Some(TARGET))])
}

fn commit_file(repo: &Repository, task: &str, sample: &str) -> Result<()> {
    let (worktree, file) = (repo.our_root().join(task), format!("{task}-{sample}.txt"));
    fs::write(worktree.join(&file), &file)?;
    repo.tools.git(&worktree, &["add", &file]).checked()?;
    repo.tools.git(&worktree, &["commit", "--message", "Add a file"]).checked()?;
    repo.settle(&worktree)
}
