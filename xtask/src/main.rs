//! Development tasks, run as `cargo xtask <task>`.

mod bench;
mod dist;
mod generate;
mod record;
mod torture;

use clap::Parser;

/// Development tasks for git-wt.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time git-wt beside git and worktrunk, and compare the ratios with their targets
    Bench(bench::Options),
    /// Time every command, through each interface, on repositories of unusual shapes
    Tour(bench::tour::Options),
    /// Write the generated files, such as the man pages; a test checks that they are fresh
    Generate,
    /// Pack the binary, man pages, completions and licences as a tarball, and print its path
    Dist(dist::Options),
    /// Run a short session on a terminal, and write it to man/demo.svg
    Record(record::Options),
    /// Run the fault sweeps, the soak, the fuzzers and the tests as other users in full; it needs root
    Torture(torture::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(options),
        Task::Tour(options) => bench::tour::run(options),
        Task::Generate => generate::run(),
        Task::Dist(options) => dist::run(options),
        Task::Record(options) => record::run(options),
        Task::Torture(options) => torture::run(options),
    }
}
