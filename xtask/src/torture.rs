//! The whole of the fault sweeps, the soak, the fuzzers and the tests as other users. `.ci/run` tries a slice of each.

use std::env;
use std::io::{BufRead, BufReader};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::bench::{build_release, command::Checked, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests with one of these in their names, such as `release::power_cut` or `soak`
    #[arg(default_values = ["crash::torture::", "soak::", "fuzz::mangled", "fuzz::damaged", "unprivileged::"])]
    filters: Vec<String>,
    /// Do one part in n of each
    #[arg(long, value_name = "N", default_value = "1")]
    stride: NonZeroU64,
    /// Work on a new file system of this kind [default: that of the temporary directory]
    #[arg(long, value_enum, value_name = "KIND")]
    on: Option<FileSystem>,
    /// Use the git in this directory
    #[arg(long, value_name = "DIR")]
    git: Option<PathBuf>,
    /// The git-wt to torture [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FileSystem {
    Ext4,
    Btrfs,
    Tmpfs,
}

/// A file system that is mounted until it is dropped.
struct Mount(PathBuf, #[expect(dead_code, reason = "it holds the image")] tempfile::TempDir);

impl Mount {
    fn new(kind: FileSystem) -> Result<Self> {
        let script = match kind {
            FileSystem::Ext4 => "mkfs.ext4 -q image; mount -o loop image mount",
            FileSystem::Btrfs => "mkfs.btrfs -q image; mount -o loop image mount",
            FileSystem::Tmpfs => "mount -t tmpfs none mount",
        };
        let holder = tempfile::tempdir()?;
        let script = format!("mkdir mount; truncate -s 8G image; {script}; chmod a+rx . mount");
        Command::new("sh").args(["-ec", &script]).current_dir(holder.path()).checked()?;
        Ok(Self(holder.path().join("mount"), holder))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.0).status();
    }
}

pub fn run(Options { filters, stride, on, git, binary }: Options) -> Result<()> {
    let binary = binary.map_or_else(build_release, Ok)?.canonicalize().context("cannot find the binary")?;
    let mount = on.map(Mount::new).transpose()?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let mut tests = Command::new(env!("CARGO"));
    tests
        .current_dir(workspace())
        .args(["test", "--package", "git-wt", "--test", "cli", "--", "--include-ignored"])
        .args(filters)
        .env("PATH", env::join_paths(git.into_iter().chain(env::split_paths(&inherited)))?)
        .envs(mount.iter().map(|mount| ("TMPDIR", Path::new(&mount.0))))
        .env("TORTURE_STRIDE", stride.to_string())
        .env("SOAK_OPERATIONS", (10_000 / stride).max(400).to_string())
        .env("FUZZ_CASES", (1_000 / stride).max(60).to_string())
        .env("TESTED_BINARY", binary);

    let (mut running, mut points) = (tests.stdout(Stdio::piped()).spawn()?, 0);
    for line in BufReader::new(running.stdout.take().context("cargo has no output")?).lines() {
        let line = line?;
        points += line
            .split_once(" points, ")
            .and_then(|(start, _)| start.rsplit(' ').next()?.parse::<u64>().ok())
            .unwrap_or(0);
        println!("{line}");
    }
    println!("{points} fault points in all");
    ensure!(running.wait()?.success(), "a promise was broken");
    Ok(())
}
