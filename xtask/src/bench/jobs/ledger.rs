//! Check a ledger: against hashing the same files, and against a ledger of a tenth of the size.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::input::tiny;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time_query};
use crate::bench::{Bench, Repository};

const SMALL: usize = 1_500;
const LARGE: usize = 15_000;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let repo = &tiny::beside(repo, "ledger")?;
    let files = write_ledger(repo, SMALL)?;
    write_ledger(repo, LARGE)?;

    let hash = || {
        let mut command = repo.git(&["hash-object"]);
        command.args(&files);
        command
    };
    let hashed_all = |ids: &str| {
        ensure!(ids.lines().count() == SMALL, "git did not hash every item");
        Ok(())
    };
    let [small, large, hash] = interleave(
        *runs,
        [
            ("git wt ledger check, 1,500 items", &|_| time_check(repo, SMALL)),
            ("git wt ledger check, 15,000 items", &|_| time_check(repo, LARGE)),
            ("git hash-object", &|_| time_query(hash, hashed_all)),
        ],
    )?;
    Ok(vec![
        Row::within("Check a ledger of 1,500 items", &small, &hash, 3.0),
        // Linear, allowing a fifth for noise and caches.
        Row::within("Check a ledger of 15,000 items", &large, &small, 12.0),
    ])
}

fn time_check(repo: &Repository, items: usize) -> Result<Sample> {
    time_query(
        || repo.git(&["wt", "ledger", "check", "--json", "--dir", &dir(items)]),
        |stdout| {
            let counted = &serde_json::from_str::<Value>(stdout)?["result"]["ledgers"][0]["items"];
            ensure!(counted == items, "check counted {counted} of {items} items");
            Ok(())
        },
    )
}

fn dir(items: usize) -> String {
    format!("backlog-{items}")
}

/// Writes items of about a kilobyte that refer to each other, and returns their paths.
fn write_ledger(repo: &Repository, items: usize) -> Result<Vec<String>> {
    fs::create_dir(repo.path.join(dir(items)))?;
    let id = |number: usize| format!("wb_{number:026}");
    let body = "Thumbnails are indexed again on every start, which takes longer as the library grows.\n".repeat(10);
    let write = |number| {
        let (id, parent, awaited) = (id(number), id(number % 50 + 1), id(number % items + 1));
        let path = format!("{}/{id}.md", dir(items));
        let text = format!(
            "---\nid: {id}\nnumber: {number}\ntitle: \"Cache the thumbnail index\"\nkind: task\nstatus: backlog\n\
             created: 2024-02-29\nprovenance:\n  source: import\nparent: {parent}\ndepends_on: [{awaited}]\n\
             related: []\n---\n{body}"
        );
        fs::write(repo.path.join(&path), text)?;
        Ok(path)
    };
    (1..=items).map(write).collect()
}
