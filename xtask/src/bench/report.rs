//! Medians, ratios and targets, as Markdown.

use std::thread;

use anyhow::Result;

use super::Bench;
use super::command::Checked;
use super::sample::Series;
use super::tools::Tools;

/// One of our commands beside one peer's.
pub struct Row {
    job: String,
    ours: Series,
    peer: Series,
    unit: &'static str,
    target: Option<Target>,
}

#[derive(Clone, Copy)]
enum Target {
    /// The least that the peer's median divided by ours may be.
    Ratio(f64),
    /// The most that our median divided by the peer's may be.
    Multiple(f64),
    /// What our median must stay under.
    Ceiling(f64),
}

impl Row {
    pub fn time(job: &str, ours: &Series, peer: &Series, ratio: Option<f64>) -> Self {
        Self { job: job.into(), ours: ours.clone(), peer: peer.clone(), unit: "ms", target: ratio.map(Target::Ratio) }
    }

    /// Our command may take `most` times as long as `yardstick`.
    pub fn within(job: &str, ours: &Series, yardstick: &Series, most: f64) -> Self {
        Self { target: Some(Target::Multiple(most)), ..Self::time(job, ours, yardstick, None) }
    }

    /// A row for each peer. The target applies to whichever was fastest in this run.
    pub fn against_fastest(job: &str, ours: &Series, peers: &[Series], ratio: f64) -> Vec<Self> {
        let fastest = peers.iter().map(amount).fold(f64::INFINITY, f64::min);
        peers.iter().map(|peer| Self::time(job, ours, peer, (amount(peer) == fastest).then_some(ratio))).collect()
    }

    pub fn memory(job: &str, ours: &Series, peer: &Series, ceiling: Option<f64>) -> Self {
        Self {
            job: job.into(),
            ours: ours.clone(),
            peer: peer.clone(),
            unit: "MB",
            target: ceiling.map(Target::Ceiling),
        }
    }

    fn markdown(&self) -> String {
        let ratio = amount(&self.peer) / amount(&self.ours);
        let verdict = |met| if met { "met" } else { "**missed**" };
        let (target, verdict) = match self.target {
            Some(Target::Ratio(least)) => (format!("{least}x"), verdict(ratio >= least)),
            Some(Target::Multiple(most)) => {
                (format!("{:.2}x ({most} times its time)", most.recip()), verdict(ratio >= most.recip()))
            }
            Some(Target::Ceiling(most)) => (format!("under {most} {}", self.unit), verdict(amount(&self.ours) < most)),
            None => Default::default(),
        };
        let (job, peer) = (&self.job, self.peer.command);
        let (ours, theirs) = (self.cells(&self.ours), self.cells(&self.peer));
        format!("| {job} | {ours} | `{peer}` | {theirs} | {ratio:.2}x | {target} | {verdict} |")
    }

    /// Two cells: the median with its range, and the background work.
    fn cells(&self, series: &Series) -> String {
        let amounts = sorted(series.samples.iter().map(|sample| sample.amount));
        let [middle, least, most] = [median(&amounts), amounts[0], amounts[amounts.len() - 1]].map(rounded);
        let background = median(&sorted(series.samples.iter().map(|sample| sample.background.unwrap_or(0.0))));
        let background = if background > 0.0 { format!("{} ms", rounded(background)) } else { String::new() };
        format!("{middle} {} ({least}–{most}) | {background}", self.unit)
    }
}

pub fn heading(bench: &Bench, tools: &Tools) -> Result<String> {
    let repo = &bench.repo;
    let files = repo.git(&["ls-files"]).checked()?.lines().count();
    let commits = repo.git(&["rev-list", "--count", "main"]).checked()?;
    let git = repo.git(&["--version"]).checked()?;
    let worktrunk = tools.worktrunk(&repo.path, &["--version"]).checked()?;
    let file_system = tools.command("df", &repo.path, &["--output=fstype", "."]).checked()?;
    Ok(format!(
        "{}. Files: {files}. Commits: {commits}.\n\
         {git}, {worktrunk}, {} cores, {}, warm cache. Median (range) of {} interleaved runs.\n\
         Ratio is the peer's median over ours. Background is how long work went on after the command returned.",
        bench.input.description(),
        thread::available_parallelism()?,
        file_system.lines().last().unwrap_or_default(),
        bench.runs,
    ))
}

pub fn table(rows: &[Row]) -> String {
    let header = "| Job | git wt | Background | Peer | Peer's figure | Background | Ratio | Target | Result |\n\
                  |---|--:|--:|---|--:|--:|--:|--:|---|";
    rows.iter().fold(header.to_owned(), |table, row| table + "\n" + &row.markdown())
}

fn amount(series: &Series) -> f64 {
    median(&sorted(series.samples.iter().map(|sample| sample.amount)))
}

pub fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

pub fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

pub fn rounded(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::sample::Sample;

    fn series(command: &'static str, amounts: &[f64]) -> Series {
        Series { command, samples: amounts.iter().map(|&amount| Sample { amount, background: None }).collect() }
    }

    #[test]
    fn the_fastest_peer_decides_the_verdict() {
        let ours = series("ours", &[12.0, 500.0, 8.0, 4.0]);
        let rows = Row::against_fastest("List", &ours, &[series("slow", &[100.0]), series("fast", &[19.0])], 2.0);
        assert_eq!(
            rows.iter().map(Row::markdown).collect::<Vec<_>>(),
            [
                "| List | 10.0 ms (4.0–500) |  | `slow` | 100 ms (100–100) |  | 10.00x |  |  |",
                "| List | 10.0 ms (4.0–500) |  | `fast` | 19.0 ms (19.0–19.0) |  | 1.90x | 2x | **missed** |",
            ]
        );
    }
}
