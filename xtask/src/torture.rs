//! The whole of the fault sweeps, of which `.ci/run` tries a slice.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::{build_release, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the sweeps whose names start with this, such as `release::power_cut`
    #[arg(default_value = "")]
    filter: String,
    /// Try every nth system call
    #[arg(long, value_name = "N", default_value = "1")]
    stride: NonZeroUsize,
    /// The git-wt to torture [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(Options { filter, stride, binary }: Options) -> Result<()> {
    let binary = binary.map_or_else(build_release, Ok)?.canonicalize().context("cannot find the binary")?;
    let status = Command::new(env!("CARGO"))
        .current_dir(workspace())
        .args(["test", "--package", "git-wt", "--test", "cli", "--", "--ignored", "--show-output"])
        .arg(format!("crash::torture::{filter}"))
        .env("TORTURE_STRIDE", stride.to_string())
        .env("TESTED_BINARY", binary)
        .status()?;
    ensure!(status.success(), "a fault was not recovered");
    Ok(())
}
