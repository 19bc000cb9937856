//! Takes a task through every command on each shape of repository, and prints the median times.
//!
//! It looks for the worst gap to a peer. The targets are the jobs' business.

mod shapes;

use std::cell::RefCell;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::command::Checked;
use super::jobs::checkpoint::RECIPE;
use super::report::{median, rounded, sorted};
use super::sample::time;
use super::{Repository, Tools, Workshop, background};
use shapes::Shape;

#[derive(clap::Args)]
pub struct Options {
    /// The shapes to visit [default: all]
    #[arg(value_name = "SHAPE", value_parser = PossibleValuesParser::new(shapes::ALL.iter().map(|shape| shape.name)))]
    shapes: Vec<String>,
    /// Samples of each command
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
    #[command(flatten)]
    workshop: Workshop,
}

/// The commands that leave a task as it is, or come in pairs that do.
const ERRANDS: &[&str] = &[
    "path",
    "switch task",
    "guard notes.txt",
    "complete -- git-wt release ta",
    "complete -- git-wt acquire --base ma",
    "show",
    "show --json",
    "list",
    "list --json",
    "list --no-status",
    "log -n 10",
    "archive list",
    "pool list",
    "queue",
    "run -- true",
    "set --label a=b",
    "park",
    "resume",
    "bind add editor",
    "bind remove editor",
    "lease take",
    "lease drop",
    "ledger next --dir backlog",
    "recover",
    "doctor",
    "gc -n",
];

struct Tour<'a> {
    repo: Repository<'a>,
    shape: &'static Shape,
    /// The samples of each command, in the order of the first round.
    samples: RefCell<Vec<(String, Vec<f64>)>>,
}

pub fn run(Options { shapes, runs, workshop }: Options) -> Result<()> {
    let (cache, _lock, tools) = workshop.open(|_| Ok(()))?;
    let (mut heading, mut rows) = ("| Command |".to_owned(), Vec::<String>::new());
    for shape in shapes::ALL.iter().filter(|shape| shapes.is_empty() || shapes.iter().any(|name| name == shape.name)) {
        eprintln!("{}", shape.name);
        let tour = Tour::prepare(&tools, &cache, shape)?;
        (0..runs.get()).try_for_each(|_| tour.round()).with_context(|| format!("on {}", shape.name))?;
        heading += &format!(" {} |", shape.name);
        for (at, (command, samples)) in tour.samples.into_inner().into_iter().enumerate() {
            rows.resize(rows.len().max(at + 1), format!("| {command} |"));
            rows[at] += &format!(" {} |", rounded(median(&sorted(samples.into_iter()))));
        }
    }
    println!("{heading}\n|---|{}\n{}", "--:|".repeat(heading.matches('|').count() - 2), rows.join("\n"));
    Ok(())
}

impl<'a> Tour<'a> {
    fn prepare(tools: &'a Tools, cache: &Path, shape: &'static Shape) -> Result<Self> {
        let (built, place) = (cache.join("shapes").join(shape.name), cache.join("tour"));
        if !built.join(".git/bench-trunk").exists() {
            let finish = "echo notes >notes.txt; git add -A; git commit -qm Start; git gc -q";
            let script =
                format!("rm -rf $0; git init -qb main $0; cd $0; {}\n{}\n{finish}", shapes::PRELUDE, shape.script);
            // npm needs the user's environment to find its registry.
            let mut build = tools.command("sh", cache, &["-ec", &script]);
            build.arg(&built).envs(std::env::vars().filter(|(name, _)| !name.starts_with("GIT_") && name != "HOME"));
            build.env("NPM_CONFIG_USERCONFIG", std::env::home_dir().unwrap_or_default().join(".npmrc")).checked()?;
            Repository::seal(tools, &built)?;
        }
        tools.command("sh", cache, &["-ec", "rm -rf tour; mkdir tour; cp -a $0 tour/repo"]).arg(built).checked()?;
        let repo = Repository::open(tools, place.join("repo"))?;
        for number in (0..200).filter(|_| shape.name == "worktrees") {
            repo.acquire(&format!("other-{number}"))?;
        }
        repo.settle(&repo.path)?;
        Ok(Self { repo, shape, samples: RefCell::default() })
    }

    fn time(&self, label: &str, mut command: Command) -> Result<String> {
        let ((sample, stdout), mut samples) = (time(&mut command)?, self.samples.borrow_mut());
        match samples.iter_mut().find(|(known, _)| known == label) {
            Some((_, amounts)) => amounts.push(sample.amount),
            None => samples.push((label.to_owned(), vec![sample.amount])),
        }
        Ok(stdout)
    }

    fn git(&self, dir: &Path, words: &str) -> Command {
        self.repo.tools.git(dir, &words.split(' ').collect::<Vec<_>>())
    }

    fn ours(&self, dir: &Path, words: &str, remark: &str) -> Result<String> {
        self.time(&format!("`{words}`{remark}"), self.git(dir, &format!("wt {words}")))
    }

    fn sh(&self, dir: &Path, script: &str) -> Result<()> {
        self.repo.tools.command("sh", dir, &["-ec", script]).env("MAIN", &self.repo.path).checked().map(drop)
    }

    fn settle_in(&self, worktree: &Path) -> Result<()> {
        self.sh(worktree, self.shape.set_up)?;
        self.repo.settle(worktree)
    }

    fn edit(&self, worktree: &Path) -> Result<()> {
        Ok(fs::write(worktree.join("notes.txt"), fastrand::u64(..).to_string())?)
    }

    fn round(&self) -> Result<()> {
        self.our_round()?;
        self.peers_round()?;
        background::finish().map(drop)
    }

    fn our_round(&self) -> Result<()> {
        let main = &self.repo.path;
        self.git(main, "wt pool drain").checked()?;
        let task = &PathBuf::from(self.ours(main, "acquire task", "")?);
        self.settle_in(task)?;
        ERRANDS.iter().try_for_each(|errand| self.ours(task, errand, "").map(drop))?;
        self.edit(task)?;
        self.ours(task, "checkpoint", "")?;
        self.edit(task)?;
        self.ours(task, "checkpoint diff @1", "")?;
        self.ours(task, "restore @1", "")?;
        self.git(task, "add notes.txt").checked()?;
        self.ours(task, "hook run pre-commit", "")?;
        self.git(task, "commit -qm Edit").checked()?;
        self.ours(task, "handoff", "")?;
        self.ours(task, "land --keep", "")?;
        self.git(main, "update-ref ORIG_HEAD HEAD~1").checked()?;
        self.ours(main, "hook run post-merge", "")?;
        self.ours(main, "release task", "")?;
        self.ours(main, "acquire next", ", from a spare")?;
        self.git(main, "wt release next").checked()?;
        self.ours(main, "undo", ", of a release")?;
        self.sh(&self.repo.our_root().join("next"), self.shape.set_up)?;
        self.ours(main, "clean next", "")?;
        self.git(main, "wt release next").checked()?;

        let path = self.hook("worktree-create", json!({"name": "agent", "cwd": main, "session_id": "1"}))?;
        self.hook("worktree-remove", json!({"worktree_path": path, "session_id": "1"})).map(drop)
    }

    fn hook(&self, name: &str, input: serde_json::Value) -> Result<String> {
        let (file, mut command) = (self.repo.path.with_extension("json"), self.repo.git(&["wt", "hook", name]));
        fs::write(&file, input.to_string())?;
        command.stdin(File::open(file)?);
        self.time(&format!("`hook {name}`"), command)
    }

    fn peers_round(&self) -> Result<()> {
        let (repo, peer) = (&self.repo, &self.repo.peer_path("peer"));
        self.time("*git rev-parse HEAD*", repo.git(&["rev-parse", "HEAD"]))?;
        self.time("*git worktree add*", repo.worktree_add("peer"))?;
        self.settle_in(peer)?;
        self.time("*git status*", self.git(peer, "status --porcelain"))?;
        self.time("*wt list*", repo.worktrunk(&["list", "--format=json"]))?;
        let index = self.git(peer, "rev-parse --path-format=absolute --git-path index").checked()?;
        let recipe = |more: &[&str]| repo.tools.command("sh", peer, &[&["-ec", RECIPE, "sh", &index], more].concat());
        self.edit(peer)?;
        let commit = self.time("*checkpoint by plumbing*", recipe(&[]))?;
        self.edit(peer)?;
        self.time("*restore by plumbing*", recipe(&[&commit]))?;
        self.git(peer, "commit -qam Edit").checked()?;
        self.time("*wt merge*", repo.tools.worktrunk(peer, &["merge", "--no-remove", "--no-squash"]))?;
        self.time("*wt remove*", repo.worktrunk(&["remove", "peer"])).map(drop)
    }
}
