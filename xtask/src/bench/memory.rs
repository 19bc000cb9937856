//! The peak memory of a command together with its children.
//!
//! It is polled from `/proc`, because the kernel's own high-water mark also counts mapped packs, which are page cache.

use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;
use std::{fs, process, thread};

use anyhow::Result;

use super::background;
use super::command::Checked;
use super::sample::Sample;

/// Runs `command`, and returns the most anonymous memory (heap and stacks) that was resident, and its standard output.
pub fn peak_heap(command: &mut Command) -> Result<(Sample, String)> {
    background::quiesce()?;
    let earlier = process_ids()?;
    thread::scope(|scope| {
        let running = scope.spawn(|| command.checked());
        let mut peak = 0;
        while !running.is_finished() {
            peak = peak.max(descendants_kibibytes(&earlier)?);
            thread::sleep(Duration::from_millis(1));
        }
        let stdout = running.join().expect("running a command does not panic")?;
        Ok((Sample { amount: peak as f64 * 1024.0 / 1e6, background: None }, stdout))
    })
}

fn descendants_kibibytes(earlier: &HashSet<u64>) -> Result<u64> {
    // A process that ends between the listing and the read holds no memory.
    let mut candidates: Vec<_> = process_ids()?.difference(earlier).filter_map(|&id| Process::read(id)).collect();
    let mut parents = vec![u64::from(process::id())];
    let mut total = 0;
    while let Some(parent) = parents.pop() {
        for child in candidates.extract_if(.., |process| process.parent == parent) {
            parents.push(child.id);
            total += child.anonymous_kibibytes;
        }
    }
    Ok(total)
}

fn process_ids() -> Result<HashSet<u64>> {
    Ok(fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

struct Process {
    id: u64,
    parent: u64,
    anonymous_kibibytes: u64,
}

impl Process {
    fn read(id: u64) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let field =
            |key| status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
        Some(Self { id, parent: field("PPid:")?, anonymous_kibibytes: field("RssAnon:")? })
    }
}
