//! Medium: real source files with a generated history.
//!
//! The last commit holds a few directories of the kernel as they are. Earlier revisions of a file lack some blocks of
//! its lines, so files grow as they do in a real project and the pack has delta chains. The history is linear, and the
//! same archive always gives the same commits.

use std::fs;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use walkdir::WalkDir;

use crate::bench::command::Checked;
use crate::bench::tools::Tools;

const PARTS: &[&str] = &[".gitattributes", ".gitignore", "crypto", "lib", "samples", "scripts", "security"];
const COMMITS: usize = 4900;
const FILES_PER_COMMIT: usize = 3;
const LINES_PER_BLOCK: usize = 8;
const SEED: u64 = 61;
const FIRST_COMMIT_TIME: usize = 1_600_000_000;
const SYMLINK: &str = "120000";

pub fn build(tools: &Tools, kernel: &Path, dir: &Path) -> Result<()> {
    super::extract(tools, kernel, PARTS, dir)?;
    let sources = read_sources(dir)?;
    let mut import = tools.git(dir, &["fast-import", "--quiet", "--done"]).stdin(Stdio::piped()).spawn()?;
    write_history(&sources, BufWriter::new(import.stdin.take().context("git fast-import has no input")?))?;
    ensure!(import.wait()?.success(), "git fast-import failed");

    tools.git(dir, &["reset", "--quiet"]).checked()?;
    let changes = tools.git(dir, &["status", "--porcelain"]).checked()?;
    ensure!(changes.is_empty(), "the history does not end at the real files:\n{changes}");
    // fast-import's own deltas are nothing like those of a clone.
    tools.git(dir, &["repack", "-adf"]).checked()?;
    Ok(())
}

struct Source {
    path: String,
    mode: &'static str,
    content: Vec<u8>,
}

impl Source {
    /// The content when `remaining` of its `total` revisions are still to come: from two thirds of it to all.
    fn revision(&self, remaining: usize, total: usize) -> Vec<u8> {
        if self.mode == SYMLINK {
            return self.content.clone();
        }
        // Every revision draws the same numbers, so a block that has appeared stays.
        let mut rng = Rng::with_seed(SEED + self.content.len() as u64);
        let lines: Vec<_> = self.content.split_inclusive(|&byte| byte == b'\n').collect();
        let blocks = lines.chunks(LINES_PER_BLOCK).filter(|_| rng.usize(..3 * total) >= remaining);
        blocks.flatten().copied().collect::<Vec<_>>().concat()
    }
}

fn read_sources(dir: &Path) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for entry in WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let (mode, content) = match entry.metadata()? {
            metadata if metadata.is_dir() => continue,
            metadata if metadata.is_symlink() => (SYMLINK, fs::read_link(entry.path())?.into_os_string().into_vec()),
            metadata if metadata.permissions().mode() & 0o100 != 0 => ("100755", fs::read(entry.path())?),
            _ => ("100644", fs::read(entry.path())?),
        };
        sources.push(Source { path: entry.path().strip_prefix(dir)?.display().to_string(), mode, content });
    }
    Ok(sources)
}

fn write_history(sources: &[Source], mut stream: impl Write) -> Result<()> {
    // Every file is written once, and the other changes fall on files in proportion to their size.
    let mut rng = Rng::with_seed(SEED);
    let tickets: Vec<_> = (0..sources.len()).flat_map(|file| vec![file; sources[file].content.len() / 1024]).collect();
    let mut changes: Vec<_> = (0..sources.len()).collect();
    changes.resize_with(COMMITS * FILES_PER_COMMIT, || tickets[rng.usize(..tickets.len())]);
    rng.shuffle(&mut changes);

    let mut total = vec![0; sources.len()];
    changes.iter().for_each(|&file| total[file] += 1);
    let mut remaining = total.clone();
    for (number, files) in changes.chunks(FILES_PER_COMMIT).enumerate() {
        let time = FIRST_COMMIT_TIME + number * 4 * 3600;
        writeln!(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> {time} +0000")?;
        write_data(&mut stream, format!("Extend {}\n", sources[files[0]].path).as_bytes())?;
        for &file in files {
            remaining[file] -= 1;
            writeln!(stream, "M {} inline {}", sources[file].mode, sources[file].path)?;
            write_data(&mut stream, &sources[file].revision(remaining[file], total[file]))?;
        }
    }
    writeln!(stream, "done")?;
    Ok(stream.flush()?)
}

fn write_data(stream: &mut impl Write, data: &[u8]) -> Result<()> {
    writeln!(stream, "data {}", data.len())?;
    Ok(stream.write_all(data)?)
}
