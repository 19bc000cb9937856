//! Takes samples, in an order that favours no tool.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::background;
use super::command::Checked;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Milliseconds, or megabytes in a job that measures memory.
    pub amount: f64,
    /// Milliseconds from the command's return to the end of the work that it left running.
    pub background: Option<f64>,
}

/// The samples of one command.
#[derive(Clone)]
pub struct Series {
    pub command: &'static str,
    pub samples: Vec<Sample>,
}

/// A command's name in the report, and how to prepare, measure, verify and clean up one sample of it.
pub type Contender<'a> = (&'static str, &'a dyn Fn(&str) -> Result<Sample>);

/// Samples the contenders in turn, `runs` times over. Each sample is given a name for its worktree and branch.
pub fn interleave<const N: usize>(runs: usize, contenders: [Contender; N]) -> Result<[Series; N]> {
    let mut series = contenders.map(|(command, _)| Series { command, samples: Vec::new() });
    for round in 0..runs {
        // Each round starts with another contender.
        for index in (0..N).map(|turn| (round + turn) % N) {
            let (command, measure) = contenders[index];
            let sample = measure(&format!("task-{round}-{index}")).with_context(|| format!("measuring `{command}`"))?;
            eprintln!("  {}/{runs} {:9.1}  {command}", round + 1, sample.amount);
            series[index].samples.push(sample);
        }
    }
    Ok(series)
}

/// How often a short command is timed for each run.
pub const REPEATS: usize = 11;

/// The middle one of several measurements, as one sample of a command that is too short to be timed once.
pub fn typical(measure: impl Fn() -> Result<Sample>) -> Result<Sample> {
    let mut samples = (0..REPEATS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    samples.sort_by(|a, b| a.amount.total_cmp(&b.amount));
    Ok(samples[REPEATS / 2])
}

/// The [`typical`] time of a command that only reads. `verify` is given its standard output.
pub fn time_query(command: impl Fn() -> Command, verify: impl Fn(&str) -> Result<()>) -> Result<Sample> {
    typical(|| {
        let (sample, stdout) = time(&mut command())?;
        verify(&stdout).map(|()| sample)
    })
}

/// Times `command` on a quiet machine, and returns its standard output too.
pub fn time(command: &mut Command) -> Result<(Sample, String)> {
    time_and_await(command, None)
}

/// Like [`time`], for a tool that has its own command to wait for its background work.
pub fn time_and_await(command: &mut Command, waiter: Option<&mut Command>) -> Result<(Sample, String)> {
    background::quiesce()?;
    let start = Instant::now();
    let stdout = command.checked()?;
    let returned = Instant::now();
    let awaited = waiter.map(Checked::checked).transpose()?.is_some();
    let background = (background::finish()? || awaited).then(|| milliseconds(returned.elapsed()));
    Ok((Sample { amount: milliseconds(returned - start), background }, stdout))
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
