//! A tarball with one directory in it, which is laid out as a prefix.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::bench::command::Checked;
use crate::bench::{build_release, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// The git-wt to pack, which must run on this machine [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Where the tarball goes [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let binary = options.binary.map_or_else(build_release, Ok)?;
    let binary = binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()))?;
    let version = Command::new(&binary).arg("--version").checked()?;
    let name = format!("git-wt-{}-{ARCH}-{OS}", version.split(' ').next_back().unwrap_or_default());

    let staging = tempfile::tempdir()?;
    let prefix = staging.path().join(&name);
    let (bin, doc) = (prefix.join("bin"), prefix.join("share/doc/git-wt"));
    fs::create_dir_all(&bin)?;
    fs::copy(&binary, bin.join("git-wt"))?;
    // The binary carries its pages and completions, so those that are packed always match it.
    Command::new(&binary).args(["setup", "--prefix"]).arg(&prefix).checked()?;
    fs::create_dir_all(&doc)?;
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(workspace().join(licence), doc.join(licence))?;
    }

    let out = options.out.unwrap_or_else(|| workspace().join("target/dist"));
    fs::create_dir_all(&out)?;
    let tarball = out.join(format!("{name}.tar.gz"));
    // When root unpacks it, the files must not go to whoever has the packer's user id.
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(&tarball);
    tar.arg("-C").arg(staging.path()).arg(&name).checked()?;
    println!("{}", tarball.display());
    Ok(())
}
