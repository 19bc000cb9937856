//! Development tasks, run as `cargo xtask <task>`.

mod bench;
mod generate;

use clap::Parser;

/// Development tasks for git-wt.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time git-wt beside git and worktrunk, and compare the ratios with their targets
    Bench(bench::Options),
    /// Write the generated files, such as the man pages; a test checks that they are fresh
    Generate,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(options),
        Task::Generate => generate::run(),
    }
}
